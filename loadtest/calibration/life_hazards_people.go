package main

import (
	"math"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// happyRaters has half as many more ratings of four or five stars in the favoured arm.
var happyRaters = &lifeHazard{
	name: "happy users rate more often", primaries: []string{rating}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		v.drop(ratingStream, func(r scan.Row) bool {
			isEager := h.flatters(v) && r.Value >= 4
			return !isEager && v.happens(1.0/3)
		})
	},
}

// deadCarts takes away carts from which nothing would have been bought. The truth is how many people buy.
// Few people fill a cart and most of those buy, so the funnel's rate moves more plainly than its first step.
var deadCarts = &lifeHazard{
	name: "dead carts are put off", primaries: []string{checkout}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) {
		l.cartFillers = 0.15
		l.buyers = 0.12
	},
	rewrite: func(v *visit, h laidHazard) {
		if buys := v.find(purchaseStream, 0) != nil; !buys && h.flatters(v) && h.trait(v) < 0.5 {
			v.drop(cartStream, func(scan.Row) bool { return true })
		}
	},
}

// cappedHarm has a tenth of buyers bring half of the revenue. The favoured arm loses from them what the rest add.
var cappedHarm = &lifeHazard{
	name: "a cap hides harm to the heaviest buyers", primaries: []string{revenue}, favours: eitherArm,
	define: func(d *experiments.Definition, l life) { metricOf(d, l.primary).Cap = new(0.8) },
	rewrite: func(v *visit, h laidHazard) {
		shift := 0.0
		if h.flatters(v) {
			shift = 0.5
		}
		factor := 1 + shift
		if isHeavy := h.trait(v) < 0.1; isHeavy {
			factor = 9 * (1 - shift)
		}
		v.each(purchaseStream, func(r *scan.Row) { r.Value *= factor })
	},
}

// clicksAgain is the share of searches with a click that get a second one, on the last item.
const clicksAgain = 0.8

// secondClick gives those to the arm that is not favoured, which lowers its NDCG. The truth is the DCG.
var secondClick = &lifeHazard{
	name: "a ranker wins a second click", primaries: []string{ndcg}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		v.each(clickStream, func(first *scan.Row) {
			if !h.flatters(v) && v.happens(clicksAgain) {
				second := *first
				second.Item = uint64(len(rankedItems))
				second.Time += int64(time.Minute)
				v.log(second)
			}
		})
	},
	trueGain: func(gain float64, _ life, h laidHazard, _ int) float64 {
		discount := func(rank int) float64 { return 1 / math.Log2(float64(1+rank)) }
		first := 1 - clicksOnSecond + clicksOnSecond*discount(2)
		return h.spoiling(gain, 1+clicksAgain*discount(len(rankedItems))/first)
	},
}

// carryOver has the favoured arm speed most deliveries up at the cost of a few. No wait names its request, so the slow
// ones count in a later block.
var carryOver = &lifeHazard{
	name: "slow deliveries land in the next block", primaries: []string{wait}, favours: eitherArm,
	behave: func(v *visit, h laidHazard) {
		if h.flatters(v) {
			v.lift *= pick(v.random, 0.5, 0.5, 0.5, 2.5)
		}
	},
	rewrite: func(v *visit, _ laidHazard) {
		v.each(waitStream, func(r *scan.Row) { r.Request = 0 })
		v.drop(scan.Predictions, func(scan.Row) bool { return true })
	},
}

// These are a share of all people, and their fares as a share of another person's.
const newcomerShare, newcomerFares = 0.3, 0.2

// smallNewcomers come only to the cities of the arm that is not favoured, and have no history. The truth is the total.
var smallNewcomers = &lifeHazard{
	name: "small newcomers come to one arm's cities", primaries: []string{fares}, favours: eitherArm,
	behave: func(v *visit, h laidHazard) {
		if h.trait(v) < newcomerShare {
			v.staysAway = h.flatters(v) || v.day < 0
			v.lift *= newcomerFares
		}
	},
	rewrite: func(v *visit, h laidHazard) {
		if h.trait(v) < newcomerShare {
			v.drop(purchaseStream, func(r scan.Row) bool { return r.Time < start.UnixNano() })
		}
	},
	trueGain: func(gain float64, _ life, h laidHazard, _ int) float64 {
		return h.spoiling(gain, 1+newcomerFares*newcomerShare/(1-newcomerShare))
	},
}

// giantCity would lose what all the others gain. Half of the time it is in the control, where that does not show.
var giantCity = &lifeHazard{
	name: "one giant city differs", primaries: []string{fares}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) { l.giantShare = 0.3 },
	behave: func(v *visit, h laidHazard) {
		const othersGain = 0.4
		if share := v.life.giantShare; v.person.place.isGiant {
			h.tilt(v, -othersGain*(1-share)/share)
		} else {
			h.tilt(v, othersGain)
		}
	},
}
