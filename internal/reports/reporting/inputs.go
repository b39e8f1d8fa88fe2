package reporting

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/audit"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// inputsOf returns those of a report on a phase, as of a time.
func (r *Reporter) inputsOf(e experiments.Experiment, phase int, asOf time.Time, a *audit.Audit) report.Inputs {
	inputs := a.Inputs()
	inputs.Version = cmp.Or(e.Phases[phase-1].Version, e.Version)
	if holdout := r.holdoutOf(e, phase); holdout != nil {
		inputs.Holdout = holdout.Version
	}
	for _, changed := range backdatedChanges(e) {
		if changed.Before(asOf) {
			inputs.Backdated++
		}
	}
	return inputs
}

// HasBackdatedChanges reports whether any report on an experiment can have a Change of the kind Backdated.
func HasBackdatedChanges(e experiments.Experiment) bool { return len(backdatedChanges(e)) > 0 }

// backdatedChanges lists the times of the reweights and stops that were made elsewhere, and recorded here afterwards.
func backdatedChanges(e experiments.Experiment) (times []time.Time) {
	for _, phase := range e.Phases {
		for _, period := range phase.Periods {
			if period.Elsewhere {
				times = append(times, period.Start)
			}
		}
		if phase.EndedElsewhere {
			times = append(times, phase.End)
		}
	}
	return times
}

// ChangeKind is a way in which a report's inputs can change. Which of them call for a new report is for the caller to
// say.
type ChangeKind int

// The kinds of change.
const (
	// Measured is an edit of what is measured, or of how that decides.
	Measured ChangeKind = iota
	// Served is a change of who gets what from then on, here or in the holdout.
	Served
	// Backdated is a reweight or a stop that was recorded with a time before the report's.
	Backdated
	// Corrected is events that were retracted or replaced.
	Corrected
	// Synced is other rows in a source. Awaited is the sync of a source that the report had stale, or read too early.
	Synced
	Awaited
	// Arrived is any other events that have come or gone. Backfilled comes with it or Synced, at over 1% more.
	Arrived
	Backfilled
)

// Change is one difference between a report's inputs and the present ones.
type Change struct {
	Kind ChangeKind
	// Clause says what happened, to follow "because".
	Clause string
}

// Changes is empty while a report would come out the same.
type Changes []Change

func (all *Changes) add(kind ChangeKind, clauses ...string) {
	for _, clause := range clauses {
		*all = append(*all, Change{Kind: kind, Clause: clause})
	}
}

// Clauses returns those of some kinds, in the order of the kinds.
func (all Changes) Clauses(kinds ...ChangeKind) (clauses []string) {
	for _, kind := range kinds {
		for _, change := range all {
			if change.Kind == kind {
				clauses = append(clauses, change.Clause)
			}
		}
	}
	return clauses
}

// ChangesSince sets the Inputs of a stored report, which must have some, against those that it would have now. present
// is the ledger's contents of all time. It asks ClickHouse nothing.
func (r *Reporter) ChangesSince(
	ctx context.Context, e experiments.Experiment, stored *report.Report, present *ledger.Contents,
) (Changes, error) {
	if stored.Phase > e.Phase { // this node's view is behind
		return nil, nil
	}
	a, err := r.auditOf(ctx, e, stored.Phase, stored.AsOf, present)
	if err != nil {
		return nil, err
	}
	return r.changesUnder(ctx, e, stored, a)
}

func (r *Reporter) auditOf(
	ctx context.Context, e experiments.Experiment, phase int, asOf time.Time, present *ledger.Contents,
) (*audit.Audit, error) {
	planned, err := plan.NewPhase(e, phase, asOf)
	if err != nil {
		return nil, err
	}
	return audit.New(ctx, planned, r.Ledger, present)
}

func (r *Reporter) changesUnder(
	ctx context.Context, e experiments.Experiment, stored *report.Report, a *audit.Audit,
) (Changes, error) {
	then, now := stored.Inputs, r.inputsOf(e, stored.Phase, stored.AsOf, a)
	changes, err := r.editsSince(ctx, e, stored.Phase, then.Version)
	if err != nil {
		return nil, err
	}
	corrections, err := a.Corrections(ctx, then.Correction)
	if err != nil {
		return nil, err
	}
	changes.add(Corrected, corrections...)
	changes.addSyncs(stored, now, a)
	if now.Holdout != then.Holdout {
		changes.add(Served, "its holdout was changed")
	}
	if now.Backdated != then.Backdated {
		changes.add(Backdated, "a change was recorded with a time before it")
	}
	if now.Rows != then.Rows || now.TakenBack != then.TakenBack {
		changes.add(Arrived, "events have come or gone")
	}
	if now.Rows > then.Rows+then.Rows/100 {
		changes.add(Backfilled, "many more events have come")
	}
	return changes, nil
}

func (all *Changes) addSyncs(stored *report.Report, now report.Inputs, a *audit.Audit) {
	present, _ := a.Sources()
	for _, source := range present {
		then, wasRead := sourceNamed(stored.Sources, source.Name)
		isNewLoad := !source.Synced.Equal(then.Synced)
		hasOtherRows := isNewLoad && !source.Synced.IsZero()
		if digest, known := stored.Inputs.Sources[source.Name]; known { // as it is not in an earlier release's report
			hasOtherRows = digest != now.Sources[source.Name]
		}
		synced := fmt.Sprintf("the source %s was synced", source.Name)
		switch {
		case wasRead && awaitedBy(stored)(then) && (isNewLoad || hasOtherRows):
			all.add(Awaited, synced)
		case hasOtherRows:
			all.add(Synced, synced)
		}
	}
	for _, then := range stored.Sources {
		gone := fmt.Sprintf("it no longer reads the source %s", then.Name)
		if _, isRead := sourceNamed(present, then.Name); !isRead && then.Stale {
			all.add(Awaited, gone)
		} else if !isRead {
			all.add(Synced, gone)
		}
	}
}

// awaitedBy returns a test of whether a report was made without a sync of a source that it needed.
func awaitedBy(made *report.Report) func(report.Source) bool {
	return func(s report.Source) bool { return s.Stale || s.Synced.Before(made.AsOf) }
}

func sourceNamed(sources []report.Source, name string) (_ report.Source, found bool) {
	if at := slices.IndexFunc(sources, func(s report.Source) bool { return s.Name == name }); at >= 0 {
		return sources[at], true
	}
	return report.Source{}, false
}
