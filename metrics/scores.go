package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// Scores are a binary classifier's scores beside the truth. A higher score means positive.
type Scores struct {
	Units  Units
	Labels []bool
	Scores []float64
}

func (s Scores) rows() *accumulate.Binary {
	requireSameLength(len(s.Labels), len(s.Scores))
	return accumulate.NewBinary(s.Units.table(len(s.Labels), 3, func(row int, values []float64) {
		values[accumulate.Answer], values[accumulate.Truth] = s.Scores[row], accumulate.Indicator(s.Labels[row])
	}))
}

// LogLoss is the mean of -ln(probability given to the true label).
func (s Scores) LogLoss() Estimate { return estimate(s.rows().Fit("log_loss", 0)) }

// Brier is the mean squared gap between score and label.
func (s Scores) Brier() Estimate { return estimate(s.rows().Fit("brier", 0)) }

// Bin is the rows whose scores fall in one tenth of 0 to 1.
type Bin struct {
	Rows                     int
	MeanScore, PositiveShare float64
}

// Calibration returns the bins that hold rows, or nil if the scores are not
// probabilities. A score on an edge goes in the lower bin, as in scikit-learn.
func (s Scores) Calibration() (filled []Bin) {
	for _, b := range s.rows().Calibration() {
		filled = append(filled, Bin{b.Rows, b.MeanScore, b.PositiveShare})
	}
	return filled
}

// ECE is the expected calibration error: the mean gap between score and share
// of positives over Calibration's bins. Small samples inflate it, so it has no standard error.
func (s Scores) ECE() Estimate { return estimate(s.rows().Fit("ece", 0)) }

// Sweep holds scores in falling order, for the metrics that range over every
// threshold. Sorting is their main cost, so they share one.
type Sweep struct{ rows *accumulate.Binary }

// Sweep takes a copy of the rows.
func (s Scores) Sweep() *Sweep { return &Sweep{s.rows()} }

// AUC is the chance that a positive outscores a negative, a tie counting half.
// With one row a unit, its variance is DeLong's up to small-sample factors.
func (w *Sweep) AUC() Estimate { return estimate(w.rows.Fit("auc", 0)) }

// AveragePrecision is the mean over positives of the precision at their score,
// without interpolation, as in scikit-learn.
func (w *Sweep) AveragePrecision() Estimate { return estimate(w.rows.Fit("average_precision", 0)) }

// InterpolatedAP returns two summaries of the precision envelope, which at each
// recall is the best precision at that recall or more: its mean at recalls 0,
// 0.1, ... 1, and the area under it. Their errors come from a bootstrap over units.
func (w *Sweep) InterpolatedAP() (elevenPoint, area Estimate) {
	return estimate(w.rows.Fit("ap_11point", 0)), estimate(w.rows.Fit("ap_interpolated", 0))
}

// Point is a point of a curve, x first.
type Point = [2]float64

// ROC returns (false positive rate, recall) from the highest threshold to the
// lowest, thinned to about the given number of points; nil without both labels.
func (w *Sweep) ROC(points int) []Point {
	roc, _ := w.rows.Sweep().Curves(points)
	return roc
}

// PrecisionRecall returns (recall, precision) in the same way; nil without a positive.
func (w *Sweep) PrecisionRecall(points int) []Point {
	_, curve := w.rows.Sweep().Curves(points)
	return curve
}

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

// BestF1 advises the highest threshold with the best F1.
func (w *Sweep) BestF1() Advice { return w.advise(accumulate.BestF1) }

// BestRecall advises the highest threshold with the most recall at a false positive rate of at most maxFPR.
func (w *Sweep) BestRecall(maxFPR float64) Advice { return w.advise(accumulate.BestRecall(maxFPR)) }

func (w *Sweep) advise(goal accumulate.Goal) Advice {
	a := w.rows.Sweep().Advise(goal)[0]
	return Advice{a.Threshold, Rates(a.Fitted), Rates(a.CrossValidated)}
}
