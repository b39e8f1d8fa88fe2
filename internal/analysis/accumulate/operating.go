package accumulate

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// A constraint is the share that is flagged of the positives, the negatives, or both. It has what each label counts.
var (
	byFPR    = byLabel{negative: 1}
	byRecall = byLabel{positive: 1}
	byBudget = byLabel{1, 1}
)

func (c byLabel) dot(other byLabel) float64 {
	return c.positive*other.positive + c.negative*other.negative
}

func (c byLabel) ofRows() Values {
	return Of(Truth).Map(func(label float64) float64 { return label*c.positive + (1-label)*c.negative })
}

// cut flags the scores from high up, and a part of each row from low up to there.
type cut struct {
	low, high, part float64
	// flagged is the weight of all that. tied is the share of the constraint's rows that lie from low to high.
	flagged byLabel
	tied    float64
}

func (c cut) flags() Values {
	return Of(Answer).Map(func(score float64) float64 {
		return Indicator(score >= c.high) + c.part*Indicator(score >= c.low && score < c.high)
	})
}

// rounding keeps a constraint that is met exactly from reaching into the next level.
const rounding = 1e-12

// cutAt flags from the highest score down, until a share of the constraint's rows is.
func (w *Sweep) cutAt(constraint byLabel, share float64) (c cut) {
	all, above := w.all.dot(constraint), math.Inf(1)
	for at := range w.falling() {
		if within, over := at.within.dot(constraint), at.flagged.dot(constraint)-share*all; over >= -rounding*share*all {
			left := max(0, over/within)
			return cut{w.score(at), above, 1 - left, at.flagged.minus(byLabel{left * at.within.positive, left * at.within.negative}), within / all}
		}
		above = w.score(at)
	}
	return c
}

// measure is a metric of the rows that are flagged, each wholly or in part.
type measure func(m *Binary, flags Values) Fit

func times(x, y float64) float64 { return x * y }

// rateOf counts as its events the rows above, and the other rows below.
func (m *Binary) rateOf(above, below Values, whyEmpty string) Fit {
	rows := func(x Values) float64 {
		return sumOver(m.table, x.Map(func(x float64) float64 { return Indicator(x > 0) }))
	}
	hits, all := rows(above), rows(below)
	return Ratio(m.table, above, below, whyEmpty).WithEvents(inference.HitsAndMisses(hits, all-hits, all)...)
}

func recallOf(m *Binary, flags Values) Fit {
	return m.rateOf(flags.With(Of(Truth), times), Of(Truth), noPositives)
}

func precisionOf(m *Binary, flags Values) Fit {
	return m.rateOf(flags.With(Of(Truth), times), flags, nothingFlagged)
}

// valueRecallOf leaves out the positives that have no amount.
func valueRecallOf(m *Binary, flags Values) Fit {
	// Lognormal amounts need about so many for the interval to hold.
	const enoughUnits = 300
	amounts := Of(Truth).With(Of(Amount), func(label, amount float64) float64 { return [2]float64{0, amount}[bit(label > 0)] })
	f := m.rateOf(flags.With(amounts, times), amounts, "no positive has an amount")
	if units := f.Estimate().EffectiveUnits(); units < enoughUnits && f.terms != nil {
		f.remarks.Caution = fmt.Sprintf("rests on as few as %.0f units, going by their amounts; under %d its interval may be too narrow", units, enoughUnits)
	}
	lacking := sumOver(m.table, amounts.Map(func(x float64) float64 { return Indicator(math.IsNaN(x)) }))
	return f.without(lacking, m.confusion().rows.dot(&positives), "positives that have no amount")
}

// effectiveRows is (Σw)²/Σw² over a constraint's rows.
func (m *Binary) effectiveRows(constraint byLabel) float64 {
	weights, all := constraint.ofRows().With((*Block).Weights, times), m.sweep().all.dot(constraint)
	return all * all / sumOver(m.table, weights.With(weights, times))
}

// fixing returns a measure at the threshold that meets a constraint. That threshold is itself an estimate, so
// what a row does to the constraint, times the measure's slope along the curve, comes off its influence.
func fixing(constraint byLabel, of measure) func(*Binary, float64) Fit {
	return func(m *Binary, share float64) Fit {
		w := m.sweep()
		if why := w.lacksALabel(); why != "" {
			return undefined(m.table.Units(), why)
		}
		thin := min(share, 1-share)
		rows := thin * m.effectiveRows(constraint)
		step, c := thin*min(0.5, math.Pow(rows, -0.2)), w.cutAt(constraint, share)
		f := of(m, c.flags())
		if f.terms == nil {
			return f
		}
		slope := (of(m, w.cutAt(constraint, share+step).flags()).Value - of(m, w.cutAt(constraint, share-step).flags()).Value) / (2 * step)
		f = f.less(Ratio(m.table, c.flags().With(constraint.ofRows(), times), constraint.ofRows(), NoRows), slope)
		f.events = append(f.events, inference.EventKind{Count: rows * (1 + rounding)})
		rates := c.flagged.rates(w.all)
		f.remarks.Point = &inference.OperatingPoint{Threshold: c.low, FPR: rates.FPR, Recall: rates.Recall, Precision: rates.Precision, Flagged: c.flagged.total() / w.all.total()}
		if c.tied > step && c.part < 1 && c.tied*m.effectiveRows(constraint) >= 2 {
			f.remarks.Caution = "is read between two thresholds, since many rows tie at the lower one; no threshold gives it, and its interval may be off"
		}
		return f
	}
}

// partialAUC is the mean recall over the false positive rates from 0 to a limit.
func (m *Binary) partialAUC(limit float64) Fit {
	w := m.sweep()
	if why := w.lacksALabel(); why != "" {
		return undefined(m.table.Units(), why)
	}
	p, n, credit := w.all.positive, w.all.negative, credits{bySlot: make([]float64, w.slots)}
	// reached is the weight of the positives that lie within the limit, of the levels so far.
	var area, reached, byNegatives float64
	for at := range w.falling() {
		low, high := (at.flagged.negative-at.within.negative)/n, at.flagged.negative/n
		inside := Indicator(low < limit)
		if at.within.negative > 0 {
			inside = min(max((limit-low)/(high-low), 0), 1)
		}
		gain, shift := inside*(limit-(low+min(high, limit))/2)/limit, (reached+at.within.positive*inside*(1-inside/2))/(p*limit)
		credit.add(w.levels, at, gain/p, shift/n)
		area, reached, byNegatives = area+at.within.positive*gain/p, reached+at.within.positive*inside, byNegatives+at.within.negative*shift/n
	}
	f, positives := w.fit(area, influence{credit.totals(), byLabel{-area / p, -byNegatives / n}}), m.confusion().rows.dot(&positives)
	f.events = append(f.events, inference.EventKind{Count: limit * m.effectiveRows(byFPR) * (1 + rounding)}, inference.EventKind{Count: reached / p * positives, Among: positives})
	return f
}
