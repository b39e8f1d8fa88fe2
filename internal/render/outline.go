package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
