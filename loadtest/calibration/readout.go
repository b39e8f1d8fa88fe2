package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// The readout's world: true lifts are 1% times Student's t with 3 degrees of freedom, and after 28 days a lift's standard error is 1%.
const (
	readoutDays, unitsADay = 28, 1000
	pastExperiments        = 50
	// sharingAPrior is how many experiments follow each history. Fitting takes the time.
	sharingAPrior = 50
)

// stopped draws an experiment's daily means, and gives the product's comparison at its first verdict.
func stopped(random *rand.Rand, method experiments.Method, priors map[plan.MetricID]bayes.Prior) (truth float64, r *report.Report) {
	e := must(experiments.New(must(strict.Definition(fmt.Appendf(nil, `{"key":"e","variants":[{"key":"control"},{"key":"treatment"}],
		"metrics":[{"name":"m","kind":"sum","outcome":"o"}],"decision":{"primary":"m","method":%q,"min_days":0,"planned_units":%d}}`, method, 2*readoutDays*unitsADay)))))
	e, truth = must(e.Start(start, start)), 0.01*distuv.StudentsT{Sigma: 1, Nu: 3, Src: random}.Rand()
	sd, totals := 0.01*math.Sqrt(readoutDays*unitsADay/2), [2]float64{}
	for days := 1; days <= readoutDays; days++ {
		var estimates []inference.Estimate
		for arm, n := 0, float64(days*unitsADay); arm < 2; arm++ {
			totals[arm] += unitsADay*(1+truth*float64(arm)) + sd*math.Sqrt(unitsADay)*random.NormFloat64()
			estimates = append(estimates, inference.NewEstimate(totals[arm]/n, inference.Spread{Units: int(n), WeightedUnits: n, EffectiveUnits: n, Squares: sd * sd / n}))
		}
		p := must(plan.NewPhase(e, 1, start.Add(time.Duration(days)*day))).Plan()
		p.Priors = priors
		evidence := func(p plan.Plan) verdict.Evidence {
			measured := verdict.Measured{Estimates: estimates, Differences: []inference.Difference{{}, inference.Independent(estimates[0], estimates[1])}}
			return verdict.Evidence{Plan: &p, Findings: verdict.Findings{verdict.NewFinding(&p, "m", "sum", known.LabelFree, measured)}}
		}
		var finalLook *verdict.Evidence
		if atLook := p; p.Schedule.FinalLook.Status == report.Taken {
			atLook.Method = plan.FinalLook
			finalLook = new(evidence(atLook))
		}
		r = new(report.Report)
		if evidence(p).Conclude(r, finalLook); r.Verdict.Decision != report.Continue {
			break
		}
	}
	return truth, r
}

func readoutStudy(runs int) (results []result) {
	for _, method := range []experiments.Method{experiments.Sequential, experiments.Hybrid} {
		random := rand.New(rand.NewPCG(1, 1))
		var priors map[plan.MetricID]bayes.Prior
		var covered, likely, likelyAndBetter, shipped, truths, raw, shrunk float64
		for run := range runs {
			if run%sharingAPrior == 0 {
				past := make([]bayes.Lift, pastExperiments)
				for i := range past {
					_, r := stopped(random, method, nil)
					past[i] = bayes.Lift{Value: float64(comparison(r, "m").Lift), SE: r.LiftSE(comparison(r, "m").Difference)}
				}
				priors = map[plan.MetricID]bayes.Prior{{Name: "m", Kind: "sum"}: bayes.Fit(past)}
			}
			truth, r := stopped(random, method, priors)
			c, is := comparison(r, "m"), accumulate.Indicator
			covered += is(c.Bayes.LiftCI[0] <= truth && truth <= c.Bayes.LiftCI[1])
			if c.Bayes.ChanceToBeat >= 0.85 && c.Bayes.ChanceToBeat <= 0.95 {
				likely, likelyAndBetter = likely+1, likelyAndBetter+is(truth > 0)
			}
			if r.Verdict.Decision == report.Ship {
				shipped, truths, raw, shrunk = shipped+1, truths+truth, raw+float64(c.Lift), shrunk+c.Bayes.Lift
			}
		}
		name, none := string(method)+": ", math.NaN()
		results = append(results,
			result{name: name + "the interval covers the true lift", measured: covered / float64(runs), promised: 0.94, beside: none},
			result{name: name + "of chances from 85% to 95%, the treatment is better", measured: likelyAndBetter / likely, promised: none, beside: none, runs: int(likely)},
			result{name: name + "a shipped lift, shrunk", measured: shrunk / shipped, promised: none, beside: truths / shipped, runs: int(shipped)},
			result{name: name + "a shipped lift, as measured", measured: raw / shipped, promised: none, beside: truths / shipped, runs: int(shipped)})
	}
	return results
}
