package render

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// widestConfusion is the most classes whose matrix fits beside its names.
const widestConfusion = 8

func figure(n report.Number) string { return report.Figure(float64(n)) }

// valuesSection is for a report with nothing to compare.
func valuesSection(r *report.Report) Section {
	s := Section{Title: "Metrics", Table: [][]string{{"metric", r.Control, "standard error", ownIntervalName(r)}}}
	if len(r.Variants) > 1 {
		return s
	}
	notes := noteGroups{}
	for _, m := range r.Metrics {
		v := m.Values[r.Control]
		s.Table = append(s.Table, []string{m.Name, figure(v.Value), figure(v.SE), ownInterval(v)})
		notes.add(v.Note, m.Name)
	}
	s.Notes = notes.lines()
	return s
}

func ownIntervalName(r *report.Report) string { return fmt.Sprintf("%.4g%% interval", 100*(1-r.Alpha)) }

func ownInterval(v report.Value) string {
	if v.CI == nil || !v.CI.Defined() {
		return "n/a"
	}
	return report.Figure(v.CI[0]) + " to " + report.Figure(v.CI[1])
}

// segmentValuesSection is for a report with nothing to compare.
func segmentValuesSection(r *report.Report) Section {
	s := Section{Table: [][]string{{"segment", "units", r.Control, ownIntervalName(r)}}}
	for _, segment := range r.Segments {
		if m, found := headline(r, segment.Metrics); found && len(r.Variants) == 1 {
			s.Title = "Segments: " + m.Name
			s.Table = append(s.Table, []string{segment.Attribute + " " + segment.Label(), report.Count(segment.Units[r.Control]), figure(m.Values[r.Control].Value), ownInterval(m.Values[r.Control])})
		}
	}
	return s
}

// eachValue goes through the report's metrics, and each one's variants.
func eachValue(r *report.Report, visit func(metric string, variant int, v report.Value)) {
	for _, m := range r.Metrics {
		for i, variant := range r.Variants {
			visit(m.Name, i, m.Values[variant.Key])
		}
	}
}

func operatingPointsSection(r *report.Report) Section {
	s := Section{
		Title: "Operating points", Table: [][]string{{"metric", "variant", "threshold", "fpr", "recall", "precision", "flagged"}},
		Notes: []string{"Each variant needs its own threshold. To meet the constraint exactly, only a part of the rows with just that score may be flagged. On charts, the points are rings."},
	}
	eachValue(r, func(metric string, variant int, v report.Value) {
		if p := v.OperatingPoint; p != nil {
			s.Table = append(s.Table, []string{metric, r.Variants[variant].Key, strconv.FormatFloat(p.Threshold, 'g', 6, 64), figure(p.FPR), figure(p.Recall), figure(p.Precision), figure(p.Flagged)})
		}
	})
	return s
}

func judgeSection(r *report.Report) Section {
	s := Section{
		Title: "The judge", Table: [][]string{{"metric", "variant", "judge alone", "labels alone", "corrected", "labels worth"}},
		Notes: []string{"The other tables have the corrected values. Without the judge, as narrow an interval would take so many times the labels. The judge alone decides nothing."},
	}
	eachValue(r, func(metric string, variant int, v report.Value) {
		if j := v.Judge; j != nil {
			worth := "n/a"
			if j.LabelFactor.Defined() {
				worth = fmt.Sprintf("%.1f times", j.LabelFactor)
			}
			s.Table = append(s.Table, []string{metric, r.Variants[variant].Key, figure(j.Raw), figure(j.Labels), figure(v.Value), worth})
		}
	})
	return s
}

// eachModel goes through the variants that have details, control first.
func eachModel(r *report.Report) iter.Seq2[string, *report.Model] {
	return func(yield func(string, *report.Model) bool) {
		for _, v := range r.Variants {
			if m := r.Models[v.Key]; m != nil && !yield(v.Key, m) {
				return
			}
		}
	}
}

func confusionSections(r *report.Report) (sections []Section) {
	for key, m := range eachModel(r) {
		if c := m.Confusion; len(m.Classes) > 0 && len(c.Classes) <= widestConfusion {
			s := Section{Title: "Confusion in " + key, Table: [][]string{append([]string{"truth \\ predicted"}, c.Classes...)}}
			for i, counts := range c.Counts {
				row := []string{c.Classes[i]}
				for _, n := range counts {
					row = append(row, report.Count(n))
				}
				s.Table = append(s.Table, row)
			}
			sections = append(sections, s)
		}
	}
	return sections
}

func cocoSection(r *report.Report) Section {
	s := Section{Title: "COCO summary", Table: [][]string{{"measure"}}}
	for key, m := range eachModel(r) {
		s.Table[0] = append(s.Table[0], key)
		for i, n := range m.COCO {
			if i+1 == len(s.Table) {
				s.Table = append(s.Table, []string{n.Name})
			}
			s.Table[i+1] = append(s.Table[i+1], figure(n.Value))
		}
	}
	return s
}

func thresholdsSection(r *report.Report) Section {
	s := Section{
		Title: "Threshold advice", Table: [][]string{{"variant", "goal", "threshold", "precision", "recall", "f1", "fpr"}},
		Notes: []string{"The rates are cross-validated over five folds of units."},
	}
	for key, m := range eachModel(r) {
		for _, t := range m.Thresholds {
			goal, held := "best F1", t.CrossValidated
			if t.Goal == report.RecallAtFPR {
				goal = "most recall at FPR " + report.Percent(t.MaxFPR)
			}
			s.Table = append(s.Table, []string{key, goal, figure(t.Threshold), figure(held.Precision), figure(held.Recall), figure(held.F1), figure(held.FPR)})
		}
	}
	return s
}

func classesSection(r *report.Report) Section {
	s := Section{Title: "Classes", Table: [][]string{{"class", "variant", "labelled", "predicted", "precision", "recall", "f1"}}}
	for key, m := range eachModel(r) {
		for _, c := range m.Classes {
			s.Table = append(s.Table, []string{c.Class, key, report.Count(c.Labelled), report.Count(c.Predicted), figure(c.Precision), figure(c.Recall), figure(c.F1)})
		}
	}
	slices.SortStableFunc(s.Table[1:], func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return s
}

func driftSection(r *report.Report) Section {
	s := Section{Title: "Drift in predictions", Table: [][]string{{"of", "from", "KL", "KL reversed", "PSI", "by chance", ""}}}
	if r.Drift == nil {
		return s
	}
	s.Notes = []string{"KL and PSI are 0 for equal distributions. With no drift, PSI stays under the chance figure 19 times in 20; less often if a unit's predictions are alike."}
	add := func(of, from string, d report.Divergence) {
		chance, reading := "n/a", ""
		if d.ChancePSI > 0 {
			chance, reading = report.Figure(d.ChancePSI), map[bool]string{false: "within chance", true: "beyond chance"}[d.PSI > d.ChancePSI]
		}
		s.Table = append(s.Table, []string{of, from, report.Figure(d.KL), report.Figure(d.KLReverse), report.Figure(d.PSI), chance, reading})
	}
	for _, treatment := range r.Treatments() {
		if d, measured := r.Drift.Variants[treatment]; measured {
			add(treatment, r.Control, d)
		}
	}
	for _, v := range r.Variants {
		if days := r.Drift.Days[v.Key]; len(days) > 1 {
			last := days[len(days)-1]
			add(v.Key+" on "+last.Date, days[0].Date, last.Divergence)
		}
	}
	return s
}
