package join

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
)

// plan translates the experiment for the analyzer.
func (j *Joiner) plan() analysis.Plan {
	e, policy := j.experiment, j.experiment.Decision
	year, month, day := j.timeline.Start.In(j.timeline.zone).Date()
	plan := analysis.Plan{
		FirstDay: time.Date(year, month, day, 0, 0, 0, 0, time.UTC), FindUnit: findUnit,
		Segments: e.Segments, Primary: policy.Primary, Guardrails: policy.Guardrails,
		Alpha: *policy.Alpha, PlannedUnits: *policy.PlannedUnits, Schedule: j.schedule(policy.Primary, policy.Guardrails),
	}
	plan.Schedule.FinalLook = j.finalLook()
	for _, v := range j.timeline.Variants {
		plan.Variants = append(plan.Variants, analysis.Variant{Key: v.Key, Weight: *v.Weight, Offline: v.Offline})
	}
	if m := e.Model; m != nil {
		plan.Task, plan.K, plan.EmptyRankingsCount = m.Task, m.K, m.Label.Default != nil
		plan.MaxFPR = *cmp.Or(m.MaxFPR, new(0.0))
	}
	for _, rules := range j.metrics {
		m := rules.definition
		plan.Metrics = append(plan.Metrics, analysis.Metric{
			Name: m.Name, Kind: m.Kind, Better: m.Better, CUPED: m.CUPED > 0, Span: rules.span,
			Cap: *cmp.Or(m.Cap, new(0.0)), Quantile: *cmp.Or(m.Quantile, new(0.0)),
		})
	}
	return plan
}

// findUnit gives a hash and not the id, which a stored report would keep after the unit is erased.
func findUnit(hash uint64) string {
	return fmt.Sprintf("Get its id with: analyzer find-unit %016x. Listing that in overrides leaves it out.", hash)
}

// Days counts the running days whose windows have closed for one metric.
func (j *Joiner) Days(metric string) float64 { return j.schedule(metric, nil).Days }

// schedule counts the days whose windows have closed for every metric that decides.
func (j *Joiner) schedule(primary string, guardrails []experiments.Guardrail) *analysis.Schedule {
	policy, lag := j.experiment.Decision, j.lag(primary, guardrails)
	s := &analysis.Schedule{MinDays: *policy.MinDays, MaxDays: *policy.MaxDays}
	if lag > 0 {
		s.DaysToFirstClose = max(0, inDays(j.timeline.start+lag-j.query.AsOf))
	}
	s.Days, s.Ended = j.timeline.daysRun(j.query.AsOf-lag), j.timeline.end <= j.query.AsOf-lag
	return s
}

// lag is how long after a unit's exposure the last of these metrics counts it.
func (j *Joiner) lag(primary string, guardrails []experiments.Guardrail) int64 {
	window := j.window(primary)
	for _, g := range guardrails {
		window = max(window, j.window(g.Metric))
	}
	if window == 0 {
		return 0
	}
	return window + j.delay
}

func (j *Joiner) window(metric string) int64 {
	if i := slices.IndexFunc(j.experiment.Metrics, func(m experiments.Metric) bool { return m.Name == metric }); i >= 0 {
		return j.metrics[i].longestWindow()
	}
	if metric == "" {
		return 0
	}
	return j.model.window
}
