package analysis

import (
	"context"
	"iter"
	"slices"
	"sync"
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
	// Losses, if set, describes the events that may be missing. It is asked once all have been read, while they are measured.
	Losses func() ([]report.Loss, error)
	// Unclaimed, if set, describes an outcome that no exposed unit has.
	Unclaimed func(ctx context.Context, q scan.Query, outcome string) (scan.Unclaimed, error)
	// Priors has those that were fitted to past experiments.
	Priors map[plan.MetricID]bayes.Prior
	// Checks are added to the report's health.
	Checks []report.Check
	// DecidingOnly leaves out all that the verdict does not read.
	DecidingOnly bool
	// SequenceOnly leaves out the final look and the next shares too.
	SequenceOnly bool
	Limits       accumulate.Limits
}

// Report reads the events once. After a final look it joins them twice, the second time as
// of the look. Working that out for each report keeps it true when events are erased or loaded late.
func (l Live) Report(ctx context.Context) (*report.Report, error) {
	p := l.Phase.Plan()
	p.DecidingOnly, p.Priors = l.DecidingOnly, l.Priors
	now := l.newReading(ctx, l.Phase, p)
	atLook, together := l.finalLook(ctx, p), l.together(ctx)
	readings := slices.DeleteFunc([]*reading{now, atLook, together}, func(r *reading) bool { return r == nil })
	for _, r := range readings {
		defer r.Close()
	}
	query := join.New(l.Phase).Query()
	found, err := l.Source.Scan(ctx, query, func(part int, units iter.Seq[scan.Unit]) { read(readings, part, units) })
	if err != nil {
		return nil, err
	}
	losses := l.findLosses()
	defer losses.Wait() //nolint:errcheck // the report has met its error, or an earlier one
	var unclaimed []scan.Unclaimed
	for _, outcome := range now.faults.Unclaimed(query) {
		if err == nil && l.Unclaimed != nil && outcome != event.TurnedAway(query.Experiment, query.Phase) {
			unclaimed = append(unclaimed, scan.Unclaimed{})
			unclaimed[len(unclaimed)-1], err = l.Unclaimed(ctx, query, outcome)
		}
	}
	origin := now.origin(losses)
	origin.Further = func(health []report.Check) []report.Check {
		linksDiffer := slices.ContainsFunc(health, func(c report.Check) bool { return c.Check == linkBalanceCheck && c.Status != report.OK })
		return append(join.OwnershipChecks(l.Phase, found, unclaimed, linksDiffer), l.Checks...)
	}
	if err == nil && atLook != nil {
		origin.Look, err = atLook.Look(atLook.origin(new(lossSearch)))
	}
	if err != nil {
		return nil, err
	}
	e, t := l.Phase.Experiment, &l.Phase.Timeline
	r := &report.Report{Experiment: e.Key, Description: e.Description, Version: e.Version, Phase: t.Phase.Phase, AsOf: time.Unix(0, t.AsOf).UTC(), Date: t.Date(t.AsOf - 1)}
	if err := now.Report(r, origin); err != nil {
		return nil, err
	}
	now.faults.Describe(r, l.Phase)
	r.Ownership = now.faults.Ownership(found)
	if together != nil {
		err = together.withEvidence(new(report.Report), Origin{}, func(e verdict.Evidence) { r.Thompson = e.Thompson(r, l.Phase.DaysRun()) })
	}
	return r, err
}

// finalLook is nil unless one has been taken.
func (l Live) finalLook(ctx context.Context, p plan.Plan) *reading {
	look := p.Schedule.FinalLook
	if look.Status != report.Taken || p.Primary == "" || l.SequenceOnly {
		return nil
	}
	then := l.Phase.AsOf(look.AsOf)
	p = then.Plan()
	p.Method, p.DecidingOnly = plan.FinalLook, true
	return l.newReading(ctx, then, p)
}

// together measures the primary for Thompson sampling, or is nil.
func (l Live) together(ctx context.Context) *reading {
	if t := &l.Phase.Timeline; l.Phase.Experiment.Allocation != experiments.Thompson || t.Until <= t.AsOf || l.SequenceOnly {
		return nil
	}
	phase := l.Phase.Together()
	p := phase.Plan()
	p.Guardrails, p.DecidingOnly = nil, true
	return l.newReading(ctx, phase, p)
}

// reading is a phase's units as of one time.
type reading struct {
	*Collection
	phase *plan.Phase

	merging sync.Mutex
	faults  join.Faults
}

func (l Live) newReading(ctx context.Context, phase *plan.Phase, p plan.Plan) *reading {
	return &reading{Collection: NewCollection(ctx, p, l.Limits), phase: phase, faults: join.New(phase).Faults()}
}

func read(readings []*reading, number int, units iter.Seq[scan.Unit]) {
	joiners, parts := make([]*join.Joiner, len(readings)), make([]*Part, len(readings))
	for i, r := range readings {
		joiners[i], parts[i] = join.New(r.phase), r.Part(number)
	}
	adders := make([]func(*plan.Unit), len(parts))
	for i := range parts {
		adders[i] = parts[i].Add
	}
	for events := range units {
		for i, joiner := range joiners {
			joiner.Join(events, adders[i])
		}
	}
	for i, r := range readings {
		parts[i].Flush()
		r.merging.Lock()
		r.faults.Merge(joiners[i].Faults())
		r.merging.Unlock()
	}
}

// lossSearch has found them once Wait returns.
type lossSearch struct {
	errgroup.Group
	found []report.Loss
}

func (l Live) findLosses() *lossSearch {
	s := new(lossSearch)
	if l.Losses != nil {
		s.Go(func() error { return guard.Run(func() (err error) { s.found, err = l.Losses(); return err }) })
	}
	return s
}

func (r *reading) origin(losses *lossSearch) Origin {
	return Origin{Losses: func() []report.Loss { return losses.found }, Checks: func(a plan.Answers) ([]report.Check, error) {
		if err := losses.Wait(); err != nil {
			return nil, err
		}
		return r.faults.Checks(r.phase, a, losses.found), nil
	}}
}
