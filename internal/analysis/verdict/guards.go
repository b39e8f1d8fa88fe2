package verdict

import (
	"cmp"
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// markGuardrails shows, beside each comparison of a guardrail, what the verdict makes of it. A metric's own has the worst of its views.
func (e Evidence) markGuardrails() {
	for arm := 1; arm < len(e.Variants); arm++ {
		key := e.Variants[arm].Key
		for _, g := range e.Guardrails {
			f, whole := e.Findings.Named(g.Metric), standing{arm: arm}
			if f == nil {
				continue
			}
			e.weighCaveats(&whole, f)
			for _, v := range e.views(f, arm) {
				own := standing{arm: arm}
				e.weighGuardrail(&whole, v, g)
				if e.weighGuardrail(&own, v, g); v.Finding != f && len(own.failed)+len(own.open)+len(own.met) > 0 {
					mark(v.Comparisons[key], g, v.Control.Value, own)
				}
			}
			mark(f.Comparisons[key], g, f.Results[arm].Control.Value, whole)
		}
	}
}

// mark keeps the narrower margin where a metric has two.
func mark(c *report.Comparison, g experiments.Guardrail, control float64, s standing) {
	guard := &report.Guard{Margin: report.Number(*cmp.Or(g.AbsoluteMargin, new(0.0))), RelativeMargin: g.Margin, State: report.Holds}
	if g.Margin != nil {
		guard.Margin = report.Number(*g.Margin * math.Abs(control))
	}
	if len(s.failed) > 0 {
		guard.State = report.Broken
	} else if len(s.open) > 0 {
		guard.State = report.Open
	}
	if c.Guardrail == nil || guard.Margin < c.Guardrail.Margin {
		c.Guardrail = guard
	}
}
