package main

import (
	"math"
	"math/rand/v2"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// These gains, in standard errors, are found four times in five: with a final look, and by the sequence alone.
const gainForLook, gainForSequence = 2.9, 4.9

// loginAtCheckout links every buyer's ids as they pay. An arm with more buyers has more links, and nothing is unseen.
var loginAtCheckout = &lifeHazard{
	name: "a login at the checkout",
	rewrite: func(v *visit, _ laidHazard) {
		if purchase := v.find(purchaseStream, 0); purchase != nil {
			v.link(purchase.Time)
		}
		v.each(purchaseStream, func(r *scan.Row) { r.Extra = v.person.linkedExtra })
	},
}

func cleanFile(name string, f file) scenario {
	return cleanRow("a file, "+name, fateOfFile(f))
}

func cleanRow(name string, live func(seed uint64) fate) scenario {
	return scenario{name: name, live: live, measured: fate.endsHeld, beside: fate.ships, bound: upper, promised: 0.03}
}

// cleanLives has a life drawn for each seed.
func cleanLives(name string, draw func(*rand.Rand) life) scenario {
	return cleanRow(name, func(seed uint64) fate { return draw(rand.New(rand.NewPCG(seed, 8))).meetFate(seed) })
}

// cleanLife has one of the commonest primaries, or of those given, and usually a guardrail.
func cleanLife(random *rand.Rand, units int, errors float64, primaries ...string) life {
	if len(primaries) == 0 {
		primaries = []string{didBuy, boughtInWeek, revenue, auc}
	}
	l := plainLife(pick(random, primaries...), units).lasting(pick(random, 14, 21, 28))
	return l.withGainOf(errors).withDrawnGuardrail(random)
}

func cleanRows() (rows []scenario) {
	for _, primary := range primaries {
		rows = append(rows, cleanLives("primary "+primary, func(random *rand.Rand) life {
			return cleanLife(random, usualUnits, gainForLook, primary)
		}))
	}
	skewed := perUnit(experiments.Sum, 4000, 0.5, func(random *rand.Rand, arm float64) float64 {
		return chance(random, 0.3*(1+0.21*arm)) * math.Exp(0.7*random.NormFloat64())
	})
	noRepeats := func(*rand.Rand, int, float64, float64) int { return 0 }
	return append(rows,
		cleanLives("small, 336 units", func(random *rand.Rand) life {
			l := cleanLife(random, 336, gainForLook)
			l.guardrail = "" // most would stay under the floor
			return l
		}),
		cleanLives("very large, 100,000 units", func(random *rand.Rand) life {
			return cleanLife(random, 100_000, gainForLook)
		}).costing(10),
		cleanLives("a ramp within a week", func(random *rand.Rand) life {
			l := cleanLife(random, usualUnits, 1.07*gainForLook)
			l.happens = []string{rampUp}
			return l
		}),
		cleanLives("a ramp of 1%, 5% and 25%, a quarter of the days each", slowRamp),
		cleanLives("a ramp from 99/1 to 50/50 on day 5", func(random *rand.Rand) life {
			return cleanLife(random, usualUnits, 1.2*gainForLook).withCautiousStart()
		}),
		cleanLives("an import of 7 to 28 days, all of its max_days", func(random *rand.Rand) life {
			return importOf(random, 28, gainForLook)
		}),
		cleanLives("an import of 7 to 27 days, with max_days of 28", func(random *rand.Rand) life {
			l := importOf(random, 27, gainForSequence)
			l.maxDays = 28
			return l
		}),
		cleanLives(loginAtCheckout.name, func(random *rand.Rand) life {
			return cleanLife(random, usualUnits, gainForLook, didBuy, revenue).with(loginAtCheckout, treatment)
		}),
		cleanLives("a cap", func(random *rand.Rand) life {
			return cleanLife(random, usualUnits, 0.95*gainForLook, revenue).with(plainCap, treatment)
		}),
		cleanFile("a rate", rate(4000, 0.5, 0.3, 0.3415)),
		cleanFile("revenue", skewed),
		cleanFile("AUC", asking(0.826, noRepeats)),
	)
}

// plainCap hides nothing, since the gain is the same for all.
var plainCap = &lifeHazard{
	name:   "a cap",
	define: func(d *experiments.Definition, l life) { metricOf(d, l.primary).Cap = new(0.99) },
}

// slowRamp reaches full traffic only for its last quarter, and so enrols about a third of those who come.
func slowRamp(random *rand.Rand) life {
	l := cleanLife(random, usualUnits, gainForLook)
	l.unitsADay = l.unitsADay * 5 / 2
	l.traffic = 0.01
	for step, traffic := range []float64{0.05, 0.25, 1} {
		raise := setTraffic(func(float64) float64 { return traffic })
		l.plans = append(l.plans, change{day: (step + 1) * l.days / 4, step: raise})
	}
	return l
}

func importOf(random *rand.Rand, mostDays int, errors float64) life {
	l := cleanLife(random, usualUnits, errors).lasting(7 + random.IntN(mostDays-6))
	l.imported = true
	return l
}
