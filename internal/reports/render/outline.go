package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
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

func (s Section) empty() bool { return len(s.Lines) == 0 && len(s.Table) < 2 }

func verdictSection(r *report.Report) Section {
	s := Section{Title: strings.TrimSpace("Verdict: " + string(r.Verdict.Decision) + " " + r.Verdict.Subject()), Lines: slices.Concat([]string{r.Verdict.Reason}, r.Notes)}
	if r.OutOfDate != "" {
		s.Title, s.Lines = s.Title+" (out of date)", slices.Insert(s.Lines, 0, r.OutOfDate)
	}
	if look, found := lookFact(r); found {
		s.Notes = []string{fmt.Sprintf("%s: %s (%s).", look.Label, look.Value, look.Detail)}
	}
	return s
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
	s := Section{Title: "Variants", Table: make([][]string, 1+len(r.Variants))}
	column := func(name string, cell func(report.Variant) string) {
		s.Table[0] = append(s.Table[0], name)
		for i, v := range r.Variants {
			s.Table[1+i] = append(s.Table[1+i], cell(v))
		}
	}
	counts := func(name string, always bool, count func(report.Variant) int) {
		if always || slices.ContainsFunc(r.Variants, func(v report.Variant) bool { return count(v) > 0 }) {
			column(name, func(v report.Variant) string { return report.Count(count(v)) })
		}
	}
	column("variant", func(v report.Variant) string { return v.Key })
	counts(r.Drawn(), false, func(v report.Variant) int { return v.Clusters })
	if r.Drawn() == "blocks" {
		counts("units, once a block", true, func(v report.Variant) int { return v.Units })
	} else if r.Drawn() == "units" || r.Design.By != "" {
		counts("units", true, func(v report.Variant) int { return v.Units })
	}
	counts("left out", false, func(v report.Variant) int { return v.LeftOut })
	counts("with a second id", false, func(v report.Variant) int { return v.Linked })
	counts("predictions", r.Task != "", func(v report.Variant) int { return v.Predictions })
	counts("labelled", r.Task != "", func(v report.Variant) int { return v.Labelled })
	states := func(v report.Variant) report.States {
		return *cmp.Or(v.States, &report.States{Late: v.Late, Pending: v.Pending})
	}
	counts("labelled too late", false, func(v report.Variant) int { return states(v).Late })
	counts("censored", false, func(v report.Variant) int { return states(v).Censored })
	counts("unlabelled", false, func(v report.Variant) int { return states(v).Unlabelled })
	counts("awaiting window", false, func(v report.Variant) int { return states(v).Pending })
	if slices.ContainsFunc(r.Variants, func(v report.Variant) bool { return v.LeftOut > 0 }) {
		s.Notes = []string{"Units are left out when a change of weights gave their bucket to another variant."}
	}
	o := cmp.Or(r.Ownership, &report.Ownership{})
	if o.LinkedIDs > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s came through links. Of %s, %s belong to several exposed units.",
			report.Plural(o.ThroughLinks, "outcome"), report.Plural(o.LinkedIDs, "linked id"), report.Count(o.SharedIDs)))
	}
	if o.NoPrediction+o.SeveralUnits > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Of the outcomes that name only a request, %s match no prediction here, and %s match several units.",
			report.Count(o.NoPrediction), report.Count(o.SeveralUnits)))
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
