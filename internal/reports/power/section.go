package power

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

// Sections lays out the answers for people.
func (b *Basis) Sections(answers []Answer) []document.Section {
	plans := planSection(answers, b.Setting)
	plans.Notes = slices.Concat(b.Notes, plans.Notes)
	if sooner := soonerSection(answers); len(sooner.Table.Rows) > 0 {
		return []document.Section{plans, sooner}
	}
	return []document.Section{plans}
}

var wayNames = map[Way]string{
	Adjustment: "adjustment for history", Trigger: "trigger: disagreement", ShadowTest: "a shadow test",
}

func soonerSection(answers []Answer) document.Section {
	s := document.Section{
		Title: "Sooner",
		Table: document.NewTable("metric", "way", "in the plan", "units with it", "without", "days with it", "without"),
		Notes: []string{"Each row finds the effect of the hybrid plan above."},
	}
	for _, a := range answers {
		for _, way := range a.Sooner {
			inPlan := "no"
			if way.InUse {
				inPlan = "yes"
			}
			s.Table.Add(document.Text(a.Metric), document.Text(wayNames[way.Way]), document.Text(inPlan),
				document.Count(way.With.Units), document.Count(way.Without.Units),
				document.Count(way.With.Days), document.Count(way.Without.Days))
			if way.Assumes != "" {
				s.Notes = append(s.Notes, "The row of "+wayNames[way.Way]+" assumes that "+way.Assumes+".")
			}
		}
	}
	return s
}

func planSection(answers []Answer, setting Setting) document.Section {
	drawn := "units"
	drawnNote := "Units count all arms. Days leave out the wait for windows to close."
	if answers[0].OfClusters {
		drawn = "clusters"
		drawnNote = "Clusters, or a switchback's blocks, count all arms. Each arm needs 10 to decide anything."
	}
	s := document.Section{
		Title: "Power",
		Table: document.NewTable("metric", "baseline", "read", "effect", "lift", drawn, "days", "power"),
		Notes: []string{
			drawnNote,
			"An experiment is hybrid by default: set decision.max_days to that row's days. " +
				"Daily is decision.method sequential, and a file is read once.",
			"Nothing ships before decision.min_days: by default 7, or 14 for a business metric with no window.",
		},
	}
	for _, a := range answers {
		if warning := "Warning: " + a.Warning; a.Warning != "" && !slices.Contains(s.Lines, warning) {
			s.Lines = append(s.Lines, warning)
		}
		if a.Guardrail {
			s.Notes = append(s.Notes,
				"For the guardrail "+a.Metric+", the effect is the harm to rule out when there is none.")
		}
		s.Table.Add(planCells(a, "once", a.Fixed)...)
		s.Table.Add(planCells(a, "daily", a.Sequential)...)
		s.Table.Add(planCells(a, "hybrid", a.Hybrid)...)
	}
	if setting.PlannedUnits == 0 {
		s.Notes = append(s.Notes, "The daily figures assume that decision.planned_units is set to "+
			"the units of the control and one treatment.")
	}
	return s
}

// planCells is the row for one way to read a metric.
func planCells(a Answer, read string, plan Plan) []document.Cell {
	return []document.Cell{
		document.Text(a.Metric),
		document.Figure(a.Baseline),
		document.Text(read),
		document.Diff(plan.Effect),
		document.Lift(plan.Lift),
		document.Count(plan.Units),
		document.Count(plan.Days),
		document.Percent(plan.Power),
	}
}
