package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// maxThresholds bounds the thresholds that bootstrap replicates look at. Values use them all.
const maxThresholds = 512

// reach is the true and false positives at or above a threshold.
type reach struct{ tp, fp float64 }

// InterpolatedAP returns two summaries of the precision envelope, which at each
// recall is the best precision at that recall or more: its mean at recalls 0,
// 0.1, ... 1, and the area under it. Their errors come from a bootstrap over units.
func (w *Sweep) InterpolatedAP() (elevenPoint, area Estimate) {
	if w.positives == 0 {
		return undefined(w.units, noPositives), undefined(w.units, noPositives)
	}
	var curve []reach
	for s := range w.steps() {
		if s.positives() > 0 {
			// A point with less recall and no more precision lies under the envelope.
			for len(curve) > 0 && curve[len(curve)-1].tp*s.fp() <= s.tp()*curve[len(curve)-1].fp {
				curve = curve[:len(curve)-1]
			}
			curve = append(curve, reach{s.tp(), s.fp()})
		}
	}
	elevenValue, areaValue := envelope(curve)
	var elevenValues, areaValues [replicates]float64
	resampled := w.resampledCurves()
	for r := range replicates {
		curve = curve[:0]
		for i := range resampled {
			curve = append(curve, reach{resampled[i].tp[r], resampled[i].fp[r]})
		}
		elevenValues[r], areaValues[r] = envelope(curve)
	}
	elevenPoint = Estimate{Units: w.units, Events: w.rarer(), concentration: w.shares().concentration(w.units, nil)}
	area = elevenPoint
	elevenPoint.Value, area.Value = elevenValue, areaValue
	return elevenPoint.withBootstrap(elevenValues), area.withBootstrap(areaValues)
}

func envelope(curve []reach) (elevenPoint, area float64) {
	positives := curve[len(curve)-1].tp
	if positives == 0 {
		return math.NaN(), math.NaN()
	}
	best, tenth := 0.0, 10.0
	for i, at := range slices.Backward(curve) {
		if at.tp == 0 {
			break
		}
		best = max(best, at.tp/(at.tp+at.fp))
		before := 0.0
		if i > 0 {
			before = curve[i-1].tp
		}
		area += best * (at.tp - before)
		for ; tenth >= 0 && (10*before < tenth*positives || before == 0); tenth-- {
			elevenPoint += best
		}
	}
	return elevenPoint / 11, area / positives
}

// reaches is a reach in every replicate.
type reaches struct{ tp, fp [replicates]float64 }

// resampledCurves counts rows by group between thresholds, so its cost beyond one pass does not grow with the rows.
func (w *Sweep) resampledCurves() []reaches {
	weights := bootstrapWeights(w.units)
	pending := make([]reach, len(weights))
	var touched []int32
	var running reaches
	curves, next := make([]reaches, 0, min(w.positives, maxThresholds)+1), 0.0
	for s := range w.steps() {
		for _, row := range w.rowsOf(s) {
			group := row.unit % maxGroups
			if pending[group] == (reach{}) {
				touched = append(touched, group)
			}
			pending[group].tp += indicator(row.label)
			pending[group].fp += indicator(!row.label)
		}
		if s.positives() == 0 || s.tp() < next {
			continue
		}
		for _, group := range touched {
			addScaled(&running.tp, pending[group].tp, &weights[group])
			addScaled(&running.fp, pending[group].fp, &weights[group])
			pending[group] = reach{}
		}
		touched, curves = touched[:0], append(curves, running)
		next = min(s.tp()+float64(w.positives)/maxThresholds, float64(w.positives))
	}
	return curves
}

func addScaled(sums *[replicates]float64, count float64, weights *[replicates]float64) {
	if count != 0 {
		floats.AddScaled(sums[:], count, weights[:])
	}
}
