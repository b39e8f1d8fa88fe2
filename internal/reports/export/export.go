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

// Source also knows the attributes of an experiment's predictions.
type Source interface {
	scan.Source
	// PredictionAttributes says of each whether all its values are numbers.
	PredictionAttributes(ctx context.Context, experiment string) (map[string]bool, error)
}

// subject is the unit at hand and, among predictions, the request.
type subject struct {
	*plan.Unit
	exposure *scan.Row
	id       string

	request    *plan.Request
	prediction *scan.Row
	texts      *scan.Texts
}

// Write streams the rows of a phase, in no order that means anything.
func Write(ctx context.Context, out io.Writer, phase *plan.Phase, source Source, r Request) (err error) {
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
	var writing sync.Mutex
	_, err = source.Scan(ctx, query, func(_ int, units iter.Seq[scan.Unit]) {
		writing.Lock()
		defer writing.Unlock()
		for s := range subjects(join.New(phase), units, r.Rows) {
			if err := table.write(s); err != nil {
				fail(err)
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

func subjects(joiner *join.Joiner, units iter.Seq[scan.Unit], rows string) iter.Seq[*subject] {
	return func(yield func(*subject) bool) {
		for events := range units {
			for u := joiner.Join(events); u != nil; u = joiner.Again() {
				s := subject{Unit: u, exposure: joiner.Exposure(), id: events.Extras[joiner.Exposure().Extra].Texts.Unit}
				if !u.LeftOut && rows == Units && !yield(&s) {
					return
				}
				for i := 0; i < len(u.Requests) && !u.LeftOut && rows == Predictions; i++ {
					s.request, s.prediction = &u.Requests[i], joiner.Prediction(i)
					if s.texts = events.Extras[s.prediction.Extra].Texts; s.request.Served && !yield(&s) {
						return
					}
				}
			}
		}
	}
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
