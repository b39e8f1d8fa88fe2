package render

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// differenceTable sets treatments against the control, with a bar for each interval.
type differenceTable struct {
	Subject, Control, Treatment, Interval string
	// Several says that there is more than one treatment, so that rows name theirs.
	Several bool
	Groups  []differenceGroup
}

// differenceGroup is a metric or a segment.
type differenceGroup struct {
	Name, Role, Detail, Margin string
	Rows                       []differenceRow
}

type differenceRow struct {
	Variant, Control, Value, Diff, Interval, Lift, P, Signal string
	// Repeated marks a control's value that the row above has too.
	Repeated, Dropped bool
	// Guard is empty except for a guardrail.
	Guard report.GuardState
	Bar   *bar
}

// bar places an interval and its estimate, in percent of a width that has zero in the middle. Margin is 0 where there is none.
type bar struct{ From, Width, At, Margin float64 }

func newDifferenceTable(r *report.Report, subject string) *differenceTable {
	t := &differenceTable{Subject: subject, Control: orIfLong(r.Control, "control"), Treatment: "value", Interval: intervalName(r), Several: len(r.Variants) > 2}
	if len(r.Variants) == 2 {
		t.Treatment = orIfLong(r.Variants[1].Key, "treatment")
	}
	return t
}

// in returns b with the table, or nothing if the table has no rows.
func (t *differenceTable) in(b block) block {
	if len(t.Groups) == 0 || len(t.Groups[0].Rows) == 0 {
		return block{}
	}
	b.Differences, b.Folded = t, len(t.Groups)*len(t.Groups[0].Rows) > longestOpenTable
	return b
}

// halfScale is how far from zero a metric's intervals and margins go.
func halfScale(r *report.Report, m report.Metric) (far float64) {
	for _, c := range m.Comparisons {
		if i := r.Interval(c.Difference); i.Defined() {
			far = max(far, math.Abs(i[0]), math.Abs(i[1]))
		}
		if g := c.Guardrail; g != nil && g.Margin.Defined() {
			far = max(far, float64(g.Margin))
		}
	}
	return far
}

func newDifferenceGroup(r *report.Report, m report.Metric, scale float64) differenceGroup {
	g := differenceGroup{Name: m.Name}
	place := func(x float64) float64 { return 50 + 47*x/scale }
	for i, treatment := range r.Treatments() {
		c := m.Comparisons[treatment]
		interval := r.Interval(c.Difference)
		row := differenceRow{
			Variant: treatment, Value: figure(m.Values[treatment].Value), Diff: report.Signed(float64(c.Diff)), Interval: interval.String(),
			Lift: report.SignedPercent(float64(c.Lift)), P: shownP(r, c.Difference), Signal: c.Signal,
			Control: figure(r.ControlValue(m, treatment)), Dropped: r.Variants[1+i].Dropped != "",
		}
		row.Repeated = i > 0 && row.Control == g.Rows[i-1].Control
		if interval.Defined() && c.Diff.Defined() && scale > 0 {
			row.Bar = &bar{rounded(place(interval[0])), rounded(place(interval[1]) - place(interval[0])), rounded(place(float64(c.Diff))), 0}
		}
		if guard := c.Guardrail; guard != nil {
			harm := float64(guard.Margin)
			if m.Better != string(experiments.Lower) {
				harm = -harm
			}
			if row.Guard, g.Margin = guard.State, marginText(guard); row.Bar != nil && guard.Margin.Defined() {
				row.Bar.Margin = rounded(place(harm))
			}
		} else if m.Role != "" && slices.Contains(r.Verdict.Broken[treatment], m.Name) && c.Signal == report.Worse { // all that the first release recorded
			row.Guard = report.Broken
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

func decidingBlock(r *report.Report) block {
	decide := slices.DeleteFunc(decidingFirst(r), func(m report.Metric) bool { return m.Role == "" })
	title := "What decides"
	if r.Verdict.DecidedBy == report.ByFinalLook {
		title = "The sequential intervals, on all data so far"
	}
	caption := "The primary must be better, and a guardrail clear of its margin. Bars are differences from " + r.Control + ", each on its own scale; the line is zero, and the dashes a margin."
	if r.IsInterleaving() {
		caption = "Over 0, units prefer the treatment's items. The bar is the interval, and the line is zero."
	}
	deciding := metricsBlock(r, title, decide, caption)
	deciding.Folded = false
	return deciding
}

func otherMetricBlocks(r *report.Report) []block {
	var business, models []report.Metric
	for _, m := range r.Metrics {
		if m.Role == "" && m.Kind == report.ModelKind {
			models = append(models, m)
		} else if m.Role == "" {
			business = append(business, m)
		}
	}
	const decidesNothing = "These inform, and decide nothing. Each bar is on its metric's own scale."
	return []block{metricsBlock(r, "Business metrics", business, decidesNothing), metricsBlock(r, "Model metrics", models, decidesNothing)}
}

func metricsBlock(r *report.Report, title string, metrics []report.Metric, caption string) block {
	t, notes := newDifferenceTable(r, "metric"), noteGroups{}
	for _, m := range metrics {
		g := newDifferenceGroup(r, m, halfScale(r, m))
		if g.Role = m.Role; m.Neutral {
			g.Detail = "no better direction"
		} else if m.Better == string(experiments.Lower) {
			g.Detail = "lower is better"
		}
		var said []string
		for _, row := range g.Rows {
			if note := metricNote(r, m, row.Variant); !slices.Contains(said, note) {
				said = append(said, note)
				notes.add(note, m.Name)
			}
		}
		t.Groups = append(t.Groups, g)
	}
	return t.in(block{Section: Section{Title: title, Notes: append([]string{caption}, notes.lines()...)}})
}

func segmentsBlock(r *report.Report) block {
	t, scale := newDifferenceTable(r, "segment"), 0.0
	for _, segment := range r.Segments {
		m, _ := headline(r, segment.Metrics)
		scale = max(scale, halfScale(r, m))
	}
	for _, segment := range r.Segments {
		m, found := headline(r, segment.Metrics)
		if !found {
			continue
		}
		g, units := newDifferenceGroup(r, m, scale), segment.Units[r.Control]
		for _, row := range g.Rows {
			if !r.Paired {
				units += segment.Units[row.Variant]
			}
		}
		g.Name, g.Detail = segment.Attribute+" "+segment.Label(), report.Plural(units, "unit")
		t.Groups = append(t.Groups, g)
	}
	s := segmentsSection(r)
	return t.in(block{Section: Section{Title: s.Title, Notes: s.Notes}})
}
