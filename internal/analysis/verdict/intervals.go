package verdict

import (
	"cmp"
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

var noInterval = report.Interval{math.NaN(), math.NaN()}

// deciding returns the interval that a verdict under the plan's method goes by, at plan.DecidingAlpha. It rests on the
// cautious standard error, which may be larger than the one that the report shows.
func deciding(p *plan.Plan, d inference.Difference) report.Reading {
	if p.Method.IsDaily() {
		return sequence(p, d)
	}
	d = d.Cautious()
	return report.Reading{CI: report.Interval(d.Interval(p.DecidingAlpha())), P: report.Number(d.P())}
}

func sequence(p *plan.Plan, d inference.Difference) report.Reading {
	interval, pValue := d.Sequential(p.DecidingAlpha(), p.PlannedUnits)
	return report.Reading{CI: report.Interval(interval), P: report.Number(pValue)}
}

// Describe returns a difference with all its intervals, and a note on any that it lacks.
func Describe(p *plan.Plan, d inference.Difference, control, treatment inference.Estimate) report.Difference {
	described := report.Difference{
		Diff:   report.Number(d.Value),
		SE:     report.Number(d.SE),
		CI:     report.Interval(d.Interval(p.Alpha)),
		P:      report.Number(d.P()),
		Lift:   report.Number(d.Lift),
		LiftCI: report.Interval(d.LiftInterval(p.Alpha)),
	}
	if reading := deciding(p, d); reading.P.Defined() {
		described.Deciding = &reading
		switch {
		case p.Method.IsDaily():
			described.Sequential = &reading
		case p.Method == plan.SingleLook: // for a reader whose file is one of many looks
			described.Sequential = new(sequence(p, d))
		}
	}
	switch {
	case math.IsNaN(control.Value):
		described.Note = "undefined in the control: " + control.Note
	case math.IsNaN(treatment.Value):
		described.Note = "undefined in the treatment: " + treatment.Note
	case math.IsNaN(d.SE):
		described.Note = "no interval: each arm needs at least two units"
	case described.Deciding == nil && d.Cautious().SE > 0 && !(d.DegreesOfFreedom() > 0):
		described.Note = "no interval: one unit holds all of something that it is taken over"
	case described.Deciding == nil:
		described.Note = "no interval: the values do not vary between units"
	case !described.P.Defined():
		described.Note = "the values do not vary within an arm, so only the deciding interval, which pools the arms, is given"
	case math.IsNaN(d.Lift):
		described.Note = "no lift: the control's value is 0"
	}
	return described
}

func describeValue(p *plan.Plan, e inference.Estimate) report.Value {
	type number = report.Number
	v, r := report.Value{Value: number(e.Value), SE: number(e.SE), Units: e.Units, Note: e.Note}, e.Remarks()
	if clause := cmp.Or(r.Doubt, r.Caution); clause != "" {
		v.Note = "it " + clause
	}
	if len(p.Variants) == 1 {
		v.CI = new(report.Interval(inference.Alone(e, p.Alpha)))
		if least := p.Design.Traits().Least; v.SE.Defined() && (e.Units < least || e.Events < minEvents) {
			const rough = "the interval is rough on under %d units, or %d events of the rarer kind"
			v.Note = cmp.Or(v.Note, fmt.Sprintf(rough, least, minEvents))
		}
	}
	if at := r.Point; at != nil {
		v.OperatingPoint = &report.OperatingPoint{Threshold: at.Threshold, FPR: number(at.FPR), Recall: number(at.Recall), Precision: number(at.Precision), Flagged: number(at.Flagged)}
	}
	if j := r.Judged; j != nil {
		v.Judge = &report.Judge{Raw: number(j.Judge), Labels: number(j.Labels), LabelsSE: number(j.LabelsSE), Trust: j.Trust, LabelFactor: number(math.Pow(j.LabelsSE/e.SE, 2))}
	}
	return v
}

// withoutInterval is for a quantile far out in the tail, where one row would make a difference look sure.
func withoutInterval(d report.Difference) report.Difference {
	none := report.Number(math.NaN())
	return report.Difference{
		Diff: d.Diff, Lift: d.Lift, SE: none, P: none, CI: noInterval, LiftCI: noInterval,
		Note: fmt.Sprintf("no interval: under %d units of an arm lie at or beyond this quantile", minEvents),
	}
}

// AdjustForMany treats the comparisons of all the given metrics as one family of tests,
// and keeps a signal only where it survives that.
func AdjustForMany(family []report.Metric, alpha float64) {
	var comparisons []*report.Comparison
	var p []float64
	for _, m := range family {
		for _, c := range m.Comparisons {
			comparisons, p = append(comparisons, c), append(p, float64(c.P))
		}
	}
	for i, adjusted := range metrics.AdjustP(p) {
		if !math.IsNaN(adjusted) {
			comparisons[i].PAdjusted = &adjusted
		}
		if adjusted >= alpha {
			comparisons[i].Signal = ""
		}
	}
}
