package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// drawMixedLife draws a hazard, then a life that it fits, and then up to two more that fit that life.
func drawMixedLife(seed uint64) life {
	random := rand.New(rand.NewPCG(seed, 7))
	first := pick(random, lifeHazards...)
	l := drawPlainLife(random)
	for !first.fits(l) {
		l = drawPlainLife(random)
	}
	l = l.withDrawnEffect(random)

	// A hazard that fits every life is only ever drawn first, or it would crowd out the rest.
	others := slices.DeleteFunc(slices.Clone(lifeHazards), func(h *lifeHazard) bool {
		fitsEveryLife := h.primaries == nil && h.guardrails == nil
		return h == first || fitsEveryLife || !h.fits(l)
	})
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	others = others[:min(len(others), random.IntN(3))]
	for _, h := range lifeHazards {
		if h == first || slices.Contains(others, h) {
			l = l.with(h, pick(random, h.favours...))
		}
	}
	return l
}

func drawPlainLife(random *rand.Rand) life {
	l := plainLife(pick(random, primaries...), usualUnits).lasting(pick(random, 14, 21, 28))
	return l.withDrawnGuardrail(random)
}

// withDrawnGuardrail gives three lives of four a guardrail that is not harmed.
// A life with a design gets none, since margins are sized for a split by unit.
func (l life) withDrawnGuardrail(random *rand.Rand) life {
	if measures[l.primary].design != nil || random.IntN(4) == 0 {
		return l
	}
	return l.guardedBy(pick(random, guardrails...), 0)
}

// withDrawnEffect gives a third of lives a gain, a third harm, and a third no effect.
// Half of the harm is to a guardrail, if there is one, beside a gain that would otherwise ship.
func (l life) withDrawnEffect(random *rand.Rand) life {
	const clear = 4.5 // standard errors
	switch random.IntN(3) {
	case 0:
		return l.withGainOf(clear)
	case 1:
		if l.guardrail != "" && random.IntN(2) == 0 {
			return l.withGainOf(clear).guardedBy(l.guardrail, pick(random, 1.25, 2))
		}
		return l.withGainOf(-pick(random, 1, 2.5, clear))
	}
	return l
}

func mixedLives(runs int) (results []result) {
	const all, lived, wrong, deserving, deservedlyShipped = "all", "lived", "wrong", "deserving", "shipped"
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		l := drawMixedLife(seed)
		if !isAskedFor(seed, fmt.Sprint(l.hazards)) {
			return
		}
		f := l.meetFate(seed)
		if f.contradicted() {
			f.describeFailure("mixed")
		}
		rows := []string{all, "truly " + f.truth().kind(), fmt.Sprint("hazards: ", len(l.hazards))}
		for _, h := range l.hazards {
			rows = append(rows, h.name)
		}
		for _, row := range rows {
			hit(row+lived, true)
			hit(row+wrong, f.contradicted())
			hit(row+deserving, f.truth().deservesToShip())
			hit(row+deservedlyShipped, f.truth().deservesToShip() && f.ships())
		}
	})

	rows := []string{all}
	for _, t := range []truth{{gain: 1}, {}, {gain: -1}, {guardrailBroken: true}} {
		rows = append(rows, "truly "+t.kind())
	}
	rows = append(rows, "hazards: 1", "hazards: 2", "hazards: 3")
	for _, h := range lifeHazards {
		rows = append(rows, h.name)
	}
	for _, row := range rows {
		r := result{
			name: row, runs: int(math.Round(shares[row+lived] * float64(runs))), promised: math.NaN(),
			measured: shares[row+wrong] / shares[row+lived],
			beside:   shares[row+deservedlyShipped] / shares[row+deserving],
		}
		if row == all {
			r.bound = upper
			r.promised = 0.05
		}
		if r.runs > 0 {
			results = append(results, r)
		}
	}
	return results
}
