package metrics

import "math"

// Point is a point of a curve, x first.
type Point = [2]float64

// ROC returns (false positive rate, recall) from the highest threshold to the
// lowest, thinned to about the given number of points; nil without both labels.
func (w *Sweep) ROC(points int) []Point {
	if w.rarer() == 0 {
		return nil
	}
	return w.thin([]Point{{0, 0}}, points, func(s step) Point { return Point{s.fp() / float64(w.negatives), s.tp() / float64(w.positives)} })
}

// PrecisionRecall returns (recall, precision) in the same way; nil without a positive.
func (w *Sweep) PrecisionRecall(points int) []Point {
	if w.positives == 0 {
		return nil
	}
	return w.thin(nil, points, func(s step) Point { return Point{s.tp() / float64(w.positives), s.precision()} })
}

// thin keeps both ends, and a step whenever the ROC curve has moved far enough.
func (w *Sweep) thin(curve []Point, points int, at func(step) Point) []Point {
	perPositive, perNegative, next := 1/float64(w.positives), 1/float64(max(1, w.negatives)), 0.0
	for s := range w.steps() {
		if moved := s.tp()*perPositive + s.fp()*perNegative; moved >= next || s.to == len(w.rows) {
			curve, next = append(curve, at(s)), moved+2/float64(points)
		}
	}
	return curve
}

// Bin is the rows whose scores fall in one tenth of 0 to 1.
type Bin struct {
	Rows                     int
	MeanScore, PositiveShare float64
}

// Calibration returns the bins that hold rows, or nil if the scores are not
// probabilities. A score on an edge goes in the lower bin, as in scikit-learn.
func (s Scores) Calibration() (filled []Bin) {
	if !s.areProbabilities() {
		return nil
	}
	var sums [10]Bin
	for i, p := range s.Scores {
		at := int(p * 10)
		if at > 0 && p <= float64(at)/10 {
			at--
		}
		sums[at].Rows++
		sums[at].MeanScore += p
		sums[at].PositiveShare += indicator(s.Labels[i])
	}
	for _, b := range sums {
		if b.Rows > 0 {
			filled = append(filled, Bin{b.Rows, b.MeanScore / float64(b.Rows), b.PositiveShare / float64(b.Rows)})
		}
	}
	return filled
}

// ECE is the expected calibration error: the mean gap between score and share
// of positives over Calibration's bins. Small samples inflate it, so it has no standard error.
func (s Scores) ECE() Estimate {
	rows, bins := len(s.Scores), s.Calibration()
	switch {
	case rows == 0:
		return undefined(0, noRows)
	case bins == nil:
		return undefined(s.Units.count(rows), notProbabilities)
	}
	gap := sum(len(bins), func(i int) float64 { return float64(bins[i].Rows) * math.Abs(bins[i].MeanScore-bins[i].PositiveShare) })
	return descriptive(gap/float64(rows), s.Units.count(rows))
}
