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
		Lines: slices.Concat([]string{r.Verdict.Reason}, HarmedLines(r.Verdict), r.Notes),
	}
	s.Title += Qualifiers(r.Verdict)
	if drop := DropOf(r); drop != "" {
		s.Title = drop + ". " + s.Title
	}
	if alarm := AlarmOf(r.Verdict); alarm != "" {
		s.Title = "Alarm: " + alarm + ". " + s.Title
	}
	if r.OutOfDate != "" {
		s.Title += " (out of date)"
		s.Lines = slices.Insert(s.Lines, 0, r.OutOfDate)
	}
	for _, look := range lookFacts(r) {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: %s (%s).", look.Label, look.Value, look.Detail))
	}
	brief := s
	brief.Notes = append(slices.Clip(s.Notes), unitsAndHealth(r))
	return []Section{brief.only(Brief), s.only(Full)}
}

// unitsAndHealth stands in the Brief for the table of variants, and for the health of a report that is well.
func unitsAndHealth(r *report.Report) string {
	traits := r.Traits()
	var counts []string
	for _, v := range r.Variants {
		drawn := v.Units
		if traits.DrawsGroups {
			drawn = v.Clusters
		}
		count := fmt.Sprintf("%s in %s", Count(drawn), v.Key)
		if v.LeftOut > 0 {
			count += fmt.Sprintf(" (a change of weights left out %s more)", Count(v.LeftOut))
		}
		counts = append(counts, count)
	}
	line := capitalised(traits.Drawn) + ": " + strings.Join(counts, ", ") + "."
	if health := HealthOf(r); health.Doubts == nil && health.Rest != "" && r.Units() > 0 {
		line += " Every health check passes."
	}
	return line
}

// DropOf says, for a heading, which of several treatments must be dropped. It is empty where none must.
func DropOf(r *report.Report) string {
	if keys := r.ToDrop(); keys != nil {
		return "Drop " + strings.Join(keys, ", ")
	}
	return ""
}

// Qualifiers follow a decision in a heading. Each is in brackets, after a space.
func Qualifiers(v report.Verdict) string {
	var all strings.Builder
	if v.Held {
		all.WriteString(" (held)")
	}
	for _, words := range append(signsOf(v), HarmOf(v)) {
		if words != "" {
			all.WriteString(" (" + words + ")")
		}
	}
	return all.String()
}

// AlarmOf says what a verdict's alarm is about, for a heading. It is empty where there is none.
func AlarmOf(v report.Verdict) string {
	if v.Alarm == nil {
		return ""
	}
	return v.Alarm.Variant + " may be doing grave harm to " + v.Alarm.Metric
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
