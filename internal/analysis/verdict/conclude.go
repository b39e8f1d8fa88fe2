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

// Conclude writes the evidence and its verdict into r. look is the evidence as of the final look, or nil unless one has
// been taken.
func (e Evidence) Conclude(r *report.Report, look *Evidence) {
	if look != nil {
		look = e.admit(*look)
	}
	r.Format = report.Format
	r.Control = e.Variants[0].Key
	r.Asked = e.Asked
	r.Task = e.Task.Name
	r.Alpha = e.Alpha
	r.Paired = e.Design.Traits().SharesUnits
	r.Method, r.Sequential, r.Days = methodNames[e.Method], e.Method.IsDaily(), math.Floor(e.Schedule.Days*100)/100
	if e.Method == plan.Hybrid {
		r.FinalLook = new(e.Schedule.FinalLook)
		if look != nil {
			r.FinalLook.Metrics, r.FinalLook.Views = look.showLook()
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
	for _, c := range e.Health {
		if c.Note {
			r.Notes = append(r.Notes, c.Message)
		}
	}
	r.Health = e.Health
	r.Losses = e.Losses
	r.Views = e.Views
	r.Metrics = e.Findings.Shown()
	decides := func(m report.Metric) bool { return m.Role != "" }
	AdjustForMany(slices.DeleteFunc(slices.Clone(r.Metrics), decides), e.Alpha)
	r.Verdict = e.verdict(look)
	aimOf(e.Plan).finish(e, r)
	e.markGuardrails()
	e.concludeSegments(r)
	e.withdrawWithheld()
	r.WithdrawSignals()
}

// admit returns a final look under today's holds as well as its own. If a check failed on its day, admit gives the look
// up and returns nil.
func (e *Evidence) admit(look Evidence) *Evidence {
	c, failed := look.failedCheck()
	if !failed {
		look.Holds = slices.Concat(e.Holds, look.Holds)
		return &look
	}
	reason := "the " + c.Check + " check failed on its day, " + e.Schedule.FinalLook.Date
	e.Plan = new(*e.Plan)
	e.Schedule.FinalLook = report.FinalLook{Status: report.Forfeited, Reason: reason}
	return nil
}
