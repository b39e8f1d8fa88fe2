package power

import (
	"errors"
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Numbers describe a metric that has no data yet. One of Rate, SD and AUC is set.
type Numbers struct {
	Rate            float64
	Mean, SD        float64
	AUC, Prevalence float64
	// PerUnit rows of one unit have this Correlation with each other.
	PerUnit, Correlation float64
	// Clusters is nil unless the units are those.
	Clusters *Clusters
}

// Baseline checks the numbers.
func (n Numbers) Baseline() (Baseline, error) {
	isShare := func(x float64) bool { return x > 0 && x < 1 }
	var b Baseline
	switch {
	case n.Rate != 0:
		if b = (Baseline{Name: "rate", Value: n.Rate, Variance: metrics.RateVariance(n.Rate), Bounded: true}); !isShare(n.Rate) {
			return b, errors.New("--rate must be over 0 and under 1, such as 0.1 for 10%")
		}
	case n.AUC != 0:
		if b = (Baseline{Name: "auc", Value: n.AUC, Variance: metrics.AUCVariance(n.AUC, n.Prevalence), Bounded: true}); !isShare(n.AUC) || !isShare(n.Prevalence) {
			return b, errors.New("--auc and --prevalence, the share of positive labels, must both be over 0 and under 1")
		}
	case n.SD > 0:
		b = Baseline{Name: "mean", Value: n.Mean, Variance: func(float64) float64 { return n.SD * n.SD }}
	default:
		return b, errors.New("give an experiment's KEY, or --rate, or --mean with a positive --sd, or --auc with --prevalence")
	}
	if !(n.PerUnit >= 1 && n.Correlation >= 0 && n.Correlation <= 1) {
		return b, errors.New("--per-unit must be at least 1, and --correlation from 0 to 1")
	}
	perRow, designEffect := b.Variance, 1+(n.PerUnit-1)*n.Correlation
	if b.Clusters = n.Clusters; n.Clusters != nil {
		if n.SD == 0 && n.PerUnit == 1 {
			return b, errors.New("say how clusters differ: with --per-unit and --correlation, or give --mean, and as --sd that of the clusters' own values")
		}
		// Large clusters weigh more, so what their rows share averages out more slowly.
		shared := n.Correlation
		if n.PerUnit == 1 {
			shared = 1
		}
		designEffect += n.PerUnit * shared * n.Clusters.SizeCV * n.Clusters.SizeCV
	}
	b.Variance = func(effect float64) float64 { return perRow(effect) * designEffect / n.PerUnit }
	return b, nil
}

// Observed takes a metric's baseline from a report that covers so many days of it.
func Observed(r *report.Report, m *report.Metric, days float64) (Baseline, error) {
	control, units, squares := m.Values[r.Control], 0.0, 0.0
	leftOut := 0
	for _, variant := range r.Variants {
		v := m.Values[variant.Key]
		if r.Traits().MeasuresPreference && variant.Key == r.Control {
			continue
		}
		if leftOut += variant.LeftOut; !v.SE.Defined() {
			if variant.Added+variant.Dropped != "" {
				continue
			}
			return Baseline{}, fmt.Errorf("%s has too little data to plan from: %s", m.Name, v.Note)
		}
		n := float64(v.Units)
		units, squares = units+n, squares+n*n*float64(v.SE*v.SE)
	}
	variance := squares / units
	var savings []Saving
	switch c, traits := m.Comparisons[r.Treatments()[0]], r.Traits(); {
	case traits.MeasuresPreference: // one sample tells as much as two arms with a quarter of its variance
		variance /= 4
	case traits.SharesUnits: // and so do pairs
		units = float64(control.Units)
		variance = units * float64(c.SE*c.SE) / 4
	case c.Unadjusted != nil && c.Unadjusted.SE > 0:
		savings = []Saving{{Way: Adjustment, Share: math.Pow(float64(c.SE/c.Unadjusted.SE), 2), InUse: true}}
		variance *= savings[0].Share
	case c.Paired != nil && c.Paired.SE > 0 && c.Paired.SE < c.SE:
		savings = []Saving{{Way: ShadowTest, Share: math.Pow(float64(c.Paired.SE/c.SE), 2)}}
	}
	b := Baseline{
		Name: m.Name, Value: float64(control.Value), Variance: constant(variance), LowerIsBetter: m.Better == "lower",
		Savings: savings, IsTriggered: m.Trigger != "",
	}
	if r.Traits().DrawsGroups { // the observed error already has the spread of their sizes
		b.Clusters = new(Clusters)
		b.Clusters.Largest, b.Clusters.LargestShare = largestOf(r)
	}
	if days > 0 && !r.Traits().FixedDraws {
		b.UnitsPerDay = units / days * (1 + float64(leftOut)/float64(r.Units()))
	}
	return b, nil
}
