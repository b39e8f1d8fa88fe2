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
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Request says what to write.
type Request struct {
	// Rows is Units or Predictions, and Format is CSV or Parquet.
	Rows, Format string
}

// The kinds of row, and the formats.
const (
	Units, Predictions = "units", "predictions"
	CSV, Parquet       = "csv", "parquet"
)

// Check names what is wrong with a request.
func (r Request) Check() error {
	switch {
	case r.Rows != Units && r.Rows != Predictions:
		return &experiments.Error{Field: "rows", Message: "must be units or predictions"}
	case r.Format != CSV && r.Format != Parquet:
		return &experiments.Error{Field: "format", Message: "must be csv or parquet"}
	}
	return nil
}

// Source also knows what was logged with a query's predictions.
type Source interface {
	scan.Source
	OfPredictions(ctx context.Context, q scan.Query) (scan.Logged, error)
}

// subject is the unit at hand and, among predictions, the request.
type subject struct {
	*plan.Unit
	exposure *scan.Row
	id       string

	request    *plan.Request
	answer     *plan.Output
	prediction *scan.Row
	texts      *scan.Texts
	scores     []event.Score
}

// Write streams the rows of a phase, in no order that means anything.
func Write(ctx context.Context, out io.Writer, phase *plan.Phase, source Source, r Request) (err error) {
	phase, err = join.KnowingWhoAssigned(ctx, phase, source)
	if err != nil {
		return err
	}
	columns := sharedColumns(phase)
	if r.Rows == Units {
		columns.addUnitColumns(phase)
	} else if err := columns.addPredictionColumns(ctx, phase, source); err != nil {
		return err
	}
	table := newCSV(out, *columns)
	if r.Format == Parquet {
		table = newParquet(out, *columns)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	query := join.New(phase).Query()
	query.Texts = true
	query.Scores = true
	answers := 1 // the served one comes first
	if phase.Design.Traits().ServesControl {
		answers = len(phase.Timeline.Variants)
	}
	var writing sync.Mutex
	_, err = source.Scan(ctx, query, func(_ int, units iter.Seq[scan.Unit]) {
		writing.Lock()
		defer writing.Unlock()
		joiner := join.New(phase)
		for events := range units {
			joiner.Join(events, func(u *plan.Unit) {
				if err := writeUnit(table.write, joiner, events, u, r.Rows, answers); err != nil {
					fail(err)
				}
			})
			if ctx.Err() != nil {
				return
			}
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	return table.close()
}

// writeUnit writes a unit that a joiner has just made of some events: as one row, or as a row for each of the first so
// many answers to each served request.
func writeUnit(
	write func(*subject) error, joiner *join.Joiner, events scan.Unit, u *plan.Unit, rows string, answers int,
) error {
	if u.LeftOut {
		return nil
	}
	exposure := joiner.Exposure()
	s := subject{Unit: u, exposure: exposure, id: events.Extras[exposure.Extra].Texts.Unit}
	if rows == Units {
		return write(&s)
	}
	for i := range u.Requests {
		s.request = &u.Requests[i]
		for answer := 0; answer < answers && s.request.Served; answer++ {
			s.answer = &s.request.Outputs[answer]
			s.prediction = joiner.Answer(s.answer)
			s.texts = events.Extras[s.prediction.Extra].Texts
			s.scores = events.Extras[s.prediction.Extra].Scores
			if err := write(&s); err != nil {
				return err
			}
		}
	}
	return nil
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
