package accumulate

import (
	"math"
	"slices"
)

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

// Goal scores what a threshold flags of all rows. The highest threshold with the best score is advised.
type Goal func(flagged, all byLabel) float64

// BestF1 is a Goal.
func BestF1(flagged, all byLabel) float64 { return flagged.positive / (flagged.total() + all.positive) }

// BestRecall is the goal of the most recall at a false positive rate of at most maxFPR.
func BestRecall(maxFPR float64) Goal {
	return func(flagged, all byLabel) float64 {
		return flagged.positive * Indicator(flagged.negative <= maxFPR*all.negative*(1+1e-12))
	}
}

func (c byLabel) rates(all byLabel) Rates {
	return Rates{c.precision(), c.positive / all.positive, 2 * c.positive / (c.total() + all.positive), c.negative / all.negative}
}

// byFold has a last fold that is empty, so what trains for it is all the rows.
type byFold [folds + 1]byLabel

// thresholdSearch has, for each fold, the best score on the others, and what of the fold that threshold flags.
type thresholdSearch struct {
	best      [folds + 1]float64
	heldOut   byFold
	threshold float64
	fitted    byLabel
}

// Advise finds the best threshold for each goal, on all rows and on all but each fold, in one sweep.
func (w *Sweep) Advise(goals ...Goal) (advice []Advice) {
	var sizes, flagged byFold
	count := func(into *byFold, entries span) {
		for i := entries.from; i < entries.to; i++ {
			fold := &into[w.entries[i].fold]
			*fold = fold.plus(w.labelled(i))
		}
	}
	count(&sizes, span{0, len(w.entries)})
	searches := slices.Repeat([]thresholdSearch{{threshold: math.NaN()}}, len(goals))
	for at := range w.falling() {
		if count(&flagged, at.span); at.within.positive == 0 {
			continue
		}
		for fold := range flagged {
			others, allOthers := at.flagged.minus(flagged[fold]), w.all.minus(sizes[fold])
			for i, goal := range goals {
				if s, score := &searches[i], goal(others, allOthers); score > s.best[fold] {
					if s.best[fold], s.heldOut[fold] = score, flagged[fold]; fold == folds {
						s.threshold, s.fitted = w.score(at), at.flagged
					}
				}
			}
		}
	}
	for _, s := range searches {
		var heldOut byLabel
		for _, fold := range s.heldOut {
			heldOut = heldOut.plus(fold)
		}
		advice = append(advice, Advice{s.threshold, s.fitted.rates(w.all), heldOut.rates(w.all)})
	}
	return advice
}
