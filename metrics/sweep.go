package metrics

import "iter"

// Sweep holds scores in falling order, for the metrics that range over every
// threshold. Sorting is their main cost, so they share one.
type Sweep struct {
	rows                 []sweepRow
	units                int
	positives, negatives int
	// labels counts each unit's negatives and positives.
	labels [][2]int32
}

type sweepRow struct {
	score float64
	unit  int32
	label bool
}

// Sweep sorts a copy of the rows.
func (s Scores) Sweep() *Sweep {
	requireSameLength(len(s.Labels), len(s.Scores))
	w := &Sweep{rows: make([]sweepRow, len(s.Scores)), units: s.Units.count(len(s.Scores)), positives: countTrue(s.Labels)}
	w.negatives, w.labels = len(w.rows)-w.positives, make([][2]int32, w.units)
	for i, score := range s.Scores {
		w.rows[i] = sweepRow{score, s.Units.of(i), s.Labels[i]}
		w.labels[s.Units.of(i)][bit(s.Labels[i])]++
	}
	sortFalling(w.rows)
	return w
}

// step is the rows that share one score. At four words, the compiler keeps it in registers.
type step struct {
	from, to int
	// The positives among the rows before from, and before to.
	positivesBefore, positivesThrough int
}

// tp and fp count rows at or above the step's score; positives and negatives, those within it.
func (s step) tp() float64        { return float64(s.positivesThrough) }
func (s step) fp() float64        { return float64(s.to - s.positivesThrough) }
func (s step) positives() float64 { return float64(s.positivesThrough - s.positivesBefore) }
func (s step) negatives() float64 { return float64(s.to-s.from) - s.positives() }
func (s step) precision() float64 { return s.tp() / float64(s.to) }

func (w *Sweep) rowsOf(s step) []sweepRow { return w.rows[s.from:s.to] }

// steps goes from the highest score to the lowest.
func (w *Sweep) steps() iter.Seq[step] {
	return func(yield func(step) bool) {
		var s step
		for i, row := range w.rows {
			s.positivesThrough += bit(row.label)
			if s.to = i + 1; s.to < len(w.rows) && w.rows[s.to].score == row.score {
				continue
			}
			if !yield(s) {
				return
			}
			s.from, s.positivesBefore = s.to, s.positivesThrough
		}
	}
}

// unitSums adds up influence by unit. Rows come in order of score, so each
// addition misses the cache; making them in blocks lets the misses overlap.
type unitSums struct {
	sums    []float64
	waiting int
	units   [256]int32
	amounts [256]float64
}

func (u *unitSums) credit(rows []sweepRow, positive, negative float64) {
	byLabel := [2]float64{negative, positive}
	for _, row := range rows {
		u.units[u.waiting], u.amounts[u.waiting] = row.unit, byLabel[bit(row.label)]
		if u.waiting++; u.waiting == len(u.units) {
			u.settled()
		}
	}
}

func (u *unitSums) settled() []float64 {
	for i, unit := range u.units[:u.waiting] {
		u.sums[unit] += u.amounts[i]
	}
	u.waiting = 0
	return u.sums
}

func (w *Sweep) rarer() int { return min(w.positives, w.negatives) }

// shares are of the positives and of the negatives, where there are any.
func (w *Sweep) shares() shares {
	var classes []func(unit int) float64
	for label, rows := range [2]int{w.negatives, w.positives} {
		if rows > 0 {
			classes = append(classes, func(unit int) float64 { return float64(w.labels[unit][label]) })
		}
	}
	return sharesOf(w.units, classes...)
}

// estimate gives a curve its own events only: it needs enough of both labels in every arm.
func (w *Sweep) estimate(value float64, sums []float64) Estimate {
	return fromUnitSums(value, sums, w.shares()).withEvents(eventKind{count: float64(w.rarer())})
}

// AUC is the chance that a positive outscores a negative, a tie counting half.
// With one row a unit, its variance is DeLong's up to small-sample factors.
func (w *Sweep) AUC() Estimate {
	switch {
	case w.positives == 0:
		return undefined(w.units, noPositives)
	case w.negatives == 0:
		return undefined(w.units, noNegatives)
	}
	p, n := float64(w.positives), float64(w.negatives)
	wins := 0.0 // a sum of halves, so exact
	for s := range w.steps() {
		wins += s.negatives() * (s.tp() - s.positives()/2)
	}
	auc := wins / (p * n)
	sums := unitSums{sums: make([]float64, w.units)}
	for s := range w.steps() {
		negativesBelow, positivesAbove := n-s.fp()+s.negatives()/2, s.tp()-s.positives()/2
		sums.credit(w.rowsOf(s), (negativesBelow/n-auc)/p, (positivesAbove/p-auc)/n)
	}
	e := w.estimate(auc, sums.settled())
	if auc < 0.5 {
		e.Note = "under 0.5: the score looks inverted"
	}
	return e
}

// AveragePrecision is the mean over positives of the precision at their score,
// without interpolation, as in scikit-learn.
func (w *Sweep) AveragePrecision() Estimate {
	if w.positives == 0 {
		return undefined(w.units, noPositives)
	}
	// A row changes the precision of every positive at or below its score.
	// gain and loss sum 1/rank and precision/rank over those positives.
	var total, gain, loss float64
	for s := range w.steps() {
		share := s.positives() / float64(s.to)
		total, gain, loss = total+s.positives()*s.precision(), gain+share, loss+share*s.precision()
	}
	p := float64(w.positives)
	ap := total / p
	sums := unitSums{sums: make([]float64, w.units)}
	for s := range w.steps() {
		sums.credit(w.rowsOf(s), (s.precision()-ap+gain-loss)/p, -loss/p)
		share := s.positives() / float64(s.to)
		gain, loss = gain-share, loss-share*s.precision()
	}
	return w.estimate(ap, sums.settled())
}
