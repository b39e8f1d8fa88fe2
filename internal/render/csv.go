package render

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/report"
)

// inert keeps a spreadsheet from running text as a formula, also one that splits cells at semicolons.
func inert(texts ...string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = formulaStart.ReplaceAllString(printable(text), "$1'$2")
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
)

// writeCSV writes a row for each metric and variant, overall and then by segment, at full precision.
func writeCSV(out io.Writer, r *report.Report) error {
	rows := [][]string{slices.Concat(valueColumns, comparisonColumns, []string{"note"})}
	add := func(attribute, value string, metrics []report.Metric) {
		for _, m := range metrics {
			for _, variant := range r.Variants {
				v, cells, note := m.Values[variant.Key], make([]string, len(comparisonColumns)), ""
				if c := m.Comparisons[variant.Key]; c != nil {
					cells, note = comparisonCells(c), c.Note
				}
				rows = append(rows, slices.Concat(
					inert(r.Experiment, r.Date, string(r.Verdict.Decision), attribute, value, m.Name, m.Role, m.Better, variant.Key),
					[]string{strconv.Itoa(v.Units)}, exact(v.Value, v.SE), cells, inert(cmp.Or(v.Note, note))))
			}
		}
	}
	add("", "", r.Metrics)
	for _, s := range r.Segments {
		add(s.Attribute, s.Label(), s.Metrics)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

func comparisonCells(c *report.Comparison) []string {
	none := math.NaN()
	s := cmp.Or(c.Sequential, &report.Sequential{CI: report.Interval{none, none}, P: report.Number(none)})
	ends := func(i report.Interval) []string { return exact(report.Number(i[0]), report.Number(i[1])) }
	return slices.Concat(exact(c.Diff, c.SE), ends(c.CI), exact(c.P, report.Number(*cmp.Or(c.PAdjusted, &none)), c.Lift),
		ends(c.LiftCI), ends(s.CI), exact(s.P), []string{c.Signal})
}

func writeTablesCSV(out io.Writer, sections []Section) error {
	var rows [][]string
	for _, s := range sections {
		for _, row := range s.Table {
			cells := inert(row...)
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
