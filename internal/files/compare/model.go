package compare

import (
	"errors"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// taskReader reads one task's cells. It holds each as a number, NaN where the
// cell is missing; a class or a vector is held as its place in a list.
type taskReader interface {
	// label is called before score for each row.
	score(row *table.Row, model int, columns []*table.Column) (float64, error)
	label(*table.Row, *table.Column) (float64, error)
	// fill completes a request from its rows: one, or the items of a ranking.
	fill(m *model, rows []int32, r *plan.Request)
}

// readers goes by what a task's predictions have.
var readers = map[known.Field]func(*Options) taskReader{
	known.Score:  func(o *Options) taskReader { return scoreReader{numbers{o.task()}, o.Threshold} },
	known.Class:  func(*Options) taskReader { return new(classReader) },
	known.Items:  func(o *Options) taskReader { return rankingReader{numbers{o.task()}, o.Input == trecInput} },
	known.Vector: func(*Options) taskReader { return new(vectorReader) },
}

// model holds the predictions and labels of every row.
type model struct {
	*file
	taskReader
	// grouped is set when the rows of a request form one prediction.
	grouped bool
	// fallback labels a row that has no label.
	fallback *float64
	// gains follows the columns of labels, under --gains.
	gains []pair

	// By row. cells has the label and then each score. lists is set where a ranking has a truth.
	cells []float64
	lists []*truthEntry
	// answers counts those to a request. Where arms lie in rows of their own, gathered has the unit's, from places[row] on.
	answers  int
	gathered []float64
	places   []int32

	// firstRows has that of each request of the unit at hand.
	firstRows []int32
	// These are reused from unit to unit.
	groups       [][]int32
	unitRequests []plan.Request
	outputs      []plan.Output

	withoutScore, repeated, partlyLabelled int
	// unscored goes by answer, the control's first.
	unscored absences
}

func newModel(f *file, o *Options) (m *model, err error) {
	m = &model{file: f, grouped: o.ranks(), fallback: o.DefaultLabel, answers: len(o.models())}
	var ok bool
	if m.gains, ok = parsePairs(o.Gains); !ok || slices.ContainsFunc(m.gains, func(gain pair) bool { return gain.number <= 0 }) {
		return nil, errors.New("--gains must give each column one gain over 0, such as click=1,purchase=5")
	}
	switch m.taskReader = readers[o.task().Answer](o); {
	case o.Positive != "":
		m.taskReader = &positiveReader{
			taskReader: m.taskReader, positive: o.Positive,
			numbers: make([][]float64, m.answers), namesClasses: make([]bool, m.answers),
		}
	case o.ClassScores != nil:
		m.taskReader, err = newClassScoresReader(o.models())
	}
	return m, err
}

func (m *model) cellsAt(row int32) []float64 {
	return m.cells[int(row)*(1+len(m.scores)):][:1+len(m.scores)]
}

func (m *model) labelAt(row int32) float64 { return m.cellsAt(row)[0] }

func (m *model) answersAt(row int32) []float64 {
	if m.places != nil {
		return m.gathered[m.places[row]:][:m.answers]
	}
	return m.cellsAt(row)[1:]
}

func (m *model) scoreAt(row int32, answer int) float64 { return m.answersAt(row)[answer] }

// scored is false for a row that lacks one model's score, so that all meet the same rows. Rankers, though, may each serve items of their own.
func (m *model) scored(row int32) bool {
	if m.grouped {
		return slices.ContainsFunc(m.answersAt(row), func(score float64) bool { return !math.IsNaN(score) })
	}
	return !slices.ContainsFunc(m.answersAt(row), math.IsNaN)
}

func (m *model) readLabel(row *table.Row) (label float64, err error) {
	if m.gains == nil {
		return m.label(row, m.labels[0])
	}
	label = math.NaN()
	for i, column := range m.labels {
		happened, present, err := row.Number(column)
		if err != nil {
			return 0, err
		}
		if earned := m.gains[i].number * accumulate.Indicator(happened > 0); present && !(label >= earned) {
			label = earned
		}
	}
	return label, nil
}

// add takes the row's part of the truth, or nil.
func (m *model) add(row *table.Row, entry *truthEntry) error {
	item := m.items[len(m.items)-1]
	var err error
	var label float64
	if m.grouped && entry != nil {
		m.lists, label = append(m.lists, entry), m.truth.gainOf(entry, item)
	} else if label, err = m.readLabel(row); err != nil {
		return err
	}
	if math.IsNaN(label) && m.fallback != nil {
		label = *m.fallback
	}
	m.cells = push(m.cells, label)
	for i, columns := range m.scores {
		score, err := m.score(row, i, columns)
		if err != nil {
			return err
		}
		m.cells = push(m.cells, score)
	}
	return nil
}

func requiredID(row *table.Row, column *table.Column) (string, error) {
	if row.Missing(column) {
		return "", row.Errorf(column, "has no id, so it cannot be told from other rows")
	}
	return row.ID(column)
}

func idCode(d *dictionary.Dictionary, row *table.Row, column *table.Column) (int32, error) {
	if column == nil {
		return 0, nil
	}
	id, err := requiredID(row, column)
	code, _ := d.Code(id)
	return code, err
}

// group returns the rows of each of a unit's predictions, earliest first. As in live events, the
// first row for a request and item wins.
func (m *model) group(rows []int32, control int) (groups [][]int32) {
	if all := len(rows); !m.grouped {
		m.countUnscored(rows, control)
		rows = slices.DeleteFunc(rows, func(row int32) bool { return !m.scored(row) })
		m.withoutScore += all - len(rows)
	}
	if all := len(rows); m.request != nil || m.grouped {
		slices.SortStableFunc(rows, m.bySubject)
		rows = slices.CompactFunc(rows, func(a, b int32) bool { return m.bySubject(a, b) == 0 })
		m.repeated += all - len(rows)
	}
	groups = m.groups[:0]
	for from, to := 0, 0; from < len(rows); from = to {
		for to++; m.grouped && to < len(rows) && m.requests[rows[to]] == m.requests[rows[from]]; {
			to++
		}
		if slices.ContainsFunc(rows[from:to], m.scored) {
			groups = append(groups, rows[from:to])
		} else {
			m.withoutScore++
		}
	}
	if isInFileOrder := m.request == nil && m.item == nil && !m.grouped; !isInFileOrder || m.dates.days != nil {
		slices.SortFunc(groups, func(a, b []int32) int {
			return m.dates.compare(slices.MinFunc(a, m.dates.compare), slices.MinFunc(b, m.dates.compare))
		})
	}
	m.groups = groups
	return groups
}

// countUnscored takes the place of the control among the answers.
func (m *model) countUnscored(rows []int32, control int) {
	for _, row := range rows {
		if m.scored(row) {
			continue
		}
		m.unscored.add(m.answers, func(arm int) bool {
			switch {
			case arm == 0:
				arm = control
			case arm <= control:
				arm--
			}
			return math.IsNaN(m.scoreAt(row, arm))
		})
	}
}

// requestsOf returns a unit's requests, each with an output for every answer: the control's, and then the others.
// The next call overwrites them.
func (m *model) requestsOf(rows []int32, control int) []plan.Request {
	groups := m.group(rows, control)
	m.unitRequests = append(m.unitRequests[:0], make([]plan.Request, len(groups))...)
	m.outputs = append(m.outputs[:0], make([]plan.Output, len(groups)*m.answers)...)
	requests, outputs := m.unitRequests, m.outputs
	m.firstRows = m.firstRows[:0]
	for i, group := range groups {
		m.firstRows = append(m.firstRows, group[0])
		r := &requests[i]
		r.Served, r.Day, r.Outputs = true, m.dates.day(group[0]), outputs[i*m.answers:][:m.answers]
		r.Amount, r.Judgement = at(m.amounts, group[0]), at(m.judgements, group[0])
		if labelled := slices.IndexFunc(group, m.isLabelled); labelled >= 0 {
			r.State, r.Truth.Probability = plan.Labelled, m.probabilityAt(group[labelled])
			// What is sampled is a whole list: an item that nobody has looked at would count as not relevant.
			if r.Truth.Probability.Weight() > 1 && slices.ContainsFunc(group, func(row int32) bool { return m.scored(row) && math.IsNaN(m.labelAt(row)) }) {
				m.partlyLabelled++
			}
		}
		m.fill(m, group, r)
		first := r.Outputs[control]
		copy(r.Outputs[1:], r.Outputs[:control])
		r.Outputs[0] = first
	}
	return requests
}

func (m *model) isLabelled(row int32) bool {
	return !math.IsNaN(m.labelAt(row)) || m.lists != nil && m.lists[row].gains != nil
}
