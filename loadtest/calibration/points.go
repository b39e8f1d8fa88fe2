package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// detector is one model alone, on units of four rows. Its scores are N(0, 1) for a negative and N(apart, 1) for a positive, so every true value has a formula.
type detector struct {
	name       string
	units      int
	prevalence float64
	// chance is that of a label, given the score. It is nil where all have one.
	chance func(score float64) float64
	judged bool
	// spread is that of the logarithm of an amount.
	spread float64
	truths map[string]float64
}

const apart = 1.5

var normal = distuv.UnitNormal

func recallAtFPR(fpr float64) float64 { return normal.CDF(apart + normal.Quantile(fpr)) }

func precisionAt(threshold, prevalence float64) float64 {
	caught := prevalence * normal.CDF(apart-threshold)
	return caught / (caught + (1-prevalence)*normal.CDF(-threshold))
}

// thresholdFor finds, by halving, the one that flags a share of all rows.
func thresholdFor(budget, prevalence float64) (threshold float64) {
	for step := 4.0; step > 1e-12; step /= 2 {
		threshold += math.Copysign(step, prevalence*normal.CDF(apart-threshold)+(1-prevalence)*normal.CDF(-threshold)-budget)
	}
	return threshold
}

func (d detector) once(seed uint64) *report.Report {
	p := plan.Plan{Design: plan.Paired, Variants: []plan.Variant{{Key: "model"}}, Task: known.TaskNamed(known.Binary), Alpha: 0.05, HasAmounts: true, Judged: d.judged, DecidingOnly: true}
	for name := range d.truths {
		if choice, found := p.Task.Find(name); found {
			p.ModelMetrics = append(p.ModelMetrics, choice)
		} else {
			p.Metrics = []plan.Metric{{Name: name, Kind: experiments.Mean, OverEvents: true, Rated: true, Judged: true}}
		}
		p.Guardrails = append(p.Guardrails, experiments.Guardrail{Metric: name})
	}
	units, random := analysis.NewCollection(context.Background(), p, accumulate.Unlimited), rand.New(rand.NewPCG(seed, 19))
	part, u := units.Part(0), plan.Unit{Requests: make([]plan.Request, 4), Values: []plan.Value{{Counts: true, Rows: make([]plan.Row, 4)}}}
	for ; u.ID < uint64(d.units); u.ID++ {
		own := 0.6 * random.NormFloat64()
		for i := range u.Requests {
			r, label := &u.Requests[i], chance(random, d.prevalence)
			score := apart*label + own + 0.8*random.NormFloat64()
			*r = plan.Request{Served: true, State: plan.Labelled, Truth: plan.Truth{Value: label}, Outputs: append(r.Outputs[:0], plan.Output{Score: score, Positive: score >= apart})}
			r.Amount, r.Judgement = math.Exp(d.spread*random.NormFloat64()), 1/(1+math.Exp(-2*(3*(label-0.5)+random.NormFloat64()+0.3+0.3*score)))
			if d.chance != nil {
				if r.Truth.Probability = plan.Probability(d.chance(score)); chance(random, d.chance(score)) == 0 {
					r.State = plan.Unlabelled
				}
			}
			u.Values[0].Rows[i] = plan.Row{Value: accumulate.Only(r.State == plan.Labelled, label), Judgement: r.Judgement, Probability: r.Truth.Probability}
		}
		part.Add(&u)
	}
	return reportOf(units)
}

// covering gives, for each metric, how often its interval covers the truth, and its mean beside that truth.
func covering(detectors ...detector) func(runs int) []result {
	return func(runs int) (results []result) {
		for _, d := range detectors {
			var mu sync.Mutex
			sums := map[string]*[4]float64{}
			covered := tally(runs, func(seed uint64, hit func(string, bool)) {
				for _, m := range d.once(seed).Metrics {
					v, j := m.Values["model"], cmp.Or(m.Values["model"].Judge, new(report.Judge))
					hit(m.Name, v.CI[0] <= d.truths[m.Name] && d.truths[m.Name] <= v.CI[1])
					mu.Lock()
					sums[m.Name] = cmp.Or(sums[m.Name], new([4]float64))
					floats.Add(sums[m.Name][:], []float64{float64(v.Value), float64(j.Raw), float64(v.SE * v.SE), float64(j.LabelsSE * j.LabelsSE)})
					mu.Unlock()
				}
			})
			for _, metric := range slices.Sorted(maps.Keys(d.truths)) {
				sum := sums[metric]
				name := fmt.Sprintf("%s: %s, truly %.1f%%", d.name, metric, 100*d.truths[metric])
				if d.judged {
					name += fmt.Sprintf(" (the judge alone %.1f%%; variance falls %.1f times)", 100*sum[1]/float64(runs), sum[3]/sum[2])
				}
				results = append(results, result{name: name, measured: covered[metric], promised: 0.93, bound: lower, beside: sum[0] / float64(runs)})
			}
		}
		return results
	}
}

func operatingPoints() []detector {
	byAmount := map[string]float64{"value_recall": 0.5, "value_recall_at_fpr@0.05": recallAtFPR(0.05)}
	return []detector{
		{name: "2,500 units", units: 2500, prevalence: 0.1, truths: map[string]float64{
			"recall_at_fpr@0.005":      recallAtFPR(0.005),
			"precision_at_recall@0.8":  precisionAt(apart-normal.Quantile(0.8), 0.1),
			"precision_at_budget@0.02": precisionAt(thresholdFor(0.02, 0.1), 0.1),
			"recall_at_budget@0.02":    normal.CDF(apart - thresholdFor(0.02, 0.1)),
			"partial_auc@0.1":          quad.Fixed(recallAtFPR, 0, 0.1, 1000, nil, 0) / 0.1,
		}},
		{name: "1,000 positives, σ = 1", units: 2500, prevalence: 0.1, spread: 1, truths: byAmount},
		{name: "3,000 positives, σ = 1.5", units: 2500, prevalence: 0.3, spread: 1.5, truths: byAmount},
		{name: "10,000 positives, σ = 2", units: 5000, prevalence: 0.5, spread: 2, truths: byAmount},
	}
}

func sampledLabels() []detector {
	auc := normal.CDF(apart / math.Sqrt2)
	byScore := func(score float64) float64 { return 0.1 + 0.4*accumulate.Indicator(score > apart) }
	return []detector{
		{name: "sampled by score", units: 5000, prevalence: 0.1, chance: byScore, truths: map[string]float64{
			"auc": auc, "recall": 0.5, "precision": precisionAt(apart, 0.1), "recall_at_fpr@0.05": recallAtFPR(0.05),
		}},
		{name: "a judge, and 5% labelled", units: 2500, prevalence: 0.3, chance: func(float64) float64 { return 0.05 }, judged: true, truths: map[string]float64{
			"auc": auc, "prevalence": 0.3, "recall_at_fpr@0.1": recallAtFPR(0.1),
		}},
	}
}
