package reporting

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/store"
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

// ForgetUnits takes their ids out of the one check that shows some, in every stored report.
func (r *Reporter) ForgetUnits(ctx context.Context, units []string) error {
	for _, e := range r.Catalog.View().All {
		names, err := r.Names(ctx, e.Key, 0)
		for i := 0; i < len(names) && err == nil; i++ {
			err = r.forgetIn(ctx, e.Key, names[i], units)
		}
		if err != nil {
			return fmt.Errorf("take the unit out of the reports of %s: %w", e.Key, err)
		}
	}
	return nil
}

func (r *Reporter) forgetIn(ctx context.Context, key string, name Name, units []string) error {
	document, err := r.Store.Get(ctx, folder(key), name.stored())
	if err != nil || !bytes.Contains(document, []byte(report.UnmatchedOutcomes)) {
		return err
	}
	stored, err := report.Parse(document)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(stored.Health, func(c report.Check) bool { return c.Check == report.UnmatchedOutcomes })
	if at < 0 {
		return nil
	}
	for _, unit := range units {
		stored.Health[at].Message = strings.ReplaceAll(stored.Health[at].Message, strconv.Quote(unit), "(erased)")
	}
	return store.PutJSON(ctx, r.Store, folder(key), name.stored(), stored)
}
