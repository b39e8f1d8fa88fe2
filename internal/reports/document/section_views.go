package document

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// viewMark is the Segment of the rows of a view or a final look.
const viewMark = "(view)"

// formerTitles are for the views in the reports of earlier releases, which have no Title.
var formerTitles = map[string]string{
	report.ServedTime:       "Served time only (partial)",
	report.SurelyServedTime: "Up to the stop or the new rule (partial)",
	report.FirstPredictions: "First predictions only",
}

func viewTitle(view report.View) string {
	return cmp.Or(view.Title, formerTitles[view.Name], view.Name)
}

// uncapitalised lets a title follow other words. A first word such as DCG keeps its capitals.
func uncapitalised(title string) string {
	first, _, _ := strings.Cut(title, " ")
	if len(first) > 1 && first == strings.ToUpper(first) {
		return title
	}
	return strings.ToLower(first) + title[len(first):]
}

// viewSections have the metrics that the verdict also reads a second way.
func viewSections(r *report.Report) (sections []Section) {
	for _, view := range r.Views {
		t := newTable(r, view.Metrics, viewMark, view.Name)
		sections = append(sections, secondTableSections(t, viewTitle(view), view.Note)...)
	}
	return sections
}

// decidingLookSections has a final look that gave the verdict, which goes before the report's own metrics.
func decidingLookSections(r *report.Report) []Section {
	if r.Verdict.DecidedBy != report.ByFinalLook {
		return nil
	}
	return lookSections(r)
}

// otherLookSections has a final look that did not give the verdict.
func otherLookSections(r *report.Report) []Section {
	if r.Verdict.DecidedBy == report.ByFinalLook {
		return nil
	}
	return lookSections(r)
}

func lookSections(r *report.Report) []Section {
	look, taken := lookTable(r)
	if !taken {
		return nil
	}
	const note = "The data up to the end of that day. Its result stands unless the sequential interval decides."
	sections := secondTableSections(look, "Final look, "+r.FinalLook.Date, note)
	for _, view := range r.FinalLook.Views {
		t := newTable(r, view.Metrics, viewMark, report.ByFinalLook+" "+view.Name)
		t.intervalName = look.intervalName
		title := "Final look, " + uncapitalised(viewTitle(view))
		sections = append(sections, secondTableSections(t, title, view.Note)...)
	}
	return sections
}

// lookTable returns the metrics of the final look, once it has been taken of some treatment.
func lookTable(r *report.Report) (t metricTable, taken bool) {
	if r.FinalLook == nil {
		return metricTable{}, false
	}
	t = newTable(r, r.FinalLook.Metrics, viewMark, report.ByFinalLook)
	t.intervalName = lookIntervalName(r)
	return t, len(t.treatments) > 0
}

// secondTableSections lays out a table other than the report's own. Only the Full has more of it than what decides.
// If none of it does, it is one step away.
func secondTableSections(t metricTable, title, note string) []Section {
	deciding := t.where(metricRows.decides)
	onPage := deciding.byMetric(title, note)
	inBrief := keptTo(Brief, deciding.byTreatment(title+": ", note))
	if len(deciding.metrics) == 0 {
		onPage, inBrief = t.byMetric(title, note).further(), nil
	}
	inFull := keptTo(Full, t.byTreatment(title+": ", note))
	return slices.Concat(inBrief, inFull, []Section{onPage, {Rows: t.rows()}})
}
