package main

import (
	"fmt"
	"math"
)

// alone is the scenario of a life with one hazard, named after that hazard and any detail.
func alone(l life, hazard *lifeHazard, favoured int, detail string) scenario {
	l = l.with(hazard, favoured)
	name := l.hazards[0].String()
	if detail != "" {
		name += ", " + detail
	}
	return scenario{
		name: name, live: l.meetFate, measured: fate.contradicted, beside: fate.isRight, bound: upper, promised: 0.1,
	}
}

// comingOnce has nobody return.
func (l life) comingOnce() life {
	l.returns = 0
	return l
}

// hazardRows has each hazard in a life where it does the most to mislead.
func hazardRows() []scenario {
	buying := plainLife(didBuy, 10_000).comingOnce()
	// These are 25% more orders, less the refunds.
	refunded := plainLife(revenue, 24_000).comingOnce().withGain(1.25*(1-manyRefunds)/(1-usualRefunds) - 1)
	betterModel := plainLife(auc, 12_000).withGain(0.07)
	betterModel.controlAUC = 0.75
	worseModel := plainLife(auc, 12_000).withGain(-0.07)
	worseModel.controlAUC = 0.82
	regulars := plainLife(revenue, 4000)
	regulars.buyers = 0.6
	busy := func(primary string) life { return plainLife(primary, 42_000).comingOnce().withGain(-0.03) }
	barelyHarmed := plainLife(revenue, 12_000).withGain(-0.05)
	// unsafe has a plain gain, so that only its guardrail can stop it.
	unsafe := func(guardrail string, harmInMargins float64) life {
		return plainLife(didBuy, 6000).withGainOf(10).guardedBy(guardrail, harmInMargins)
	}
	return []scenario{
		alone(buying, sooner, treatment, ""),
		alone(buying, sooner, control, ""),
		alone(buying, skippedTrial, treatment, ""),
		alone(buying, skippedTrial, control, "").asLimit(),
		alone(refunded, laterRefunds, treatment, "").costing(2),
		alone(regulars, fadingNovelty, treatment, ""),
		alone(regulars, slowNovelty, treatment, "").asLimit(),
		alone(busy(didBuy), weekendRamp, treatment, "no window").costing(2),
		alone(busy(boughtInWeek), weekendRamp, treatment, "a window").costing(2),
		alone(unsafe(minutes, 1.25), absoluteMargin, treatment, ""),

		alone(betterModel, blockedCensored, control, "AUC 0.82 against 0.75").costing(2),
		alone(worseModel, blockedCensored, treatment, "AUC 0.75 against 0.82").costing(2),
		alone(betterModel, blockedUnmarked, control, "AUC 0.82 against 0.75").costing(2),
		alone(worseModel, blockedUnmarked, treatment, "AUC 0.75 against 0.82").costing(2),
		alone(plainLife(auc, usualUnits).withGain(-0.01), hardUnlogged, treatment, ""),
		alone(unsafe(p95Latency, 2), hangsUnlogged, treatment, ""),
		alone(unsafe(p95Latency, 2), hangsUnnamed, treatment, "").asLimit(),

		alone(unsafe(crashed, 2), misspeltGuardrail, treatment, ""),
		alone(unsafe(crashed, 2), mistypedFilter, treatment, ""),
		alone(unsafe(crashed, 2), deadFeed, treatment, ""),
		alone(plainLife(accuracy, 6000).withGain(-0.02), labelsStop, treatment, ""),

		alone(plainLife(rating, 10_000).withGain(-0.03), happyRaters, treatment, ""),
		alone(plainLife(checkout, 6000).withGain(-0.02), deadCarts, treatment, ""),
		alone(plainLife(revenue, 20_000).comingOnce().withGain(-0.1), cappedHarm, treatment, "").costing(2),
		alone(barelyHarmed, cappedHarm, treatment, "barely detectable").asLimit(),
		alone(plainLife(accuracy, usualUnits).withGain(-0.02), slowLabels, treatment, ""),
		alone(plainLife(didBuy, 10_000).withGain(-0.05), earlyEdit, treatment, ""),
		alone(plainLife(didBuy, 10_000).withGain(-0.1), lateEdit, treatment, "").atMost(0.5),
		alone(plainLife(revenue, 6000).withGain(-0.05), firesTwice, treatment, ""),
		alone(plainLife(ndcg, 6000), secondClick, control, ""),

		alone(plainLife(revenue, 10_000).withGain(-0.05), secondDevice, treatment, ""),
		alone(plainLife(revenue, 10_000), lateEvents, control, ""),
		alone(plainLife(helpful, usualUnits).withGain(-0.005), judgeDrifts, treatment, ""),

		alone(plainLife(wait, 6000).lasting(14).withGain(1-31.0/25), carryOver, treatment, "waits of 31 against 25"),
		alone(plainLife(fares, 6000), smallNewcomers, control, ""),
		alone(plainLife(fares, 6000).withGain(-0.05), giantCity, treatment, ""),
		alone(plainLife(revenue, 10_000).withGain(-0.27), hugePurchase, treatment, ""),
	}
}

// graveRows end before the first window closes. From then on, a purchase that comes too late for it is truly lost.
func graveRows() (rows []scenario) {
	firstWeek := func(units int) life {
		l := plainLife(boughtInWeek, 4*units).comingOnce()
		l.lastDayRead = 7
		return l
	}
	// The control has 2,000 buyers in that week.
	for _, by := range []int{1, 2, 7} {
		l := firstWeek(13_333).with(noBuyers, control)
		l.lastDayRead = by
		rows = append(rows, scenario{
			name: fmt.Sprintf("%s: an alarm or a rollback by day %d", noBuyers.name, by), live: l.meetFate,
			measured: func(f fate) bool { return f.hadAlarm() || f.rollsBack() }, beside: fate.hadAlarm,
			bound: lower, promised: 0.9,
		})
	}
	rows = append(rows, scenario{
		name: noBuyers.name + ": a rollback by day 7", live: firstWeek(13_333).with(noBuyers, control).meetFate,
		measured: fate.rollsBack, beside: fate.hadAlarm, bound: lower, promised: 0.9,
	})
	for _, units := range []int{2500, 100_000} {
		rows = append(rows, scenario{
			name:     fmt.Sprintf("purchases take 5 days against 2, %d units in a week: a rollback by day 7", units),
			live:     firstWeek(units).with(sooner, control).meetFate,
			measured: fate.rollsBack, beside: fate.hadAlarm, bound: upper, promised: 0.1, cost: units / 25_000,
		})
	}
	return append(rows, scenario{
		name: "A/A, 2500 units in a week: a rollback by day 7", live: firstWeek(2500).meetFate,
		measured: fate.rollsBack, beside: fate.hadAlarm, bound: upper, promised: 0.01,
	})
}

// firstTwoDays ends a person's gain after those. Nothing is lost later, so the gain is a true one.
var firstTwoDays = &lifeHazard{
	name: "a gain on a unit's first two days only",
	behave: func(v *visit, _ laidHazard) {
		if v.age() >= 2 {
			v.gain = 0
		}
	},
}

// settlingRows show what waiting for a primary to settle costs.
func settlingRows() (rows []scenario) {
	const units = 10_000
	shipping := func(name string, l life) scenario {
		return scenario{
			name: name + ": it ships", live: l.meetFate, measured: fate.ships, beside: fate.endsHeld,
			promised: math.NaN(),
		}
	}
	for _, primary := range []string{didBuy, revenue} {
		rows = append(rows, scenario{
			name: "A/A on " + primary + ": a verdict", live: plainLife(primary, units).meetFate,
			measured: fate.contradicted, beside: fate.endsHeld, bound: upper, promised: 0.05,
		})
	}
	return append(rows,
		shipping("a gain of 2.9 standard errors in bought", plainLife(didBuy, units).withGainOf(2.9)),
		shipping("a gain of 2.9 standard errors in revenue", plainLife(revenue, units).withGainOf(2.9)),
		shipping("a gain of 3.8 standard errors in revenue", plainLife(revenue, units).withGainOf(3.8)),
		shipping(firstTwoDays.name, plainLife(revenue, units).withGain(0.33).with(firstTwoDays, treatment)),
	)
}
