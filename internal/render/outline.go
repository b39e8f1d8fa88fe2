package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/evenhand-ab/evenhand/internal/report"
)

// Section is part of a result as plain words and cells, which the text and
// Markdown formats lay out and escape, each in its own way.
type Section struct {
	Title string
	Lines []string
	// Table has its header in the first row.
	Table [][]string
	Notes []string
}

func heading(r *report.Report) string {
	if r.Phase == 0 {
		return r.Experiment
	}
	return fmt.Sprintf("%s, phase %d, version %d, as of %s", r.Experiment, r.Phase, r.Version, r.AsOf.UTC().Format(time.DateOnly+" 15:04 UTC"))
}

func verdictTitle(v report.Verdict) string {
	if v.Variant != "" {
		return string(v.Decision) + " " + v.Variant
	}
	return string(v.Decision)
}

func intervalName(r *report.Report) string {
	level := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", 100*(1-r.Alpha)), "0"), ".")
	if r.Sequential {
		return level + "% sequential"
	}
	return level + "% interval"
}

func outline(r *report.Report) []Section {
	sections := []Section{
		{Title: "Verdict: " + verdictTitle(r.Verdict), Lines: slices.Concat([]string{r.Verdict.Reason}, r.Notes)},
		healthSection(r), variantsSection(r),
	}
	for _, treatment := range r.Treatments() {
		sections = append(sections, comparisonSection(r, treatment))
	}
	if len(r.Variants) == 1 {
		sections = append(sections, valuesSection(r))
	}
	sections = slices.Concat(sections, []Section{searchSection(r), otherViewsSection(r), offlineSection(r)}, modelSections(r), []Section{segmentsSection(r)})
	top := Section{Title: heading(r), Lines: []string{r.Description}}
	return append([]Section{top}, slices.DeleteFunc(sections, func(s Section) bool { return len(s.Lines) == 0 && len(s.Table) < 2 })...)
}

func healthSection(r *report.Report) Section {
	s := Section{Title: "Health"}
	var passed []string
	for _, c := range r.Health {
		if c.Status == report.OK {
			passed = append(passed, c.Check)
		} else {
			s.Lines = append(s.Lines, fmt.Sprintf("%s %s%s: %s", strings.ToUpper(string(c.Status)), c.Check, checkP(c), c.Message))
		}
	}
	if len(passed) > 0 {
		s.Lines = append(s.Lines, "ok: "+strings.Join(passed, ", "))
	}
	return s
}

func checkP(c report.Check) string {
	if c.P == nil {
		return ""
	}
	return " (p " + report.PValue(*c.P) + ")"
}

func variantsSection(r *report.Report) Section {
	s := Section{Title: "Variants", Table: [][]string{{"variant", "units", "predictions", "labelled", "awaiting window"}}}
	for _, v := range r.Variants {
		s.Table = append(s.Table, []string{v.Key, report.Count(v.Units), report.Count(v.Predictions), report.Count(v.Labelled), report.Count(v.Pending)})
	}
	columns := 4
	if r.Task == "" {
		columns = 2
	} else if slices.ContainsFunc(r.Variants, func(v report.Variant) bool { return v.Pending > 0 }) {
		columns = 5
	}
	for i := range s.Table {
		s.Table[i] = s.Table[i][:columns]
	}
	return s
}

// shownP is the p-value that goes with the interval shown.
func shownP(r *report.Report, d report.Difference) string {
	if r.Sequential && d.Sequential != nil {
		return report.PValue(float64(d.Sequential.P))
	}
	return report.PValue(float64(d.P))
}

func differenceCells(r *report.Report, d report.Difference) []string {
	return []string{report.Signed(float64(d.Diff)), r.Interval(d).String(), report.SignedPercent(float64(d.Lift)), shownP(r, d)}
}

var roleMarks = map[string]string{report.Primary: " (P)", report.Guardrail: " (G)"}

func comparisonSection(r *report.Report, treatment string) Section {
	s := Section{
		Title: treatment + " against " + r.Control,
		Table: [][]string{{"metric", orIfLong(r.Control, "control"), orIfLong(treatment, "treatment"), "diff", intervalName(r), "lift", "p", ""}},
	}
	notes := noteGroups{}
	for _, m := range r.Metrics {
		c := m.Comparisons[treatment]
		s.Table = append(s.Table, slices.Concat(
			[]string{m.Name + roleMarks[m.Role], report.Figure(float64(m.Values[r.Control].Value)), report.Figure(float64(m.Values[treatment].Value))},
			differenceCells(r, c.Difference), []string{c.Signal}))
		notes.add(metricNote(r, m, treatment), m.Name)
	}
	if slices.ContainsFunc(r.Metrics, func(m report.Metric) bool { return m.Role != "" }) {
		s.Notes = append(s.Notes, "(P) primary, (G) guardrail. Other metrics decide nothing.")
	}
	s.Notes = append(s.Notes, notes.lines()...)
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
	if note := m.Comparisons[treatment].Note; note != "" {
		return note
	}
	for _, key := range []string{treatment, r.Control} {
		if note := m.Values[key].Note; note != "" {
			return "in " + key + ", " + note
		}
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
			add("no CUPED", c.Unadjusted)
		}
		if m.Cap != nil {
			s.Notes = append(s.Notes, m.Name+" is capped at "+report.Figure(*m.Cap)+" a unit.")
		}
	}
	return s
}

func offlineSection(r *report.Report) Section {
	s := Section{Title: "Offline beside online", Table: [][]string{{"metric", "variant", "offline", "online", "gap"}}}
	for _, m := range r.Metrics {
		for _, variant := range r.Variants {
			if v := m.Values[variant.Key]; v.Offline != nil {
				online := float64(v.Value)
				s.Table = append(s.Table, []string{m.Name, variant.Key, report.Figure(*v.Offline), report.Figure(online), report.Signed(online - *v.Offline)})
			}
		}
	}
	return s
}

// headline is the metric that stands for a segment: the primary, else the usual one for the task.
func headline(metrics []report.Metric) (report.Metric, bool) {
	for _, fits := range []func(report.Metric) bool{
		func(m report.Metric) bool { return m.Role == report.Primary },
		func(m report.Metric) bool { return m.Name == "auc" || strings.HasPrefix(m.Name, "ndcg@") },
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
		Table: [][]string{{"segment", "variant", "units", "diff", intervalName(r), "adjusted p", ""}},
		Notes: []string{"Segments decide nothing. The JSON report has their other metrics."},
	}
	for _, segment := range r.Segments {
		m, found := headline(segment.Metrics)
		if !found {
			continue
		}
		s.Title = "Segments: " + m.Name
		for _, treatment := range r.Treatments() {
			c, adjusted := m.Comparisons[treatment], "n/a"
			if c.PAdjusted != nil {
				adjusted = report.PValue(*c.PAdjusted)
			}
			s.Table = append(s.Table, []string{
				segment.Attribute + " " + segment.Label(), treatment, report.Count(segment.Units[treatment]),
				report.Signed(float64(c.Diff)), r.Interval(c.Difference).String(), adjusted, c.Signal,
			})
		}
	}
	return s
}
