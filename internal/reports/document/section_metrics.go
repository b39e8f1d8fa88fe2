package document

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ownMetricsSections has the report's own metrics in Prose. A Page has only those that decide here, and the rest
// further down, in informingMetricsSections.
func ownMetricsSections(r *report.Report) []Section {
	own := ownTable(r)
	deciding := own.where(metricRows.decides).byRole()

	var legend, briefLegend []string
	if len(deciding.metrics) > 0 {
		legend = []string{"(P) primary, (G) guardrail. Other metrics decide nothing."}
	}
	if len(own.brief().metrics) > 1 {
		briefLegend = legend
	}
	title := "What decides"
	if r.Verdict.DecidedBy == report.ByFinalLook {
		title = "The sequential intervals, on all data so far"
	}
	caption := "The primary must be better, and a guardrail clear of its margin. Bars are differences from " +
		r.Control + ", each on its own scale; the line is zero, and the dashes a margin."
	if r.Traits().MeasuresPreference {
		caption = "Over 0, units prefer the treatment's items. The bar is the interval, and the line is zero."
	}
	// A format writes only the sections that have something of its kind.
	inBrief := keptTo(Brief, own.brief().byTreatment("", briefLegend...))
	inFull := keptTo(Full, own.byTreatment("", legend...))
	forHTML := deciding.byMetric(title, caption)
	forCSV := Section{Rows: own.rows()}
	return slices.Concat(inBrief, inFull, []Section{forHTML, forCSV})
}

func informingMetricsSections(r *report.Report) []Section {
	const caption = "These inform, and decide nothing. Each bar is on its metric's own scale."
	informing := ownTable(r).where(func(m metricRows) bool { return !m.decides() })
	business := informing.where(func(m metricRows) bool { return !m.ofModel })
	leading := informing.where(func(m metricRows) bool { return m.ofModel && m.leads })
	others := informing.where(func(m metricRows) bool { return !m.leads })
	return []Section{
		business.byMetric("Business metrics", caption),
		leading.byMetric("Model metrics", caption),
		others.byMetric("More model metrics", caption).further(),
	}
}

// loneValuesSections is for a report with one variant, which has nothing to compare.
func loneValuesSections(r *report.Report) []Section {
	if len(r.Variants) > 1 {
		return nil
	}
	own := ownTable(r)
	others := own.where(func(m metricRows) bool { return !m.leads })
	return []Section{
		loneValues(r, "Metrics", own.brief()).only(Brief | Page),
		loneValues(r, "Metrics", own).only(Full),
		loneValues(r, "More metrics", others).only(Page).further(),
	}
}

func loneValues(r *report.Report, title string, metrics metricTable) Section {
	table := NewTable("metric", r.Control, "standard error", loneIntervalName(r))
	var notes sharedNotes
	for _, row := range metrics.rows() {
		table.Add(Text(row.Metric), row.Value, row.SE, loneInterval(row))
		notes.add(row.Note, row.Metric)
	}
	return Section{Title: title, Table: table, Notes: notes.sentences()}
}

func loneIntervalName(r *report.Report) string {
	return fmt.Sprintf("%.4g%% interval", 100*(1-r.Alpha))
}

func loneInterval(row Row) Cell {
	if row.ValueInterval.IsBlank() {
		return undefined
	}
	return row.ValueInterval
}

// otherViewsSection has the differences that a comparison would have if it were measured another way.
func otherViewsSection(r *report.Report) []Section {
	s := Section{
		Title: "Other views",
		Table: NewTable("metric", "variant", "view", "diff", ownIntervalName(r), "lift", "p"),
	}
	for _, m := range r.Metrics {
		for _, treatment := range r.Treatments() {
			add := func(view string, measured *report.Difference) {
				if measured != nil {
					d := newDifference(*measured)
					s.Table.Add(Text(m.Name), Text(treatment), Text(view), d.Diff, d.Shown.Interval, d.Lift, d.Shown.P)
				}
			}
			c := m.Comparisons[treatment]
			if c == nil {
				continue
			}
			if !r.Traits().SharesUnits { // or else the comparison itself is the paired one
				add("paired", c.Paired)
			}
			add("uncapped", c.Uncapped)
			add("unadjusted", c.Unadjusted)
			if c.Unadjusted != nil {
				s.Notes = append(s.Notes, adjustmentSentence(r, m, treatment))
			}
		}
		if m.Cap != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("%s is capped at %s a unit.", m.Name, Figure(*m.Cap)))
		}
	}
	return []Section{s}
}

// adjustmentSentence says what was measured, and what the adjustment saved.
func adjustmentSentence(r *report.Report, m report.Metric, treatment string) string {
	c := m.Comparisons[treatment]
	sentence := fmt.Sprintf("%s of %s is adjusted for how the arms differed beforehand, from %s as measured.",
		m.Name, treatment, Figure(m.Values[treatment].Value))
	if worth := math.Pow(float64(c.Unadjusted.SE/c.SE), 2); worth >= 1.05 && !math.IsInf(worth, 1) {
		sentence += fmt.Sprintf(" That is as good as %.1f times the %s.", worth, r.Traits().Drawn)
	}
	return sentence
}

func offlineSection(r *report.Report) []Section {
	table := NewTable("metric", "variant", "offline", "online", "gap")
	for _, row := range OwnRows(r) {
		if !row.Offline.IsBlank() {
			gap := Diff(row.Value.Number() - row.Offline.Number())
			table.Add(Text(row.Metric), Text(row.Variant), row.Offline, row.Value, gap)
		}
	}
	return []Section{{Title: "Offline beside online", Table: table}}
}

func judgeSection(r *report.Report) []Section {
	table := NewTable("metric", "variant", "judge alone", "labels alone", "corrected", "labels worth")
	for _, row := range OwnRows(r) {
		if row.JudgeAlone.IsBlank() {
			continue
		}
		worth := row.LabelFactor
		if worth.Defined() {
			worth = Text(fmt.Sprintf("%.1f times", worth.Number()))
		}
		table.Add(Text(row.Metric), Text(row.Variant), row.JudgeAlone, row.LabelsAlone, row.Value, worth)
	}
	const note = "The other tables have the corrected values. Without the judge, as narrow an interval would take " +
		"so many times the labels. The judge alone decides nothing."
	return []Section{{Title: "The judge", Table: table, Notes: []string{note}}}
}
