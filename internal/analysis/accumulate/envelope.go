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
	elevenPoint, area = w.fit(elevenValue, influence{}), w.fit(areaValue, influence{})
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

// byGroup holds the weight that lies from each threshold up to the next. Place 0 is below them all.
type byGroup [][maxGroups]byLabel

// resampledCurves costs little beyond one pass, however many the rows.
func (w *Sweep) resampledCurves(thresholds Edges) (curves []resampled, groups int) {
	totals := w.groupEntries
	if w.binned {
		totals = w.groupRows
	}
	places := totals(thresholds)
	var filled []int
	for group := range maxGroups {
		for place := range places {
			if places[place][group].total() > 0 {
				filled = append(filled, group)
				break
			}
		}
	}
	draws, flagged := drawGroups(len(filled)), resampled{}
	for place := len(thresholds); place > 0; place-- {
		for i, group := range filled {
			addScaled(&flagged.positive, places[place][group].positive, &draws[i])
			addScaled(&flagged.negative, places[place][group].negative, &draws[i])
		}
		curves = append(curves, flagged)
	}
	return curves, len(filled)
}

func (w *Sweep) groupEntries(thresholds Edges) byGroup {
	places, place := make(byGroup, len(thresholds)+1), len(thresholds)
	for i, e := range w.entries {
		for place > 0 && e.score < thresholds[place-1] {
			place--
		}
		places[place][e.group] = places[place][e.group].plus(w.labelled(i))
	}
	return places
}

// groupRows goes back to the table, since a bin's entry has rows of many groups.
func (w *Sweep) groupRows(thresholds Edges) byGroup {
	return *Reduce(w.table, func(places *byGroup, b *Block) {
		*places = padded(*places, len(thresholds)+1)
		bins, labels, weights := thresholds.Bins(b, b.Column(Answer)), b.Column(Truth), b.Weights()
		for unit, rows := range b.units() {
			group := b.drawn(unit) % maxGroups
			for row := rows.from; row < rows.to; row++ {
				total := &(*places)[bins[row]][group]
				*total = total.plus(byLabel{weights[row] * labels[row], weights[row] * (1 - labels[row])})
			}
		}
	}, func(into, from *byGroup) {
		for place := range *from {
			for group, total := range &(*from)[place] {
				(*into)[place][group] = (*into)[place][group].plus(total)
			}
		}
	})
}

func addScaled(sums *[replicates]float64, weight float64, draws *[replicates]float64) {
	if weight != 0 {
		floats.AddScaled(sums[:], weight, draws[:])
	}
}
