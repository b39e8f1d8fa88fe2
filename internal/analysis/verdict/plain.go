package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// clearOfZero is how many standard errors the control must lie from 0 for a lift to be near normal.
const clearOfZero = 5

// addPlainTerms comes after the verdict, which reads none of them.
func (e Evidence) addPlainTerms(r *report.Report) {
	for _, f := range e.Findings {
		for arm := 1; arm < len(e.Variants) && !f.Neutral; arm++ {
			result, shown := f.Results[arm], f.Comparisons[e.Variants[arm].Key]
			if result.Undecided != "" || !(math.Abs(result.Control.Value) > clearOfZero*result.Control.SE) {
				continue
			}
			if lift := (bayes.Lift{Value: result.Lift, SE: r.LiftSE(shown.Difference)}); lift.SE > 0 && !math.IsInf(lift.SE, 0) {
				shown.Bayes = e.readout(f, lift)
			}
			perUnit := cmp.Or(shown.Overall, &shown.Difference)
			if units := e.unitsInAYear(f, r); units > 0 && perUnit.CI.Defined() && r.Variants[arm].Dropped == "" {
				shown.Yearly = &report.Yearly{
					Value: float64(perUnit.Diff) * units,
					CI:    report.Interval{perUnit.CI[0] * units, perUnit.CI[1] * units},
				}
			}
		}
	}
}

func (e Evidence) readout(f *Finding, lift bayes.Lift) *report.Bayes {
	prior, fitted := e.Priors[plan.MetricID{Name: f.Name, Kind: f.Kind}]
	used := report.Prior{Experiments: prior.Experiments}
	if !fitted {
		used.Scale = cmp.Or(e.PriorLift, bayes.DefaultScale)
		prior = bayes.Declared(used.Scale)
	}
	signed := func(x float64) float64 { return f.signed([2]float64{x, x})[0] }
	post := prior.Given(bayes.Lift{Value: signed(lift.Value), SE: lift.SE})
	return &report.Bayes{ChanceToBeat: post.ChanceOfGain, ExpectedLoss: post.ExpectedLoss, Lift: signed(post.Mean), LiftCI: f.signed(post.Interval), Prior: used}
}

// unitsInAYear is 0 for a metric that has no yearly value.
func (e Evidence) unitsInAYear(f *Finding, r *report.Report) float64 {
	at := slices.IndexFunc(e.Metrics, func(m plan.Metric) bool { return m.Name == f.Name })
	if at < 0 {
		return 0
	}
	var counted, held, entered int
	for _, v := range r.Variants {
		counted, held, entered = counted+f.Values[v.Key].Units, held+v.Units, entered+v.Units+v.LeftOut
	}
	if e.Design.Traits().HasClusters { // its values count clusters
		counted = held
	}
	counted = cmp.Or(f.ExposedUnits, counted)
	// Units that a change of weights left out were eligible too.
	return float64(counted) * float64(entered) / float64(held) * e.Metrics[at].ToFullYear
}
