package inference

// Remarks are what some metrics know of an estimate beyond its value and its error.
type Remarks struct {
	// Doubt says why it decides nothing, and Caution why it may be off. Each is a clause that follows the metric's name.
	Doubt, Caution string
	Point          *OperatingPoint
	Judged         *Judged
}

// OperatingPoint is where a score is cut to meet a constraint.
type OperatingPoint struct{ Threshold, FPR, Recall, Precision, Flagged float64 }

// Judged has the figures that an estimate with a judge is made of.
type Judged struct {
	// Judge is the value by the judge alone. Labels and LabelsSE are by the labels alone.
	Judge, Labels, LabelsSE float64
	// Trust is the weight of the judge's correction, from 0 to 1.
	Trust float64
}

// Remarks returns e's, to be read or changed.
func (e *Estimate) Remarks() *Remarks { return &e.remarks }

func (e Estimate) fromZero() Difference {
	return Difference{Value: e.Value, SE: e.SE, degreesOfFreedom: e.EffectiveUnits() - 1}
}

// Alone returns the 1-alpha interval of an estimate that is compared with nothing.
func Alone(e Estimate, alpha float64) Interval { return e.fromZero().Interval(alpha) }

// AloneP tests such an estimate against 0.
func AloneP(e Estimate) float64 { return e.fromZero().P() }
