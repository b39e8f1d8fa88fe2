// Package export writes the rows that a report is made of, from the same join.
package export

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Request says what to write.
type Request struct {
	// Rows is one of Kinds, and Format is CSV or Parquet.
	Rows, Format string
}

// The kinds of row, and the formats.
const (
	Units, Predictions, Outcomes, Errors = "units", "predictions", "outcomes", "errors"
	CSV, Parquet                         = "csv", "parquet"
)

// Kinds lists the kinds of row.
var Kinds = []string{Units, Predictions, Outcomes, Errors}

// Check names what is wrong with a request.
func (r Request) Check() error {
	switch {
	case !slices.Contains(Kinds, r.Rows):
		return &experiments.Error{Field: "rows", Message: "must be " + known.Either(Kinds)}
	case r.Format != CSV && r.Format != Parquet:
		return &experiments.Error{Field: "format", Message: "must be csv or parquet"}
	}
	return nil
}

// Source also knows what was logged with a query's predictions, and with its outcomes.
type Source interface {
	scan.Source
	OfPredictions(ctx context.Context, q scan.Query) (scan.Logged, error)
	OfOutcomes(ctx context.Context, q scan.Query) (scan.Logged, error)
	// BooleanSegments names those that are always true or false.
	BooleanSegments(ctx context.Context, q scan.Query) ([]string, error)
}

// subject is the unit at hand and, in a row of an event, that event.
type subject struct {
	*plan.Unit
	joiner   *join.Joiner
	extras   []scan.Extra
	exposure *scan.Row
	id       string

	// event is a prediction or an outcome, and extra is its own. Only a prediction has a request and an answer.
	event   *scan.Row
	extra   *scan.Extra
	request *plan.Request
	answer  *plan.Output
}

func (s *subject) setEvent(row *scan.Row) {
	s.event = row
	s.extra = &s.extras[row.Extra]
}

// rows is one kind of them.
type rows struct {
	columns columns
	// each calls write once for each row of a unit, which it has made the subject.
	each func(s *subject, write func(*subject) error) error
}

func newRows(ctx context.Context, phase *plan.Phase, source Source, kind string) (rows, error) {
	switch kind {
	case Units:
		return unitRows(ctx, phase, source)
	case Outcomes:
		return outcomeRows(ctx, phase, source)
	}
	return predictionRows(ctx, phase, source, kind == Errors)
}

func unitRows(ctx context.Context, phase *plan.Phase, source Source) (_ rows, err error) {
	var booleans []string
	if len(phase.Experiment.Segments) > 0 {
		booleans, err = source.BooleanSegments(ctx, join.New(phase).Query())
	}
	all := sharedColumns(phase)
	all.addUnitColumns(phase, booleans)
	return rows{*all, func(s *subject, write func(*subject) error) error { return write(s) }}, err
}

// Write streams the rows of a phase, in no order that means anything.
func Write(ctx context.Context, out io.Writer, phase *plan.Phase, source Source, r Request) (err error) {
	phase, err = join.KnowingWhoAssigned(ctx, phase, source)
	if err != nil {
		return err
	}
	wanted, err := newRows(ctx, phase, source, r.Rows)
	if err != nil {
		return err
	}
	table := newCSV(out, wanted.columns)
	if r.Format == Parquet {
		table = newParquet(out, wanted.columns)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	query := join.New(phase).Query()
	query.Texts = true
	query.Scores = true
	query.TextsOfOutcomes = r.Rows == Outcomes
	query.Classes = query.Classes || r.Rows == Outcomes
	w := writer{phase: phase, rows: wanted, table: table}
	_, err = source.Scan(ctx, query, func(_ int, units iter.Seq[scan.Unit]) {
		if err := w.write(units); err != nil {
			fail(err)
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	return table.close()
}

// rowsPerBatch is how many a core encodes before it waits for its turn to write them.
const rowsPerBatch = 512

// writer turns units into a table's rows, on several goroutines at once.
type writer struct {
	phase   *plan.Phase
	rows    rows
	table   table
	writing sync.Mutex
}

func (w *writer) write(units iter.Seq[scan.Unit]) (err error) {
	b := w.table.newBatch()
	added := 0
	add := func(s *subject) error {
		added++
		if err := b.add(s); err != nil || added%rowsPerBatch != 0 {
			return err
		}
		return w.flush(b)
	}
	joiner := join.New(w.phase)
	for events := range units {
		joiner.Join(events, func(u *plan.Unit) {
			if u.LeftOut || err != nil {
				return
			}
			s := subject{Unit: u, joiner: joiner, extras: events.Extras, exposure: joiner.Exposure(), id: idOf(events)}
			err = w.rows.each(&s, add)
		})
		if err != nil {
			return err
		}
	}
	return w.flush(b)
}

func (w *writer) flush(b batch) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	return b.flush()
}

// idOf finds a unit's id in its exposures or predictions.
func idOf(u scan.Unit) string {
	for _, row := range u.Rows {
		if row.Stream == scan.Exposures || row.Stream == scan.Predictions {
			return u.Extras[row.Extra].Texts.Unit
		}
	}
	return ""
}

// against lists, for a cohort of the control, the treatments that it is set against.
func against(p *plan.Phase, cohort int) string {
	var keys []string
	if at := slices.IndexFunc(p.Allocation.Groups, func(group []int) bool { return group[0] == cohort }); at >= 0 {
		for _, arm := range p.Allocation.Groups[at][1:] {
			keys = append(keys, p.Timeline.Variants[arm].Key)
		}
	}
	return strings.Join(keys, ",")
}
