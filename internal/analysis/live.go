package analysis

import (
	"context"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Live reports on a phase of an experiment, from its events.
type Live struct {
	Phase  *plan.Phase
	Source scan.Source
	// Losses, if set, describes the events that may be missing. It is asked once all have been read, and runs while
	// they are measured.
	Losses func() ([]report.Loss, error)
	// Priors has those that were fitted to past experiments.
	Priors map[plan.MetricID]bayes.Prior
	// Checks are added to the report's health.
	Checks []report.Check
	// DecidingOnly leaves out all that the verdict does not read.
	DecidingOnly bool
	// SequenceOnly leaves out the final look, and the next shares of Thompson sampling.
	SequenceOnly bool
	Limits       accumulate.Limits
}

// Report scans the events once, and joins each unit for up to three purposes: for the report itself, as of a final look
// that has been taken, and for Thompson sampling. Working the final look out for each report keeps it true when events
// are erased or loaded late.
func (l Live) Report(ctx context.Context) (*report.Report, error) {
	p := l.Phase.Plan()
	p.DecidingOnly = l.DecidingOnly
	p.Priors = l.Priors
	present := newJoined(ctx, l.Phase, p, l.Limits)
	atLook := l.forFinalLook(ctx, p)
	forThompson := l.forThompson(ctx)
	all := slices.DeleteFunc([]*joined{present, atLook, forThompson}, func(j *joined) bool { return j == nil })
	for _, j := range all {
		defer j.Close()
	}

	query := join.New(l.Phase).Query()
	ownership, err := l.Source.Scan(ctx, query, func(part int, units iter.Seq[scan.Unit]) {
		joinPart(all, part, units)
	})
	if err != nil {
		return nil, err
	}
	losses := l.searchForLosses()
	defer losses.Wait() //nolint:errcheck // the report has met its error, or an earlier one
	unclaimed, err := l.describeUnclaimed(ctx, query, present.faults.Unclaimed(query))
	if err != nil {
		return nil, err
	}

	origin := present.origin(losses)
	origin.Further = func(health []report.Check) []report.Check {
		linksDiffer := slices.ContainsFunc(health, func(c report.Check) bool {
			return c.Check == linkBalanceCheck && c.Status != report.OK
		})
		return append(join.OwnershipChecks(l.Phase, ownership, unclaimed, linksDiffer), l.Checks...)
	}
	if atLook != nil {
		origin.Look, err = atLook.Look(atLook.origin(new(lossSearch))) // losses hold the present verdict, not the look
		if err != nil {
			return nil, err
		}
	}

	r := l.heading()
	if err := present.Report(r, origin); err != nil {
		return nil, err
	}
	present.faults.Describe(r, l.Phase)
	r.Ownership = present.faults.Ownership(ownership)
	if forThompson != nil {
		err = forThompson.withEvidence(new(report.Report), Origin{}, func(e verdict.Evidence) {
			r.Thompson = e.Thompson(r, l.Phase.DaysRun())
		})
	}
	return r, err
}

// heading returns a report that says only what it is of.
func (l Live) heading() *report.Report {
	e, t := l.Phase.Experiment, &l.Phase.Timeline
	return &report.Report{
		Experiment:  e.Key,
		Description: e.Description,
		Version:     e.Version,
		Phase:       t.Phase.Phase,
		AsOf:        time.Unix(0, t.AsOf).UTC(),
		Date:        t.Date(t.AsOf - 1), // a report as of midnight is of the day before
	}
}

// forFinalLook takes the report's own plan. It returns nil unless a final look has been taken.
func (l Live) forFinalLook(ctx context.Context, present plan.Plan) *joined {
	look := present.Schedule.FinalLook
	if look.Status != report.Taken || present.Primary == "" || l.SequenceOnly {
		return nil
	}
	phase := l.Phase.AsOf(look.AsOf)
	p := phase.Plan()
	p.Method = plan.FinalLook
	p.DecidingOnly = true
	return newJoined(ctx, phase, p, l.Limits)
}

// forThompson measures the primary with all arms over the same periods, so that they can be ranked together.
// It returns nil unless Thompson sampling is still setting the shares.
func (l Live) forThompson(ctx context.Context) *joined {
	t := &l.Phase.Timeline
	if l.Phase.Experiment.Allocation != experiments.Thompson || t.Until <= t.AsOf || l.SequenceOnly {
		return nil
	}
	phase := l.Phase.Together()
	p := phase.Plan()
	p.Guardrails = nil
	p.DecidingOnly = true
	return newJoined(ctx, phase, p, l.Limits)
}

// describeUnclaimed takes the outcomes of a query that no exposed unit has.
func (l Live) describeUnclaimed(ctx context.Context, q scan.Query, outcomes []string) ([]join.Unclaimed, error) {
	var described []join.Unclaimed
	for _, outcome := range outcomes {
		// Units that were turned away are not exposed, so nothing is amiss if no exposed unit has that outcome.
		if outcome == event.TurnedAway(q.Experiment, q.Phase) {
			continue
		}
		feeds, err := l.Source.Feeds(ctx, q)
		if err != nil {
			return nil, err
		}
		specimen, err := l.Source.Examine(ctx, q, outcome)
		if err != nil {
			return nil, err
		}
		events := feeds[slices.Index(q.Outcomes, outcome)].SinceStart
		described = append(described, join.Unclaimed{Specimen: specimen, Outcome: outcome, Events: events})
	}
	return described, nil
}

// lossSearch runs beside the measuring. Its result is in found once Wait has returned.
type lossSearch struct {
	errgroup.Group
	found []report.Loss
}

func (l Live) searchForLosses() *lossSearch {
	s := new(lossSearch)
	if l.Losses == nil {
		return s
	}
	search := func() (err error) {
		s.found, err = l.Losses()
		return err
	}
	s.Go(func() error { return guard.Run(search) })
	return s
}
