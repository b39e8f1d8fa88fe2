package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func verdictSection(r *report.Report) []Section {
	s := Section{
		Title: strings.TrimSpace("Verdict: " + string(r.Verdict.Decision) + " " + r.Verdict.Subject()),
		Lines: slices.Concat([]string{r.Verdict.Reason}, r.Notes),
	}
	if r.OutOfDate != "" {
		s.Title += " (out of date)"
		s.Lines = slices.Insert(s.Lines, 0, r.OutOfDate)
	}
	for _, look := range lookFacts(r) {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: %s (%s).", look.Label, look.Value, look.Detail))
	}
	return []Section{s}
}

func noDataSection(r *report.Report) []Section {
	if r.Units() > 0 {
		return nil
	}
	const line = "No unit had been counted by the time of this report. Metrics and charts appear once there are some."
	return []Section{{Title: "No data yet", Lines: []string{line}}}
}

// armsSection is for a report with several treatments.
func armsSection(r *report.Report) []Section {
	if len(r.Treatments()) < 2 {
		return nil
	}
	s := Section{Title: "Each treatment"}
	for _, key := range r.Treatments() {
		if arm, judged := r.Verdict.Arms[key]; judged {
			s.Lines = append(s.Lines, fmt.Sprintf("%s: %s. %s", key, arm.Decision, arm.Reason))
		}
	}
	return []Section{s}
}

func healthSection(r *report.Report) []Section {
	s := Section{Title: "Health"}
	var passed []string
	for _, c := range r.Health {
		if c.Status == report.OK {
			passed = append(passed, c.Check)
			continue
		}
		status := strings.ToUpper(string(c.Status))
		s.Lines = append(s.Lines, fmt.Sprintf("%s %s%s: %s", status, c.Check, pValueAside(c), c.Message))
	}
	if len(passed) > 0 {
		s.Lines = append(s.Lines, "ok: "+strings.Join(passed, ", "))
	}
	return []Section{s}
}

// pValueAside follows the name of a check. It is empty for one that has no p-value.
func pValueAside(c report.Check) string {
	if c.P == nil {
		return ""
	}
	return " (p " + PValue(*c.P).String() + ")"
}
