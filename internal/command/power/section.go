package power

import (
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Section lays out the answers for people.
func Section(answers []Answer, setting Setting) render.Section {
	s := render.Section{
		Title: "Power", Table: [][]string{{"metric", "baseline", "read", "effect", "lift", "units", "days", "power"}},
		Notes: []string{
			"Units count all arms. Days leave out the wait for windows to close.",
			"An experiment is hybrid by default: set decision.max_days to that row's days. Daily is decision.method sequential, and a file is read once.",
		},
	}
	if answers[0].OfClusters {
		s.Table[0][5], s.Notes[0] = "clusters", "Clusters, or a switchback's blocks, count all arms. Each arm needs 10 to decide anything."
	}
	whole := func(n report.Number) string {
		if !n.Defined() {
			return "n/a"
		}
		return report.Count(int(n))
	}
	for _, a := range answers {
		if a.Guardrail {
			s.Notes = append(s.Notes, "For the guardrail "+a.Metric+", the effect is the harm to rule out when there is none.")
		}
		for i, plan := range []Plan{a.Fixed, a.Sequential, a.Hybrid} {
			s.Table = append(s.Table, []string{
				a.Metric, report.Figure(a.Baseline), []string{"once", "daily", "hybrid"}[i], report.Signed(float64(plan.Effect)),
				report.SignedPercent(float64(plan.Lift)), whole(plan.Units), whole(plan.Days), report.Percent(float64(plan.Power)),
			})
		}
	}
	if setting.PlannedUnits == 0 {
		s.Notes = append(s.Notes, "The daily figures assume that decision.planned_units is set to the units of the control and one treatment.")
	}
	return s
}
