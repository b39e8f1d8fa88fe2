package accumulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A metric with no usable derivative takes a bootstrap over groups of units. Groups and thresholds bound its cost.
const (
	replicates    = 200
	maxGroups     = 500
	maxThresholds = 512
)

// bootstrap is a metric's value in each resample of so many groups.
type bootstrap struct {
	values [replicates]float64
	groups int
}

// drawGroups returns how often each group is drawn, by group and then by
// replicate. The draws are seeded, so two models on the same units can be paired.
func drawGroups(groups int) [][replicates]float64 {
	draws, random := make([][replicates]float64, groups), rand.New(rand.NewPCG(1, 1))
	for replicate := range replicates {
		for range draws {
			draws[random.IntN(groups)][replicate]++
		}
	}
	return draws
}

// interpolatedAP returns two summaries of the precision envelope, which at each recall is the
// best precision at that recall or more: its mean at recalls 0, 0.1, ... 1, and the area under it.
func (w *Sweep) interpolatedAP() (elevenPoint, area Fit) {
	if w.all.positive == 0 {
		return undefined(w.table.Units(), noPositives), undefined(w.table.Units(), noPositives)
	}
	var (
		curve      []byLabel
		thresholds Edges
		next       float64
	)
	for at := range w.falling() {
		if at.within.positive == 0 {
			continue
		}
		// A point with less recall and no more precision lies under the envelope.
		for len(curve) > 0 && curve[len(curve)-1].positive*at.flagged.negative <= at.flagged.positive*curve[len(curve)-1].negative {
			curve = curve[:len(curve)-1]
		}
		if curve = append(curve, at.flagged); at.flagged.positive >= next {
			thresholds, next = append(thresholds, w.score(at)), min(at.flagged.positive+w.all.positive/maxThresholds, w.all.positive)
		}
	}
	elevenValue, areaValue := envelope(curve)
	slices.Reverse(thresholds)
	curves, groups := w.resampledCurves(thresholds)
	elevenPoint, area = w.fit(elevenValue, nil), w.fit(areaValue, nil)
	elevenPoint.bootstrap, area.bootstrap = &bootstrap{groups: groups}, &bootstrap{groups: groups}
	for r := range replicates {
		curve = curve[:0]
		for i := range curves {
			curve = append(curve, byLabel{curves[i].positive[r], curves[i].negative[r]})
		}
		elevenPoint.bootstrap.values[r], area.bootstrap.values[r] = envelope(curve)
	}
	return elevenPoint, area
}

// envelope takes what is flagged at each of some falling thresholds, the last of which flags every positive.
func envelope(curve []byLabel) (elevenPoint, area float64) {
	positives := curve[len(curve)-1].positive
	if positives == 0 {
		return math.NaN(), math.NaN()
	}
	best, tenth := 0.0, 10.0
	for i, at := range slices.Backward(curve) {
		if at.positive == 0 {
			break
		}
		best = max(best, at.precision())
		before := 0.0
		if i > 0 {
			before = curve[i-1].positive
		}
		area += best * (at.positive - before)
		for ; tenth >= 0 && (10*before < tenth*positives || before == 0); tenth-- {
			elevenPoint += best
		}
	}
	return elevenPoint / 11, area / positives
}

// resampled is the weight that a threshold flags, in every replicate.
type resampled struct{ positive, negative [replicates]float64 }

// resampledCurves adds up rows by group between thresholds, so its cost beyond one pass does not grow with the rows.
func (w *Sweep) resampledCurves(thresholds Edges) (curves []resampled, groups int) {
	// A group's place 0 is below every threshold. A group with no unit has no places.
	type byGroup [maxGroups][]byLabel
	totals := Reduce(w.table, func(totals *byGroup, b *Block) {
		scores, labels, weights := b.Column(Answer), b.Column(Truth), b.weights()
		for unit, rows := range b.units() {
			places := &totals[b.id(unit)%maxGroups]
			*places = padded(*places, len(thresholds)+1)
			for row := rows.from; row < rows.to; row++ {
				place := &(*places)[thresholds.Bin(scores[row])+1]
				*place = place.plus(byLabel{weights[row] * labels[row], weights[row] * (1 - labels[row])})
			}
		}
	}, func(into, from *byGroup) {
		for group, places := range from {
			into[group] = padded(into[group], len(places))
			for i, place := range places {
				into[group][i] = into[group][i].plus(place)
			}
		}
	})
	filled := slices.DeleteFunc(totals[:], func(places []byLabel) bool { return places == nil })
	draws, flagged := drawGroups(len(filled)), resampled{}
	for place := len(thresholds); place > 0; place-- {
		for group, places := range filled {
			addScaled(&flagged.positive, places[place].positive, &draws[group])
			addScaled(&flagged.negative, places[place].negative, &draws[group])
		}
		curves = append(curves, flagged)
	}
	return curves, len(filled)
}

func addScaled(sums *[replicates]float64, weight float64, draws *[replicates]float64) {
	if weight != 0 {
		floats.AddScaled(sums[:], weight, draws[:])
	}
}
