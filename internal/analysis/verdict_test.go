package analysis_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func collect(p plan.Plan) *analysis.Collection {
	return analysis.NewCollection(context.Background(), p, accumulate.Limits{})
}

func reportOf(c *analysis.Collection) *report.Report {
	defer c.Close()
	r := new(report.Report)
	if err := c.Report(r, analysis.File{}); err != nil {
		panic(err)
	}
	return r
}

func withModel(p *plan.Plan, task string) {
	p.Task = known.TaskNamed(task)
	asked := strings.NewReplacer("@C", "@0.2", "@Q", "@0.9", "@X", "@0.3", "@N", "@2").Replace(strings.Join(p.Task.Offered(), " "))
	p.ModelMetrics = p.Task.Chosen([]int{3}, strings.Fields(asked))
	p.HasAmounts, p.Judged, p.Costs = p.Task.HasThreshold, p.Task.Judgeable, &experiments.Costs{FP: new(1.0), FN: new(9.0)}
	if p.Task.Uses(known.NeedsScores) {
		p.Classes = []string{"0", "1", "2", "3"}
	}
}

// arm gives every unit the two means, plus or minus its spread in turn.
type arm struct{ gain, cost, spread float64 }

// With 2,000 units an arm and a spread of 1, a difference has a standard error of
// 0.0316 and a sequential interval of about ±0.098. The guardrail's margin is 0.5.
func decide(units int, change func(*plan.Plan), treatments ...arm) *report.Report {
	p := plan.Plan{
		Metrics: []plan.Metric{{Name: "gain", Kind: "sum"}, {Name: "cost", Kind: "sum", Better: experiments.Lower}},
		Primary: "gain", Guardrails: []experiments.Guardrail{{Metric: "cost", Margin: new(0.05)}}, Alpha: 0.05, PlannedUnits: 10_000,
		Method: plan.Sequential, Schedule: plan.Schedule{Days: 7, MinDays: 7, MaxDays: 28},
	}
	arms := append([]arm{{10, 10, 1}}, treatments...)
	for i := range arms {
		p.Variants = append(p.Variants, plan.Variant{Key: string(rune('a' + i)), Weight: 1})
	}
	if change != nil {
		change(&p)
	}
	c := collect(p)
	for i, arm := range arms {
		for unit := range units {
			noise := arm.spread * float64(unit%2*2-1)
			c.Part(0).Add(&plan.Unit{Arm: i, Values: []plan.Value{{Counts: true, Y: arm.gain + noise}, {Counts: true, Y: arm.cost + noise}}})
		}
	}
	return reportOf(c)
}

func TestVerdicts(t *testing.T) {
	better, slightlyBetter, worse, costly := arm{11, 10, 1}, arm{10.08, 10, 1}, arm{9, 10, 1}, arm{12, 11, 1}
	onDay := func(day float64) func(*plan.Plan) { return func(p *plan.Plan) { p.Schedule.Days = day } }
	assumeWrongSplit := func(p *plan.Plan) {
		p.Variants[0].Weight = 2
		p.WeightsAssumed = true
	}
	readOnce := func(p *plan.Plan) { p.Method = plan.SingleLook }
	for _, c := range []struct {
		r          *report.Report
		want, says string
	}{
		{decide(2000, nil, better), "ship b", "better than a on gain"},
		{decide(2000, onDay(4.5), better), "continue", "another 3 days"},
		{decide(2000, onDay(1), worse), "rollback", "worse than a on gain"},
		{decide(2000, nil, costly), "rollback", "breaks the guardrail cost"},
		{decide(2000, nil, arm{11, 10.45, 1}), "continue", "harm beyond 5.5% is ruled out so far, and the margin is 5.0%"},
		{decide(2000, nil, arm{11, 10.55, 1}), "continue", "no practical number"},
		{decide(2000, func(p *plan.Plan) {
			p.Guardrails[0] = experiments.Guardrail{Metric: "cost", AbsoluteMargin: new(2.0)}
		}, costly), "ship b", "2.000"},
		{decide(2000, nil, slightlyBetter), "continue", "more units, or 4 days"},
		{decide(2000, onDay(28), slightlyBetter), "inconclusive", "28 days"},
		{decide(2000, onDay(40), better), "ship b", ""},
		{decide(2000, readOnce, slightlyBetter), "ship b", ""},
		{decide(2000, readOnce, arm{10.01, 10, 1}), "inconclusive", "more units"},
		{decide(2000, readOnce, arm{10.065, 10, 1}), "ship b", ""},
		{decide(2000, readOnce, arm{10.065, 10, 1}, worse), "inconclusive", ""}, // alpha is halved
		{decide(2000, nil, worse, costly), "rollback", "b is worse"},
		{decide(2000, nil, worse, costly, better), "ship d", ""},
		{decide(2000, nil, arm{11.05, 9, 4}, better), "ship c", ""}, // the better bound, not the better estimate
		{decide(99, nil, worse), "continue", "needs 100 units"},
		{decide(2000, func(p *plan.Plan) { p.Primary = "" }, worse), "none", "decision.primary"},
		{decide(2000, func(p *plan.Plan) { p.Variants[0].Weight = 2 }, better), "invalid", "sample_ratio"},
		{decide(2000, assumeWrongSplit, better), "continue", "--weights"},
	} {
		v := c.r.Verdict
		require.Equal(t, c.want, strings.TrimSpace(string(v.Decision)+" "+v.Variant), v.Reason)
		require.Contains(t, v.Reason, c.says)
	}
}

func TestRareEventsDecideNothing(t *testing.T) {
	// The arms are of one size, so each counts half of the failures of both.
	for failures, want := range map[int]report.Decision{3: report.Inconclusive, 4: report.Ship} {
		c := collect(plan.Plan{
			Variants: []plan.Variant{{Key: "a", Weight: 1}, {Key: "b", Weight: 1}}, Primary: "success", Alpha: 0.05, PlannedUnits: 1,
			Metrics: []plan.Metric{{Name: "success", Kind: experiments.Ratio}},
		})
		for arm, failing := range []int{46, failures} {
			for unit := range 1000 {
				v := plan.Value{Counts: true, Y: 3, X: 3}
				if unit < failing {
					v.Y = 2
				}
				c.Part(0).Add(&plan.Unit{Arm: arm, Values: []plan.Value{v}})
			}
		}
		r := reportOf(c)
		require.Equal(t, want, r.Verdict.Decision, r.Verdict.Reason)
	}
}

func TestUndefinedValuesAreNullWithANote(t *testing.T) {
	r := decide(0, func(p *plan.Plan) { withModel(p, known.Binary) }, arm{})
	text, err := json.Marshal(r)
	require.NoError(t, err)
	require.NotRegexp(t, `"(value|se|diff|lift|p)":[^n]`, string(text))
	for _, m := range r.Metrics {
		require.NotEmpty(t, m.Values["a"].Note, m.Name)
		require.NotEmpty(t, m.Comparisons["b"].Note, m.Name)
	}
}
