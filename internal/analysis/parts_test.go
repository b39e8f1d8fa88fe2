package analysis_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/figures"
)

// richPlan uses every metric of a task, and every kind of business metric, view and section.
func richPlan(task string, design plan.Design) plan.Plan {
	p := plan.Plan{
		Design: design, Variants: []plan.Variant{{Key: "a", Weight: 1}, {Key: "b", Weight: 1}}, Segments: []string{"group", "tier"},
		FirstDay: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Alpha: 0.05, PlannedUnits: 1000, MaxFPR: 0.05,
		FindUnit: func(id uint64) string { return fmt.Sprint(id) },
	}
	if design == plan.AB {
		p.Metrics = []plan.Metric{
			{Name: "sum", Kind: experiments.Sum, Adjustment: plan.Always, Covariates: plan.Places{Until: 2}, Cap: 0.9},
			{Name: "ratio", Kind: experiments.Ratio},
			{Name: "p90", Kind: experiments.Quantile, Quantile: 0.9}, {Name: "sum", Kind: experiments.Sum, Span: plan.ServedTime},
		}
	}
	if withModel(&p, task); design == plan.AB {
		p.Metrics = append(p.Metrics, plan.Metric{Name: "rated", Kind: experiments.Mean, OverEvents: true, Rated: true, Judged: true})
	}
	p.Primary = p.ModelMetrics[0].String()
	return p
}

// randomUnits are in the order of their ids. The treatment's ask more often, and one is a bot.
func randomUnits(p plan.Plan, count int) (units []plan.Unit) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range count {
		u := plan.Unit{ID: random.Uint64(), Arm: i % 2, Weight: 0.5 + random.Float64(), Day: random.IntN(15)}
		u.Segments = []string{fmt.Sprint("g", random.IntN(23)), fmt.Sprint(i % 3)}
		for range p.Metrics {
			x := random.ExpFloat64()
			u.Covariates = append(u.Covariates, x)
			u.Values = append(u.Values, plan.Value{Counts: i%9 > 0, Y: x + random.Float64(), X: x, DaysServed: random.Float64(), Rows: []plan.Row{{Value: x, Judgement: x + random.Float64()}, {Value: math.Round(9 * x), Probability: 0.5}}})
		}
		for range 1 + random.IntN(3+8*u.Arm) + count/5*(1-min(i, 1)) {
			label := random.IntN(2)
			r := plan.Request{Served: true, State: plan.State(min(random.IntN(9), 1) + random.IntN(20)/19), Day: u.Day + random.IntN(3)}
			if r.Amount, r.Judgement = random.ExpFloat64(), (random.Float64()+float64(label))/2; r.State == plan.Labelled {
				r.Truth = plan.Truth{Value: float64(label), Class: fmt.Sprint(label + i%3), Gains: []plan.Gain{{Item: random.Uint64N(6), Value: float64(label)}}, Probability: plan.Probability(1+i%2) / 2}
			}
			for model := range 2 {
				score := (random.Float64()*2 + float64(label)) / 3
				r.Outputs = append(r.Outputs, plan.Output{
					Variant: (u.Arm + model) % 2, Score: score, Positive: score > 0.5, Distance: random.Float64(),
					Class: fmt.Sprint(int(2*score) + i%3), Items: []uint64{random.Uint64N(6), random.Uint64N(6), 3}, Scores: []float64{score / 2, 0.3, 0.6 - score/2, 0.1}[:4*min(1, i%200)],
				})
			}
			u.Requests = append(u.Requests, r)
		}
		units = append(units, u)
	}
	slices.SortFunc(units, func(a, b plan.Unit) int { return cmp.Compare(a.ID, b.ID) })
	return units
}

func inParts(t *testing.T, p plan.Plan, units []plan.Unit, parts int, limits accumulate.Limits) *report.Report {
	c := analysis.NewCollection(t.Context(), p, limits)
	guard.Each(parts, func(i int) {
		number := parts - 1 - i
		for _, u := range units[number*len(units)/parts : (number+1)*len(units)/parts] {
			c.Part(number).Add(&u)
		}
	})
	return reportOf(c)
}

// tasksInParts take seconds each, so the long tests add the other tasks.
var tasksInParts = []string{known.Regression}

func TestOnePartAndSixtyFourAgree(t *testing.T) {
	for _, task := range tasksInParts {
		for _, design := range []plan.Design{plan.AB, plan.Paired} {
			t.Run(fmt.Sprint(task, design), func(t *testing.T) {
				p := richPlan(task, design)
				units := randomUnits(p, 1200)
				for _, exactRows := range []int{0, 500} {
					whole := inParts(t, p, units, 1, accumulate.Limits{ExactRows: exactRows})
					require.Len(t, whole.Segments, 24)
					require.Len(t, whole.Weeks, 3)
					require.Equal(t, design == plan.AB, len(whole.Views) == 2)
					require.True(t, design != plan.AB || whole.Check("dominant_unit").Note)
					spilling := accumulate.Limits{ExactRows: exactRows, MemoryBytes: 50_000}
					figures.RequireClose(t, whole, inParts(t, p, units, 64, spilling), 1e-12, nil)
				}
			})
		}
	}
}

func TestAUnitsWeightCountsInEveryMetric(t *testing.T) {
	p := richPlan(known.Binary, plan.AB)
	var weighted, copied []plan.Unit
	for i, u := range randomUnits(p, 400) {
		u.Weight = float64(1 + i%3)
		weighted = append(weighted, u)
		u.Weight = 1
		copied = append(copied, slices.Repeat([]plan.Unit{u}, 1+i%3)...)
	}
	p.Judged, p.Metrics[len(p.Metrics)-1].Judged = false, false // how far a judge is trusted depends on the variance
	p.Metrics[0].Cap = 0                                        // NumPy's quantile interpolates between rows, and so depends on their number
	want, got := inParts(t, p, copied, 1, accumulate.Limits{}), inParts(t, p, weighted, 1, accumulate.Limits{})
	for i, m := range want.Metrics {
		require.InDelta(t, float64(m.Comparisons["b"].Diff), float64(got.Metrics[i].Comparisons["b"].Diff), 1e-12, m.Name)
	}
}

// The reference is the same rows with each cluster as one unit, which takes another path through every metric.
func TestClustersThatSpanPartsHaveTheErrorsOfWholeUnits(t *testing.T) {
	for _, task := range known.TaskNames(func(t known.Task) bool { return t.Name != known.Detection }) {
		p := richPlan(task, plan.AB)
		p.Judged, p.Segments, p.Metrics = false, nil, p.Metrics[1:3]
		members, whole := randomUnits(p, 600), make([]plan.Unit, 30)
		for i := range members {
			m := &members[i]
			number := 2*(i*i%29%15) + m.Arm
			m.Weight, m.Cluster.Name, m.Values[0].Counts, m.Values[1].Counts = 1, fmt.Sprint(number), true, true
			w := &whole[number]
			if w.Values == nil {
				*w = plan.Unit{ID: m.Cluster.Hash(), Arm: m.Arm, Values: []plan.Value{{Counts: true}, {Counts: true}}}
			}
			w.Requests, w.Values[1].Rows = append(w.Requests, m.Requests...), append(w.Values[1].Rows, m.Values[1].Rows...)
			w.Values[0].Y, w.Values[0].X = w.Values[0].Y+m.Values[0].Y, w.Values[0].X+m.Values[0].X
		}
		want := inParts(t, p, slices.DeleteFunc(whole, func(u plan.Unit) bool { return u.Values == nil }), 1, accumulate.Limits{})
		p.Design = plan.WholeClusters
		got := inParts(t, p, members, 16, accumulate.Limits{MemoryBytes: 50_000})
		figures.RequireClose(t, inParts(t, p, members, 1, accumulate.Limits{}), got, 1e-12, nil)
		for i, m := range want.Metrics {
			figuresOf := func(m report.Metric) []any {
				c := m.Comparisons["b"]
				return []any{m.Values["a"].Value, m.Values["a"].SE, m.Values["b"].SE, c.Diff, cmp.Or(c.Paired, &c.Difference).CI, c.P}
			}
			// Far in a tail, the floor counts a cluster's units.
			compared := 6 - 2*strings.Count(m.Name, "p90")
			ofWholeUnits := map[string]any{m.Name: figuresOf(m)[:compared]}
			ofMembers := map[string]any{m.Name: figuresOf(got.Metrics[i])[:compared]}
			figures.RequireClose(t, ofWholeUnits, ofMembers, 1e-9, nil)
		}
	}
}
