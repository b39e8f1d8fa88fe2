package analysis_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// arm gives every unit the two means, plus or minus its spread in turn.
type arm struct{ gain, cost, spread float64 }

// With 2,000 units an arm and a spread of 1, a difference has a standard error of
// 0.0316 and a sequential interval of about ±0.098. The guardrail's margin is 0.5.
func judge(units int, change func(*analysis.Plan), treatments ...arm) *report.Report {
	plan := analysis.Plan{
		Metrics: []analysis.Metric{{Name: "gain", Kind: "sum"}, {Name: "cost", Kind: "sum", Better: experiments.Lower}},
		Primary: "gain", Guardrails: []experiments.Guardrail{{Metric: "cost", Margin: new(0.05)}}, Alpha: 0.05, PlannedUnits: 10_000,
		Schedule: &analysis.Schedule{Days: 7, MinDays: 7, MaxDays: 28},
	}
	arms := append([]arm{{10, 10, 1}}, treatments...)
	for i := range arms {
		plan.Variants = append(plan.Variants, analysis.Variant{Key: string(rune('a' + i)), Weight: 1})
	}
	if change != nil {
		change(&plan)
	}
	a := analysis.New(plan)
	for i, arm := range arms {
		for unit := range units {
			noise := arm.spread * float64(unit%2*2-1)
			a.Add(&analysis.Unit{Arm: i, Values: []analysis.Value{{Counts: true, Y: arm.gain + noise}, {Counts: true, Y: arm.cost + noise}}})
		}
	}
	r := new(report.Report)
	a.Report(r)
	return r
}

func TestVerdicts(t *testing.T) {
	better, slightlyBetter, worse, costly := arm{11, 10, 1}, arm{10.08, 10, 1}, arm{9, 10, 1}, arm{12, 11, 1}
	onDay := func(day float64) func(*analysis.Plan) { return func(p *analysis.Plan) { p.Schedule.Days = day } }
	readOnce := func(p *analysis.Plan) { p.Schedule = nil }
	for _, c := range []struct {
		r          *report.Report
		want, says string
	}{
		{judge(2000, nil, better), "ship b", "better than a on gain"},
		{judge(2000, onDay(4.5), better), "continue", "another 3 days"},
		{judge(2000, onDay(1), worse), "rollback", "worse than a on gain"},
		{judge(2000, nil, costly), "rollback", "breaks the guardrail cost"},
		{judge(2000, nil, arm{11, 10.45, 1}), "continue", "harm beyond 5.5% is ruled out so far, and the margin is 5.0%"},
		{judge(2000, nil, arm{11, 10.55, 1}), "continue", "no practical number"},
		{judge(2000, func(p *analysis.Plan) {
			p.Guardrails[0] = experiments.Guardrail{Metric: "cost", AbsoluteMargin: new(2.0)}
		}, costly), "ship b", "2.000"},
		{judge(2000, nil, slightlyBetter), "continue", "more units, or 4 days"},
		{judge(2000, onDay(28), slightlyBetter), "inconclusive", "28 days"},
		{judge(2000, onDay(40), better), "ship b", ""},
		{judge(2000, readOnce, slightlyBetter), "ship b", ""},
		{judge(2000, readOnce, arm{10.01, 10, 1}), "inconclusive", "more units"},
		{judge(2000, readOnce, arm{10.065, 10, 1}), "ship b", ""},
		{judge(2000, readOnce, arm{10.065, 10, 1}, worse), "inconclusive", ""}, // alpha is halved
		{judge(2000, nil, worse, costly), "rollback", "b is worse"},
		{judge(2000, nil, worse, costly, better), "ship d", ""},
		{judge(2000, nil, arm{11.05, 9, 4}, better), "ship c", ""}, // the better bound, not the better estimate
		{judge(99, nil, worse), "continue", "needs 100 units"},
		{judge(2000, func(p *analysis.Plan) { p.Primary = "" }, worse), "none", "decision.primary"},
		{judge(2000, func(p *analysis.Plan) { p.Variants[0].Weight = 2 }, better), "invalid", "sample_ratio"},
		{judge(2000, func(p *analysis.Plan) { p.Variants[0].Weight, p.WeightsAssumed = 2, true }, better), "ship b", ""},
	} {
		v := c.r.Verdict
		require.Equal(t, c.want, strings.TrimSpace(string(v.Decision)+" "+v.Variant), v.Reason)
		require.Contains(t, v.Reason, c.says)
	}
}

func TestRareEventsDecideNothing(t *testing.T) {
	// The arms are of one size, so each counts half of the failures of both.
	for failures, want := range map[int]report.Decision{3: report.Inconclusive, 4: report.Ship} {
		a := analysis.New(analysis.Plan{
			Variants: []analysis.Variant{{Key: "a", Weight: 1}, {Key: "b", Weight: 1}}, Primary: "success", Alpha: 0.05, PlannedUnits: 1,
			Metrics: []analysis.Metric{{Name: "success", Kind: experiments.Ratio}},
		})
		for arm, failing := range []int{46, failures} {
			for unit := range 1000 {
				v := analysis.Value{Counts: true, Y: 3, X: 3}
				if unit < failing {
					v.Y = 2
				}
				a.Add(&analysis.Unit{Arm: arm, Values: []analysis.Value{v}})
			}
		}
		r := new(report.Report)
		a.Report(r)
		require.Equal(t, want, r.Verdict.Decision, r.Verdict.Reason)
	}
}

func TestUndefinedValuesAreNullWithANote(t *testing.T) {
	r := judge(0, func(p *analysis.Plan) { p.Task = experiments.Binary }, arm{})
	text, err := json.Marshal(r)
	require.NoError(t, err)
	require.NotRegexp(t, `"(value|se|diff|lift|p)":[^n]`, string(text))
	for _, m := range r.Metrics {
		require.NotEmpty(t, m.Values["a"].Note, m.Name)
		require.NotEmpty(t, m.Comparisons["b"].Note, m.Name)
	}
}
