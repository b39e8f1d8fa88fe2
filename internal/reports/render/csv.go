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

func exact[T ~float64](numbers ...T) []string {
	cells := make([]string, len(numbers))
	for i, n := range numbers {
		if report.Number(n).Defined() {
			cells[i] = strconv.FormatFloat(float64(n), 'g', -1, 64)
		}
	}
	return cells
}

var (
	valueColumns      = []string{"experiment", "date", "verdict", "segment", "segment_value", "metric", "role", "better", "variant", "units", "value", "se"}
	comparisonColumns = []string{"diff", "diff_se", "ci_low", "ci_high", "p", "p_adjusted", "lift", "lift_low", "lift_high", "sequential_low", "sequential_high", "sequential_p", "signal"}
	// These follow the note, so that the first release's columns keep their places.
	verdictColumns = []string{"deciding_low", "deciding_high", "deciding_p", "arm_verdict", "control_value", "health"}
)

// metricRows are a table of metrics, and what the segment columns say of it.
type metricRows struct {
	segment, value string
	metrics        []report.Metric
	// variants is nil where they are the report's.
	variants []report.Variant
}

func ownRows(r *report.Report) []metricRows { return []metricRows{{metrics: r.Metrics}} }

func segmentRows(r *report.Report) (rows []metricRows) {
	for _, s := range r.Segments {
		rows = append(rows, metricRows{segment: s.Attribute, value: s.Label(), metrics: s.Metrics})
	}
	return rows
}

func partRows(parts []part) (rows []metricRows) {
	for _, p := range parts {
		rows = append(rows, metricRows{segment: "(view)", value: p.key, metrics: p.Metrics})
	}
	return rows
}

func weekRows(r *report.Report) (rows []metricRows) {
	for _, week := range r.Weeks {
		rows = append(rows, metricRows{segment: "(week)", value: week.Start, metrics: []report.Metric{week.Metric}})
	}
	return rows
}

// writeCSV writes a row for each metric and variant, at full precision.
func writeCSV(out io.Writer, r *report.Report) error {
	rows := [][]string{slices.Concat(valueColumns, comparisonColumns, []string{"note"}, verdictColumns)}
	var figures []csvFigures
	for _, table := range csvRows(r) {
		if table.variants == nil {
			table.variants = r.Variants
		}
		for _, m := range table.metrics {
			for _, variant := range table.variants {
				v, measured := m.Values[variant.Key]
				if !measured {
					continue
				}
				f := csvFigures{v, report.Comparison{}, r.OutOfDate}
				cells, deciding, control := make([]string, len(comparisonColumns)), readingCells(nil), []string{""}
				if c := m.Comparisons[variant.Key]; c != nil {
					f.comparison, cells, deciding, control = *c, comparisonCells(c), readingCells(new(r.Reading(c.Difference))), exact(r.ControlValue(m, variant.Key))
				}
				figures, rows = append(figures, f), append(rows, slices.Concat(
					Inert(r.Experiment, r.Date, string(r.Verdict.Decision), table.segment, table.value, m.Name, m.Role, m.Better, variant.Key),
					[]string{strconv.Itoa(v.Units)}, exact(v.Value, v.SE), cells, Inert(cmp.Or(v.Note, f.comparison.Note)),
					deciding, Inert(string(r.Verdict.Arms[variant.Key].Decision)), control, Inert(string(r.HealthStatus()))))
			}
		}
	}
	addOptionalColumns(rows, figures)
	return csv.NewWriter(out).WriteAll(rows)
}

// csvFigures are those of one row.
type csvFigures struct {
	report.Value
	comparison report.Comparison
	outOfDate  string
}

// optionalColumns are in a report only if one of its rows has them. cells is nil for one that does not.
var optionalColumns = []struct {
	names []string
	cells func(csvFigures) []string
}{
	{[]string{"value_low", "value_high"}, func(f csvFigures) []string {
		return cellsOf(f.CI, func(ci *report.Interval) []string { return exact(ci[0], ci[1]) })
	}},
	{[]string{"threshold"}, func(f csvFigures) []string {
		return cellsOf(f.OperatingPoint, func(p *report.OperatingPoint) []string { return exact(p.Threshold) })
	}},
	{[]string{"judge_raw", "labels_alone", "label_factor"}, func(f csvFigures) []string {
		return cellsOf(f.Judge, func(j *report.Judge) []string { return exact(j.Raw, j.Labels, j.LabelFactor) })
	}},
	{[]string{"margin", "guardrail"}, func(f csvFigures) []string {
		return cellsOf(f.comparison.Guardrail, func(g *report.Guard) []string { return append(exact(g.Margin), Inert(string(g.State))...) })
	}},
	{[]string{"chance_to_beat", "expected_loss", "shrunk_lift", "shrunk_lift_low", "shrunk_lift_high"}, func(f csvFigures) []string {
		return cellsOf(f.comparison.Bayes, func(b *report.Bayes) []string {
			return exact(b.ChanceToBeat, b.ExpectedLoss, b.Lift, b.LiftCI[0], b.LiftCI[1])
		})
	}},
	{[]string{"yearly", "yearly_low", "yearly_high"}, func(f csvFigures) []string {
		return cellsOf(f.comparison.Yearly, func(y *report.Yearly) []string { return exact(y.Value, y.CI[0], y.CI[1]) })
	}},
	{[]string{"out_of_date"}, func(f csvFigures) (cells []string) {
		if f.outOfDate != "" {
			cells = Inert(f.outOfDate)
		}
		return cells
	}},
}

func cellsOf[T any](part *T, cells func(*T) []string) []string {
	if part == nil {
		return nil
	}
	return cells(part)
}

// addOptionalColumns takes the figures of each row but the header.
func addOptionalColumns(rows [][]string, figures []csvFigures) {
	for _, c := range optionalColumns {
		if !slices.ContainsFunc(figures, func(f csvFigures) bool { return c.cells(f) != nil }) {
			continue
		}
		rows[0] = append(rows[0], c.names...)
		for i, f := range figures {
			rows[1+i] = append(rows[1+i], append(c.cells(f), make([]string, len(c.names))...)[:len(c.names)]...)
		}
	}
}

func comparisonCells(c *report.Comparison) []string {
	return slices.Concat(exact(c.Diff, c.SE), readingCells(&report.Reading{CI: c.CI, P: c.P}), exact(*cmp.Or(c.PAdjusted, new(math.NaN())), float64(c.Lift), c.LiftCI[0], c.LiftCI[1]),
		readingCells(c.Sequential), []string{c.Signal})
}

func readingCells(r *report.Reading) []string {
	if r == nil {
		return make([]string, 3)
	}
	return exact(r.CI[0], r.CI[1], float64(r.P))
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
