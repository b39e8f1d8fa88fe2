package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// shownP is the p-value that goes with the interval shown.
func shownP(r *report.Report, d report.Difference) string {
	return report.PValue(float64(r.Reading(d).P))
}

func differenceCells(r *report.Report, d report.Difference) []string {
	return []string{report.Signed(float64(d.Diff)), r.Interval(d).String(), report.SignedPercent(float64(d.Lift)), shownP(r, d)}
}

var roleMarks = map[string]string{report.Primary: " (P)", report.Guardrail: " (G)"}

func ownComparisons(r *report.Report) []Section { return comparisonSections(part{Report: r}) }

func comparisonSections(parts ...part) (sections []Section) {
	for _, p := range parts {
		for _, treatment := range p.Treatments() {
			sections = append(sections, comparisonSection(p, treatment))
		}
	}
	return sections
}

func comparisonSection(p part, treatment string) Section {
	r := p.Report
	s := Section{
		Title: treatment + " against " + r.Control,
		Table: [][]string{{"metric", orIfLong(r.Control, "control"), orIfLong(treatment, "treatment"), "diff", intervalName(r), "lift", "p", ""}},
	}
	notes, guards := noteGroups{}, []string(nil)
	for _, m := range r.Metrics {
		c := m.Comparisons[treatment]
		s.Table = append(s.Table, slices.Concat(
			[]string{m.Name + roleMarks[m.Role], figure(r.ControlValue(m, treatment)), report.Figure(float64(m.Values[treatment].Value))},
			differenceCells(r, c.Difference), []string{c.Signal}))
		if g := c.Guardrail; g != nil {
			guards = append(guards, fmt.Sprintf("Guardrail %s, margin %s: %s.", m.Name, marginText(g), cmp.Or(string(g.State), "not read")))
		}
		notes.add(metricNote(r, m, treatment), m.Name)
	}
	if date := r.Variants[1+slices.Index(r.Treatments(), treatment)].Dropped; date != "" {
		s.Title += ", until it was dropped on " + date
	}
	if p.title != "" {
		s.Title, s.Notes = p.title+": "+s.Title, []string{p.note}
	} else if slices.ContainsFunc(r.Metrics, func(m report.Metric) bool { return m.Role != "" }) {
		s.Notes = append(s.Notes, "(P) primary, (G) guardrail. Other metrics decide nothing.")
	}
	s.Notes = slices.Concat(guards, s.Notes, notes.lines())
	return s
}

// orIfLong keeps a column narrow. The title has the full name.
func orIfLong(name, role string) string {
	if runewidth.StringWidth(name) > len("treatment") {
		return role
	}
	return name
}

func metricNote(r *report.Report, m report.Metric, treatment string) string {
	if note := m.Comparisons[treatment].Note; note != "" && !(r.IsInterleaving() && m.Comparisons[treatment].P.Defined()) {
		return note
	}
	for _, key := range []string{treatment, r.Control} {
		if note := m.Values[key].Note; note != "" {
			return "in " + key + ", " + note
		}
	}
	if r.Design != nil && m.Comparisons[treatment].Unadjusted != nil {
		return "the difference allows for how the arms' " + map[bool]string{true: "regions and hours differ", false: "clusters differed before the start"}[r.Design.Schedule != nil] + ", and the two values do not"
	}
	return ""
}

// noteGroups says each note once, for all the metrics that share it.
type noteGroups struct {
	order   []string
	metrics map[string][]string
}

func (g *noteGroups) add(note, metric string) {
	if note == "" {
		return
	}
	if g.metrics == nil {
		g.metrics = map[string][]string{}
	}
	if g.metrics[note] == nil {
		g.order = append(g.order, note)
	}
	g.metrics[note] = append(g.metrics[note], metric)
}

func (g *noteGroups) lines() (lines []string) {
	for _, note := range g.order {
		lines = append(lines, strings.Join(g.metrics[note], ", ")+": "+note+".")
	}
	return lines
}

func otherViewsSection(r *report.Report) Section {
	s := Section{Title: "Other views", Table: [][]string{{"metric", "variant", "view", "diff", intervalName(r), "lift", "p"}}}
	for _, m := range r.Metrics {
		for _, treatment := range r.Treatments() {
			c := m.Comparisons[treatment]
			add := func(view string, d *report.Difference) {
				if d != nil {
					s.Table = append(s.Table, append([]string{m.Name, treatment, view}, differenceCells(r, *d)...))
				}
			}
			if !r.Paired {
				add("paired", c.Paired)
			}
			add("uncapped", c.Uncapped)
			if r.Design == nil {
				add("no CUPED", c.Unadjusted)
			} else {
				add("unadjusted", c.Unadjusted)
			}
		}
		if m.Cap != nil {
			s.Notes = append(s.Notes, m.Name+" is capped at "+report.Figure(*m.Cap)+" a unit.")
		}
	}
	return s
}

// headline is the metric that stands for a segment: the primary, else the usual one for the task.
func headline(r *report.Report, metrics []report.Metric) (report.Metric, bool) {
	task := known.TaskNamed(r.Task)
	for _, fits := range []func(report.Metric) bool{
		func(m report.Metric) bool { return m.Role == report.Primary },
		func(m report.Metric) bool {
			choice, found := task.Find(m.Name)
			return found && choice.Name == task.Headline
		},
		func(report.Metric) bool { return true },
	} {
		if i := slices.IndexFunc(metrics, fits); i >= 0 {
			return metrics[i], true
		}
	}
	return report.Metric{}, false
}

func segmentsSection(r *report.Report) Section {
	s := Section{
		Table: [][]string{{"segment", "variant", "units", "diff", intervalName(r), "p", ""}},
		Notes: []string{"Segments decide nothing. A reading also allows for how many there are. The JSON report has their other metrics."},
	}
	for _, segment := range r.Segments {
		m, found := headline(r, segment.Metrics)
		if !found {
			continue
		}
		s.Title = "Segments: " + m.Name
		for _, treatment := range r.Treatments() {
			c := m.Comparisons[treatment]
			s.Table = append(s.Table, []string{
				segment.Attribute + " " + segment.Label(), treatment, report.Count(segment.Units[treatment]),
				report.Signed(float64(c.Diff)), r.Interval(c.Difference).String(), shownP(r, c.Difference), c.Signal,
			})
		}
	}
	return s
}
