package reporting

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Corrections has a clause on each one after an ID that touched the events of a report.
func (r *Reporter) Corrections(ctx context.Context, e experiments.Experiment, of *report.Report, after string) (clauses []string, err error) {
	corrections, err := ledger.Corrections(ctx, r.Store, after)
	if err != nil || len(corrections) == 0 {
		return nil, err
	}
	p, err := plan.NewPhase(e, of.Phase, of.AsOf)
	if err != nil {
		return nil, err
	}
	read := eventsRead(p)
	for _, c := range corrections {
		if c.Touches(read.rows.Names, read.from, read.asOf) {
			events := report.Agreeing(int(c.Rows), "event was", "events were")
			clauses = append(clauses, fmt.Sprintf("on %s, %s %s", c.Time.Format(time.DateOnly), events, c.Cause))
		}
	}
	return clauses, nil
}

func (r *Reporter) noteCorrections(ctx context.Context, e experiments.Experiment, made *report.Report) error {
	const most = 5
	clauses, err := r.Corrections(ctx, e, made, "")
	if earlier := len(clauses) - most; earlier > 0 {
		clauses = append(clauses[earlier:], fmt.Sprintf("and %d corrections came before those", earlier))
	}
	if clauses != nil {
		made.Notes = append(made.Notes, "Its data have been corrected: "+strings.Join(clauses, "; ")+".")
	}
	return err
}
