package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// part is a further table of metrics that the verdict reads: the final look, or a view.
type part struct {
	// Report has that table as its Metrics.
	*report.Report
	// key names it in CSV.
	key, title, note string
}

var viewTitles = map[string]string{
	report.ServedTime: "Served time only (partial)", report.SurelyServedTime: "Up to the stop or the new rule (partial)", report.FirstPredictions: "First predictions only",
}

func withMetrics(r *report.Report, metrics []report.Metric) *report.Report {
	narrowed := *r
	narrowed.Metrics = metrics
	if len(metrics) > 0 { // a final look may lack some treatments
		narrowed.Variants = slices.DeleteFunc(slices.Clone(r.Variants), func(v report.Variant) bool {
			_, measured := metrics[0].Values[v.Key]
			return !measured
		})
	}
	return &narrowed
}

func viewParts(r *report.Report, views []report.View) (parts []part) {
	for _, v := range views {
		parts = append(parts, part{withMetrics(r, v.Metrics), v.Name, viewTitles[v.Name], v.Note})
	}
	return parts
}

// lookParts is empty until a final look has been taken.
func lookParts(r *report.Report) []part {
	if r.FinalLook == nil || len(r.FinalLook.Metrics) == 0 || len(r.FinalLook.Metrics[0].Comparisons) == 0 {
		return nil
	}
	look := withMetrics(r, r.FinalLook.Metrics)
	look.Sequential = false
	parts := []part{{look, report.ByFinalLook, "Final look, " + r.FinalLook.Date, "The data up to the end of that day. Its result stands unless the sequential interval decides."}}
	for _, view := range viewParts(look, r.FinalLook.Views) {
		view.key, view.title = report.ByFinalLook+" "+view.key, "Final look, "+strings.ToLower(view.title)
		parts = append(parts, view)
	}
	return parts
}

// decidingParts go before the report's own metrics, because they gave the verdict.
func decidingParts(r *report.Report) []part {
	if r.Verdict.DecidedBy != report.ByFinalLook {
		return nil
	}
	return lookParts(r)
}

func otherParts(r *report.Report) []part {
	if r.Verdict.DecidedBy == report.ByFinalLook {
		return viewParts(r, r.Views)
	}
	return append(viewParts(r, r.Views), lookParts(r)...)
}

func intervalName(r *report.Report) string {
	alpha, name := r.Alpha, "interval"
	switch sequence, finalLook := inference.HybridAlphas(r.Alpha); {
	case r.FinalLook != nil && r.Sequential:
		alpha, name = sequence, "sequential"
	case r.FinalLook != nil:
		alpha, name = finalLook, "final look"
	case r.Sequential:
		name = "sequential"
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", 100*(1-alpha)), "0"), ".") + "% " + name
}

// lookFact says where the final look stands, in a report that recommends something.
func lookFact(r *report.Report) (f fact, found bool) {
	look := r.FinalLook
	if look == nil || r.Verdict.Decision == report.None {
		return f, false
	}
	f = fact{"Final look", look.Date, "taken"}
	switch {
	case look.Status == report.Forfeited:
		f.Value, f.Detail = "None", look.Reason
	case look.Status == report.Ahead:
		f.Detail = "still ahead; stopping sooner gives it up"
	case r.Verdict.DecidedBy == report.ByFinalLook:
		f.Detail = "it gave this verdict"
	}
	return f, true
}

// armsSection is for a report with several treatments.
func armsSection(r *report.Report) Section {
	s := Section{Title: "Each treatment"}
	for _, key := range r.Treatments() {
		if arm, judged := r.Verdict.Arms[key]; judged && len(r.Variants) > 2 {
			s.Lines = append(s.Lines, fmt.Sprintf("%s: %s. %s", key, arm.Decision, arm.Reason))
		}
	}
	return s
}

func weeksSection(r *report.Report) Section {
	s := Section{Table: [][]string{{"week from", "variant", orIfLong(r.Control, "control"), "value", "diff", intervalName(r)}}}
	for _, week := range r.Weeks {
		m := week.Metric
		s.Title, s.Notes = m.Name+", week by week", []string{"Each week holds the units that entered in it."}
		if r.Drawn() == "blocks" {
			s.Notes[0] = "Each week holds the blocks that began in it."
		} else if m.Kind == report.ModelKind {
			s.Notes[0] = "Each week holds the predictions made in it."
		}
		for _, treatment := range r.Treatments() {
			c := m.Comparisons[treatment]
			s.Table = append(s.Table, []string{
				week.Start, treatment, figure(r.ControlValue(m, treatment)), figure(m.Values[treatment].Value), report.Signed(float64(c.Diff)), r.Interval(c.Difference).String(),
			})
		}
	}
	return s
}
