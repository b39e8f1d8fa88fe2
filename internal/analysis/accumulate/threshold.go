package accumulate

import "math"

// Advice is a threshold and what it scores.
type Advice struct {
	// Threshold is NaN if none meets the goal.
	Threshold float64
	// Fitted is measured on the rows that chose the threshold, which flatters it.
	// CrossValidated pools the folds, each judged by the threshold that the others chose.
	Fitted, CrossValidated Rates
}

// Rates are NaN where they are undefined.
type Rates struct{ Precision, Recall, F1, FPR float64 }

// BestF1 advises the highest threshold with the best F1.
func (w *Sweep) BestF1() Advice {
	return w.advise(func(flagged, all byLabel) float64 { return flagged.positive / (flagged.total() + all.positive) })
}

// BestRecall advises the highest threshold with the most recall at a false positive rate of at most maxFPR.
func (w *Sweep) BestRecall(maxFPR float64) Advice {
	return w.advise(func(flagged, all byLabel) float64 {
		return flagged.positive * Indicator(flagged.negative <= maxFPR*all.negative*(1+1e-12))
	})
}

func (c byLabel) rates(all byLabel) Rates {
	return Rates{c.precision(), c.positive / all.positive, 2 * c.positive / (c.total() + all.positive), c.negative / all.negative}
}

// advise finds the best threshold for all rows, and for all but each fold, in one sweep.
func (w *Sweep) advise(merit func(flagged, all byLabel) float64) Advice {
	// The last fold is empty, so what trains for it is all the rows.
	var sizes, running, chosen [folds + 1]byLabel
	var best [folds + 1]float64
	count := func(into *[folds + 1]byLabel, entries span) {
		for i := entries.from; i < entries.to; i++ {
			fold := &into[w.entries[i].fold]
			*fold = fold.plus(w.labelled(i))
		}
	}
	count(&sizes, span{0, len(w.entries)})
	advice := Advice{Threshold: math.NaN()}
	var fitted, heldOut byLabel
	for at := range w.falling() {
		if count(&running, at.span); at.within.positive == 0 {
			continue
		}
		for fold := range running {
			if m := merit(at.flagged.minus(running[fold]), w.all.minus(sizes[fold])); m > best[fold] {
				best[fold], chosen[fold] = m, running[fold]
				if fold == folds {
					advice.Threshold, fitted = w.score(at), at.flagged
				}
			}
		}
	}
	for _, c := range chosen {
		heldOut = heldOut.plus(c)
	}
	advice.Fitted, advice.CrossValidated = fitted.rates(w.all), heldOut.rates(w.all)
	return advice
}
