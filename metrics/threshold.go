package metrics

import "math"

// Advice is a threshold and what it scores.
type Advice struct {
	// Threshold is NaN if none meets the goal.
	Threshold float64
	// Fitted is measured on the rows that chose the threshold, which flatters it.
	// CrossValidated pools five folds of units, each judged by the threshold that the others chose.
	Fitted, CrossValidated Rates
}

// Rates are NaN where they are undefined.
type Rates struct{ Precision, Recall, F1, FPR float64 }

const adviceFolds = 5

// BestF1 advises the highest threshold with the best F1.
func (w *Sweep) BestF1() Advice {
	return w.advise(func(at, all reach) float64 { return at.tp / (at.tp + at.fp + all.tp) })
}

// BestRecall advises the highest threshold with the most recall at a false positive rate of at most maxFPR.
func (w *Sweep) BestRecall(maxFPR float64) Advice {
	return w.advise(func(at, all reach) float64 { return at.tp * indicator(at.fp <= maxFPR*all.fp*(1+1e-12)) })
}

func (r reach) minus(other reach) reach { return reach{r.tp - other.tp, r.fp - other.fp} }

func (r reach) rates(all reach) Rates {
	return Rates{r.tp / (r.tp + r.fp), r.tp / all.tp, 2 * r.tp / (r.tp + r.fp + all.tp), r.fp / all.fp}
}

// advise finds the best threshold for all rows, and for all but each fold, in one sweep.
func (w *Sweep) advise(merit func(at, all reach) float64) Advice {
	// The last fold is empty, so what trains for it is all the rows.
	var sizes, running, chosen [adviceFolds + 1]reach
	var best [adviceFolds + 1]float64
	count := func(into *[adviceFolds + 1]reach, rows []sweepRow) {
		for _, row := range rows {
			fold := &into[adviceFold(row.unit)]
			fold.tp, fold.fp = fold.tp+indicator(row.label), fold.fp+indicator(!row.label)
		}
	}
	count(&sizes, w.rows)
	all, advice := reach{float64(w.positives), float64(w.negatives)}, Advice{Threshold: math.NaN()}
	var fitted, heldOut reach
	for s := range w.steps() {
		if count(&running, w.rowsOf(s)); s.positives() == 0 {
			continue
		}
		for fold := range running {
			if m := merit(reach{s.tp(), s.fp()}.minus(running[fold]), all.minus(sizes[fold])); m > best[fold] {
				best[fold], chosen[fold] = m, running[fold]
				if fold == adviceFolds {
					advice.Threshold, fitted = w.rows[s.from].score, reach{s.tp(), s.fp()}
				}
			}
		}
	}
	for _, c := range chosen {
		heldOut = reach{heldOut.tp + c.tp, heldOut.fp + c.fp}
	}
	advice.Fitted, advice.CrossValidated = fitted.rates(all), heldOut.rates(all)
	return advice
}

// adviceFold scatters units over the folds, so that a pattern in their order does not line up with one.
func adviceFold(unit int32) uint64 { return uint64(uint32(unit)*0x9e3779b9) * adviceFolds >> 32 }
