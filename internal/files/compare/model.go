package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// taskReader reads one task's cells. It holds each as a number, NaN where the
// cell is missing; a class or a vector is held as its place in a list.
type taskReader interface {
	// label is called before score for each row.
	score(*table.Row, *table.Column) (float64, error)
	label(*table.Row, *table.Column) (float64, error)
	// fill completes a request from its rows: one, or the items of a ranking.
	fill(m *model, rows []int32, r *plan.Request)
}

// readers goes by what a task's predictions have.
var readers = map[known.Field]func(*Options) taskReader{
	known.Score:  func(o *Options) taskReader { return scoreReader{numbers{o.task()}, o.Threshold} },
	known.Class:  func(*Options) taskReader { return new(classReader) },
	known.Items:  func(o *Options) taskReader { return rankingReader{numbers{o.task()}} },
	known.Vector: func(*Options) taskReader { return new(vectorReader) },
}

// model holds the predictions and labels of every row.
type model struct {
	*columns
	taskReader
	// grouped is set when the rows of a request form one prediction.
	grouped bool
	// fallback labels a row that has no label.
	fallback *float64
	dates    *dates

	requestIDs, itemIDs dictionary.Dictionary
	// By row. cells has the label and then each score.
	cells           []float64
	requests, items []int32

	withoutScore, repeated int
}

func (m *model) labelAt(row int32) float64 { return m.cells[int(row)*(1+len(m.scores))] }

func (m *model) scoreAt(row int32, column int) float64 {
	return m.cells[int(row)*(1+len(m.scores))+1+column]
}

func (m *model) scored(row int32) bool {
	for column := range m.scores {
		if !math.IsNaN(m.scoreAt(row, column)) {
			return true
		}
	}
	return false
}

func (m *model) add(row *table.Row, counts bool) error {
	label, err := m.taskReader.label(row, m.columns.label)
	if err != nil {
		return err
	}
	if math.IsNaN(label) && m.fallback != nil {
		label = *m.fallback
	}
	first := len(m.cells) + 1
	m.cells = append(m.cells, label)
	for _, column := range m.scores {
		score, err := m.score(row, column)
		if err != nil {
			return err
		}
		m.cells = append(m.cells, score)
	}
	// A row that lacks one model's score is left out for all, so that they meet
	// the same rows. Rankers, though, may each serve items of their own.
	if incomplete := !m.grouped && slices.ContainsFunc(m.cells[first:], math.IsNaN); incomplete || !counts {
		for i := range m.scores {
			m.cells[first+i] = math.NaN()
		}
		if counts {
			m.withoutScore++
		}
	}
	request, err := idCode(&m.requestIDs, row, m.request)
	if err != nil {
		return err
	}
	item, err := idCode(&m.itemIDs, row, m.item)
	m.requests, m.items = append(m.requests, request), append(m.items, item)
	return err
}

func idCode(d *dictionary.Dictionary, row *table.Row, column *table.Column) (int32, error) {
	if column == nil {
		return 0, nil
	}
	if row.Missing(column) {
		return 0, row.Errorf(column, "has no id, so it cannot be told from other rows")
	}
	id, err := row.ID(column)
	code, _ := d.Code(id)
	return code, err
}

// group returns the rows of each of a unit's predictions, earliest first. As in live events, the
// first row for a request and item wins.
func (m *model) group(rows []int32) (groups [][]int32) {
	if !m.grouped {
		rows = slices.DeleteFunc(rows, func(row int32) bool { return !m.scored(row) })
	}
	if m.request != nil || m.grouped {
		subject := func(row int32) int64 { return int64(m.requests[row])<<32 | int64(m.items[row]) }
		slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(subject(a), subject(b)) })
		all := len(rows)
		rows = slices.CompactFunc(rows, func(a, b int32) bool { return subject(a) == subject(b) })
		m.repeated += all - len(rows)
	}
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
	slices.SortFunc(groups, func(a, b []int32) int {
		return m.dates.compare(slices.MinFunc(a, m.dates.compare), slices.MinFunc(b, m.dates.compare))
	})
	return groups
}

// requestsOf returns a unit's requests, each with an output for every score column: the control's, and then the others.
func (m *model) requestsOf(rows []int32, controlColumn int) []plan.Request {
	groups := m.group(rows)
	requests, outputs := make([]plan.Request, len(groups)), make([]plan.Output, len(groups)*len(m.scores))
	for i, group := range groups {
		r := &requests[i]
		r.Served, r.Day, r.Outputs = true, m.dates.day(group[0]), outputs[i*len(m.scores):][:len(m.scores)]
		if slices.ContainsFunc(group, func(row int32) bool { return !math.IsNaN(m.labelAt(row)) }) {
			r.State = plan.Labelled
		}
		m.fill(m, group, r)
		control := r.Outputs[controlColumn]
		copy(r.Outputs[1:], r.Outputs[:controlColumn])
		r.Outputs[0] = control
	}
	return requests
}
