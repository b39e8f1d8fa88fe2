package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Phase is one phase of an experiment as of some time. It never changes.
type Phase struct {
	// Experiment has the definition and version that the phase is analysed under.
	Experiment experiments.Experiment
	Timeline   Timeline
	Audience   Audience
	Allocation Allocation
	Feeds      []Feed
	Design     Design
	// Blocks is nil outside a switchback.
	Blocks *Blocks
	// Watch is nil unless the phase is one.
	Watch *Watch
	// TakesOpenWindows is set by SoFar, and hasAges by WithAges.
	TakesOpenWindows, hasAges bool
	// assignedElsewhere is set by AssignedElsewhere.
	assignedElsewhere bool
	// breakdown is set by BrokenDownBy.
	breakdown Breakdown
}

// NewPhase takes the number of a phase that exists.
func NewPhase(e experiments.Experiment, phase int, asOf time.Time) (*Phase, error) {
	recorded := e.Phases[phase-1]
	if recorded.Definition != nil {
		e.Definition, e.Version = *recorded.Definition, recorded.Version
	}
	watched := e.WatchedIn(phase)
	if DesignOf(e.Definition).Traits().ServesControl && watched == nil {
		e.Metrics = nil // they are the same for every variant
	}
	zone, err := time.LoadLocation(e.Timezone)
	if err != nil {
		return nil, fmt.Errorf("load the time zone of %s: %w", e.Key, err)
	}
	p := &Phase{Experiment: e, Timeline: Timeline{Phase: recorded, zone: zone}, Audience: newAudience(e.Key, recorded)}
	if watched != nil {
		p.Timeline = newTimeline(recorded, zone, asOf)
		return newWatch(e, p, *watched), nil
	}
	return p.AsOf(asOf), nil
}

// PhaseAt returns the latest phase that had begun before t, or the first.
func PhaseAt(e experiments.Experiment, t time.Time) int {
	phase := e.Phase
	for phase > 1 && !e.Phases[phase-1].Start.Before(t) {
		phase--
	}
	return phase
}

// AsOf returns the same phase as of another time.
func (p *Phase) AsOf(asOf time.Time) *Phase {
	then := new(*p)
	then.Timeline = newTimeline(p.Timeline.Phase, p.Timeline.zone, asOf)
	then.Allocation = newAllocation(p.Experiment.Key, &then.Timeline, &then.Audience, p.assignedElsewhere)
	then.Design, then.Blocks = DesignOf(p.Experiment.Definition), newBlocks(p.Experiment, &then.Timeline)
	return then
}

// AssignedElsewhere returns the phase as one whose buckets say nothing of who got what.
func (p *Phase) AssignedElsewhere() *Phase {
	marked := *p
	marked.assignedElsewhere = true
	return marked.AsOf(time.Unix(0, p.Timeline.AsOf))
}

// Plan says what the phase's report measures, and how it decides.
func (p *Phase) Plan() Plan {
	e, policy := p.Experiment, p.Experiment.Decision
	year, month, day := p.Timeline.Start.In(p.Timeline.zone).Date()
	plan := Plan{
		Design:        p.Design,
		Blocks:        p.Blocks,
		Allocation:    p.Allocation,
		Metrics:       p.MetricsAndCuts(),
		Segments:      e.Segments,
		Breakdown:     p.breakdown,
		FirstDay:      time.Date(year, month, day, 0, 0, 0, 0, time.UTC),
		FindUnit:      findUnit,
		Method:        Sequential,
		Primary:       policy.Primary,
		Guardrails:    policy.Guardrails,
		LastEdit:      p.LastEdit(),
		MustSettle:    e.PrimaryMustSettle(),
		Alpha:         *policy.Alpha,
		MaxTreatments: policy.MaxTreatments,
		PlannedUnits:  *policy.PlannedUnits,
		Schedule:      p.schedule(policy.Primary, policy.Guardrails),
		PriorLift:     policy.PriorLift,
	}
	if p.Timeline.Method == experiments.Hybrid {
		plan.Method = Hybrid
		plan.Schedule.FinalLook = *p.finalLook()
	}
	if e.Design != nil {
		plan.By = e.Design.By
	}
	for arm := range p.Timeline.Variants {
		plan.Variants = append(plan.Variants, p.variant(arm))
	}
	if e.Model != nil {
		plan.addModel(e.Model)
	}
	return plan
}

func (p *Plan) addModel(m *experiments.Model) {
	p.Task = known.TaskNamed(m.Task)
	p.ModelMetrics = ModelMetrics(m)
	p.Asked = m.Metrics
	p.RequestSegments = m.Segments
	p.MaxFPR = *cmp.Or(m.MaxFPR, new(0.0))
	p.DefaultLabel = m.Label.Default
	p.EmptyRankingsCount = p.DefaultLabel != nil
	p.HasAmounts = m.Amount != ""
	p.Judged = m.Judge != ""
	p.Costs = m.Costs
	p.Classes = append(p.Classes, m.Classes...)
}

func (p *Phase) variant(arm int) Variant {
	t, defined := &p.Timeline, p.Timeline.Variants[arm]
	v := Variant{Key: defined.Key, Weight: *defined.Weight, Offline: defined.Offline}
	if arm == 0 {
		return v
	}
	v.ThinDays = p.thinDays(arm)
	if p.Allocation.Periods == nil {
		return v
	}
	open := p.Allocation.Open(arm)
	if v.NoLook = p.noLookFor(arm); open.Until != Forever {
		v.Dropped = t.Date(open.Until)
	}
	if p.Allocation.Periods[0].Shares[arm] == 0 {
		v.Added, v.DaysBefore = t.Date(open.From), t.daysRun(open.From)
	}
	return v
}

// DaysRun counts the running days, whether or not their windows have closed.
func (p *Phase) DaysRun() float64 { return p.Timeline.daysRun(p.Timeline.AsOf) }

// ModelMetrics lists those that a model's report has.
func ModelMetrics(m *experiments.Model) []known.Choice {
	return known.TaskNamed(m.Task).Chosen(m.K, m.Metrics)
}

// MetricIDs lists the metrics of a definition that past experiments can give a prior.
func MetricIDs(d experiments.Definition) (ids []MetricID) {
	if d.Model != nil {
		for _, name := range known.Names(ModelMetrics(d.Model)) {
			ids = append(ids, MetricID{name, report.ModelKind})
		}
	}
	for _, m := range d.Metrics {
		if !d.IsTriggered(m) { // whose lifts are of another size than those of its namesakes
			ids = append(ids, MetricID{m.Name, string(m.Kind)})
		}
	}
	return ids
}

// Metrics lists the business metrics, and then the further views that they need.
func (p *Phase) Metrics() []Metric {
	if p.Design.Traits().Blends {
		return []Metric{{Name: experiments.Preference, Kind: experiments.Ratio, Better: experiments.Higher}}
	}
	var whole, views []Metric
	for _, m := range p.Experiment.Metrics {
		metric := p.metric(m)
		whole = append(whole, metric)
		for _, span := range p.secondSpans(m) {
			metric.Span = span
			views = append(views, metric)
		}
	}
	return append(whole, views...)
}

// metric plans a business metric over all of a unit's time.
func (p *Phase) metric(m experiments.Metric) Metric {
	planned := p.untriggered(m)
	planned.Triggered = p.Experiment.IsTriggered(m)
	if planned.Triggered && m.By == experiments.ByRequest && !planned.HasRows() {
		planned.PerRequest = true
		planned.Kind = experiments.Ratio
	}
	return planned
}

// untriggered plans it as it would be with no trigger.
func (p *Phase) untriggered(m experiments.Metric) Metric {
	isTotal := m.Kind == experiments.Sum || m.Kind == experiments.Count
	return Metric{
		Name:         m.Name,
		Kind:         m.Kind,
		Better:       m.Better,
		Ambiguous:    p.Experiment.WhyAmbiguous(m) != "",
		Adjustment:   p.adjustmentOf(m),
		Covariates:   p.covariatesOf(m),
		OverEvents:   m.Kind == experiments.Mean,
		Given:        m.Given,
		Rated:        m.Judge != "",
		Judged:       m.Judge != "",
		Cap:          *cmp.Or(m.Cap, new(0.0)),
		Quantile:     *cmp.Or(m.Quantile, new(0.0)),
		PerBlock:     isTotal && p.Design.Traits().HasBlocks,
		ClosedBlocks: p.closedBlocks(m.Name),
		ToFullYear:   p.toFullYear(m),
		GrowsWithRun: p.growsWithRun(m),
	}
}

// secondSpans lists the spans over which a metric is measured again, because units were not served all the time.
// That concerns only outcomes that are taken by unit: those of a request come only while it is served.
// Nor does it concern blocks of time, which count only if they were served whole.
func (p *Phase) secondSpans(m experiments.Metric) (over []Span) {
	byRequest := func(m experiments.Metric) bool { return m.By == experiments.ByRequest }
	byUnit := slices.DeleteFunc(p.Experiment.Operands(m), byRequest)
	if len(byUnit) == 0 || p.Design.Traits().HasBlocks {
		return nil
	}
	t := &p.Timeline
	until := min(t.AsOf, t.Until)
	paused := slices.ContainsFunc(t.Paused, func(pause TimeRange) bool { return pause.within(TimeRange{t.From, until}).length() > 0 })
	if paused || len(p.Audience.dropOuts(until)) > 0 {
		over = append(over, ServedTime)
	}
	edited := len(p.Audience.ruleEdits) > 0 && p.Audience.ruleEdits[0] < until
	hasWindow := slices.ContainsFunc(byUnit, func(m experiments.Metric) bool { return p.Experiment.Window(m.Name) > 0 })
	if edited || hasWindow && t.Until < t.AsOf {
		over = append(over, SurelyServedTime)
	}
	return over
}

// findUnit gives a hash and not the id, which a stored report would keep after the unit is erased.
func findUnit(hash uint64) string {
	return fmt.Sprintf("Get its id with: analyzer find-unit %016x. Listing that in overrides leaves it out.", hash)
}
