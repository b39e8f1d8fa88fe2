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
	r.Format, r.Control, r.Task, r.Alpha, r.Paired = report.Format, e.Variants[0].Key, e.Task.Name, e.Alpha, e.Design == plan.Paired || e.Design == plan.Interleaved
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
	if r.Verdict = e.verdict(look); e.Design == plan.Interleaved {
		r.Verdict = e.asPreference(r.Verdict)
	} else {
		e.addPlainTerms(r)
	}
	e.markGuardrails()
	r.WithdrawSignals()
}

// asPreference words a verdict for an interleaving, which shows neither a gain nor a harm.
func (e Evidence) asPreference(v report.Verdict) report.Verdict {
	treatment := e.Variants[1].Key
	switch arm := v.Arms[treatment]; v.Decision {
	case report.Ship:
		v.Decision, arm.Decision, v.Reason = report.Prefer, report.Prefer, v.Reason+" A preference is not a lift: confirm it with an A/B test before you ship."
		v.Arms[treatment] = arm
	case report.Rollback:
		v.Decision, v.Variant, v.Reason = report.Prefer, e.Variants[0].Key, v.Reason+" A preference is not a lift: if you still believe in "+treatment+", confirm it with an A/B test."
	}
	return v
}
