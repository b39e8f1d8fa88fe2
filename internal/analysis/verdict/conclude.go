package verdict

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var methodNames = map[plan.Method]string{
	plan.SingleLook: report.SingleLook, plan.Sequential: string(experiments.Sequential), plan.Hybrid: string(experiments.Hybrid),
}

// Conclude writes the evidence and its verdict into r. look is nil unless a final look has been taken.
func (e Evidence) Conclude(r *report.Report, look *Look) {
	if look != nil && look.failedCheck != "" {
		e.Plan = new(*e.Plan)
		planned := &e.Schedule.FinalLook
		*planned, look = report.FinalLook{Status: report.Forfeited, Reason: "the " + look.failedCheck + " check failed on its day, " + planned.Date}, nil
	}
	r.Format = report.Format
	r.Control = e.Variants[0].Key
	r.Task = e.Task.Name
	r.Alpha = e.Alpha
	r.Paired = e.Design.Traits().SharesUnits
	r.Method, r.Sequential, r.Days = methodNames[e.Method], e.Method.IsDaily(), math.Floor(e.Schedule.Days*100)/100
	if e.Method == plan.Hybrid {
		if r.FinalLook = new(e.Schedule.FinalLook); look != nil {
			r.FinalLook.Metrics, r.FinalLook.Views = look.metrics, look.views
		}
	}
	if treatments := e.AlphaShares(); treatments > len(e.Variants)-1 && treatments > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("With room for %d treatments, the verdict and the intervals shown are at alpha/%[1]d.", treatments))
	} else if treatments > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("With %d treatments, the verdict and the intervals shown are at alpha/%[1]d.", treatments))
	}
	if len(e.Allocation.Groups) > 1 {
		r.Notes = append(r.Notes, "The variants hold different mixes of periods. Each comparison allows for that, and has its own control value; curves, threshold advice and the variants' own values do not.")
	}
	r.Health, r.Losses, r.Metrics = e.Health, e.Losses, e.Findings.Shown()
	AdjustForMany(slices.DeleteFunc(slices.Clone(r.Metrics), func(m report.Metric) bool { return m.Role != "" }), e.Alpha)
	r.Verdict = e.verdict(look)
	aimOf(e.Plan).finish(e, r)
	e.markGuardrails()
	r.WithdrawSignals()
}
