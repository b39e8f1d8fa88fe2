package render

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Inert keeps a spreadsheet from running text as a formula, also one that splits cells at semicolons.
func Inert(texts ...string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = formulaStart.ReplaceAllString(Printable(text), "$1'$2")
	}
	return cells
}

var formulaStart = regexp.MustCompile(`(^|;)(\s*[=+\-@])`)

func exact(numbers ...report.Number) []string {
	cells := make([]string, len(numbers))
	for i, n := range numbers {
		if n.Defined() {
			cells[i] = strconv.FormatFloat(float64(n), 'g', -1, 64)
		}
	}
	return cells
}

var (
	valueColumns      = []string{"experiment", "date", "verdict", "segment", "segment_value", "metric", "role", "better", "variant", "units", "value", "se"}
	comparisonColumns = []string{"diff", "diff_se", "ci_low", "ci_high", "p", "p_adjusted", "lift", "lift_low", "lift_high", "sequential_low", "sequential_high", "sequential_p", "signal"}
	// These follow the note, so that the first release's columns keep their places.
	verdictColumns = []string{"deciding_low", "deciding_high", "deciding_p", "arm_verdict", "control_value"}
)

// metricRows are a table of metrics, and what the segment columns say of it.
type metricRows struct {
	segment, value string
	metrics        []report.Metric
}

func ownRows(r *report.Report) []metricRows { return []metricRows{{metrics: r.Metrics}} }

func segmentRows(r *report.Report) (rows []metricRows) {
	for _, s := range r.Segments {
		rows = append(rows, metricRows{s.Attribute, s.Label(), s.Metrics})
	}
	return rows
}

func partRows(parts []part) (rows []metricRows) {
	for _, p := range parts {
		rows = append(rows, metricRows{"(view)", p.key, p.Metrics})
	}
	return rows
}

func weekRows(r *report.Report) (rows []metricRows) {
	for _, week := range r.Weeks {
		rows = append(rows, metricRows{"(week)", week.Start, []report.Metric{week.Metric}})
	}
	return rows
}

// writeCSV writes a row for each metric and variant, at full precision.
func writeCSV(out io.Writer, r *report.Report) error {
	further, furtherCells := furtherColumns(r)
	rows := [][]string{slices.Concat(valueColumns, comparisonColumns, []string{"note"}, verdictColumns, further)}
	for _, table := range csvRows(r) {
		for _, m := range table.metrics {
			for _, variant := range r.Variants {
				if _, measured := m.Values[variant.Key]; !measured {
					continue
				}
				control := []string{""}
				v, cells, note, deciding := m.Values[variant.Key], make([]string, len(comparisonColumns)), "", readingCells(nil)
				if c := m.Comparisons[variant.Key]; c != nil {
					cells, note, deciding = comparisonCells(c), c.Note, readingCells(new(r.Reading(c.Difference)))
					control = exact(r.ControlValue(m, variant.Key))
				}
				rows = append(rows, slices.Concat(
					Inert(r.Experiment, r.Date, string(r.Verdict.Decision), table.segment, table.value, m.Name, m.Role, m.Better, variant.Key),
					[]string{strconv.Itoa(v.Units)}, exact(v.Value, v.SE), cells, Inert(cmp.Or(v.Note, note)),
					deciding, Inert(string(r.Verdict.Arms[variant.Key].Decision)), control, furtherCells(v)))
			}
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// optionalColumns are in a report only if one of its values has them. cells is nil for one that does not.
var optionalColumns = []struct {
	names []string
	cells func(report.Value) []string
}{
	{[]string{"value_low", "value_high"}, func(v report.Value) (cells []string) {
		if v.CI != nil {
			cells = exact(report.Number(v.CI[0]), report.Number(v.CI[1]))
		}
		return cells
	}},
	{[]string{"threshold"}, func(v report.Value) (cells []string) {
		if v.OperatingPoint != nil {
			cells = exact(report.Number(v.OperatingPoint.Threshold))
		}
		return cells
	}},
	{[]string{"judge_raw", "labels_alone", "label_factor"}, func(v report.Value) (cells []string) {
		if v.Judge != nil {
			cells = exact(v.Judge.Raw, v.Judge.Labels, v.Judge.LabelFactor)
		}
		return cells
	}},
}

func furtherColumns(r *report.Report) (names []string, cells func(report.Value) []string) {
	used := make([]bool, len(optionalColumns))
	for i, c := range optionalColumns {
		eachValue(r, func(_ string, _ int, v report.Value) { used[i] = used[i] || c.cells(v) != nil })
		if used[i] {
			names = append(names, c.names...)
		}
	}
	return names, func(v report.Value) (row []string) {
		for i, c := range optionalColumns {
			if used[i] {
				row = append(row, append(c.cells(v), make([]string, len(c.names))...)[:len(c.names)]...)
			}
		}
		return row
	}
}

func comparisonCells(c *report.Comparison) []string {
	return slices.Concat(exact(c.Diff, c.SE), readingCells(&report.Reading{CI: c.CI, P: c.P}), exact(report.Number(*cmp.Or(c.PAdjusted, new(math.NaN()))), c.Lift),
		exact(report.Number(c.LiftCI[0]), report.Number(c.LiftCI[1])), readingCells(c.Sequential), []string{c.Signal})
}

func readingCells(r *report.Reading) []string {
	if r == nil {
		return make([]string, 3)
	}
	return exact(report.Number(r.CI[0]), report.Number(r.CI[1]), r.P)
}

func writeTablesCSV(out io.Writer, sections []Section) error {
	var rows [][]string
	for _, s := range sections {
		for _, row := range s.Table {
			cells := Inert(row...)
			for i, cell := range row {
				if isFigure(cell) {
					cells[i] = cell
				}
			}
			rows = append(rows, cells)
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}
