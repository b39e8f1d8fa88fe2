package analysis

import (
	"cmp"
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
	// Accepted has, by a loss's ID, how many events someone has chosen to decide without.
	Accepted map[string]int
	Sources  Sources
	// Now is the time up to which the Source has received events. Unset, it is that of the Phase.
	Now time.Time
	// Priors has those that were fitted to past experiments.
	Priors map[plan.MetricID]bayes.Prior
	// DecidingOnly leaves out all that the verdict does not read.
	DecidingOnly bool
	// SequenceOnly leaves out the final look, and the next shares of Thompson sampling.
	SequenceOnly bool
	Limits       accumulate.Limits
	// EarlierWatch is that of the phase's latest earlier report, if the phase is a watch. It may be nil.
	EarlierWatch *report.Watch

	// inspect, if set, sees the facts and the evidence while their tables are open.
	inspect func(*facts, verdict.Evidence)
}

// Report scans the events once, unless that scan shows it to have been the wrong one. Where one arm's events come later
// than another's, it scans again up to the time by which both are in. Where most units came late, it scans again with
// their open windows.
func (l Live) Report(ctx context.Context) (*report.Report, error) {
	if l.Phase.Watch != nil {
		return l.reportOnWatch(ctx)
	}
	r := l.heading()
	phase, err := join.KnowingWhoAssigned(ctx, l.Phase, l.Source)
	if err != nil {
		return nil, err
	}
	l.Phase = phase
	all, err := l.scan(ctx, l.Phase.IsMostlyOpen(nil))
	if err != nil {
		return nil, err
	}
	faults := &all.present.faults
	late := l.findLateArm(faults.Lags)
	if late != nil {
		l.Phase = l.Phase.AsOf(late.until)
	}
	if isMostlyOpen := l.Phase.IsMostlyOpen(faults.Activity); late != nil || isMostlyOpen && all.soFar == nil {
		all.close()
		all, err = l.scan(ctx, isMostlyOpen)
	}
	if err != nil {
		return nil, err
	}
	defer all.close()
	supply, err := l.askForSupply(ctx, all)
	if err != nil {
		return nil, err
	}
	supply.lateArm = late
	return r, l.conclude(r, all, supply)
}

// joins has a phase's units, joined for up to four purposes. All but the report's own may be nil. Working the final
// look out for each report keeps it true when events are erased or loaded late.
type joins struct {
	present, soFar, atLook, forThompson *joined

	query     scan.Query
	ownership scan.Ownership
}

func (j *joins) all() []*joined {
	all := []*joined{j.present, j.soFar, j.atLook, j.forThompson}
	return slices.DeleteFunc(all, func(j *joined) bool { return j == nil })
}

func (j *joins) close() {
	for _, one := range j.all() {
		one.Close()
	}
}

func (l Live) scan(ctx context.Context, withOpenWindows bool) (_ *joins, err error) {
	phase := l.Phase
	if !l.DecidingOnly {
		phase = phase.WithAges()
	}
	p := phase.Plan()
	p.DecidingOnly = l.DecidingOnly
	p.Priors = l.Priors
	j := &joins{
		present:     newJoined(ctx, phase, p, l.Limits),
		atLook:      l.forFinalLook(ctx, p),
		forThompson: l.forThompson(ctx),
		query:       join.New(phase).Query(),
	}
	if withOpenWindows {
		soFar := l.Phase.SoFar()
		j.soFar = l.joinDeciding(ctx, soFar, soFar.Plan())
	}
	j.ownership, err = l.Source.Scan(ctx, j.query, func(part int, units iter.Seq[scan.Unit]) {
		joinPart(j.all(), part, units)
	})
	if err != nil {
		j.close()
	}
	return j, err
}

// conclude fills in r.
func (l Live) conclude(r *report.Report, all *joins, s *supply) error {
	losses := l.searchForLosses()
	defer losses.Wait() //nolint:errcheck // the report has met its error, or an earlier one
	soFar, soFarErr := all.soFar.evidence(s)
	look, lookErr := all.atLook.evidence(s)
	together, thompsonErr := all.forThompson.evidence(s)
	if err := cmp.Or(soFarErr, lookErr, thompsonErr); err != nil {
		return err
	}
	present := all.present
	f, err := present.measure(r, &events{Faults: present.faults, phase: l.Phase, supply: s, isPresent: true}, soFar)
	if err := cmp.Or(err, losses.Wait()); err != nil {
		return err
	}
	for _, loss := range losses.found {
		events, found := l.Accepted[loss.ID]
		loss.Accepted = loss.Accepted || found && loss.Events <= events
		s.losses = append(s.losses, loss)
	}
	return present.guarded(func() error {
		evidence := f.evidence()
		evidence.Conclude(r, look)
		if l.inspect != nil {
			l.inspect(f, evidence)
		}
		present.faults.Describe(r, l.Phase)
		r.Notes = append(r.Notes, adviceOnTrigger(r)...)
		r.Ownership = present.faults.Ownership(all.ownership)
		if together != nil {
			r.Thompson = together.Thompson(r, l.Phase.DaysRun())
		}
		return nil
	})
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

// joinDeciding starts a join other than the report's own, which alone has segments and metrics that decide nothing.
func (l Live) joinDeciding(ctx context.Context, phase *plan.Phase, p plan.Plan) *joined {
	p.DecidingOnly = true
	p.Segments = nil
	p.Breakdown = plan.Breakdown{}
	return newJoined(ctx, phase.BrokenDownBy(plan.Breakdown{}), p, l.Limits)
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
	return l.joinDeciding(ctx, phase, p)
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
	return l.joinDeciding(ctx, phase, p)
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
