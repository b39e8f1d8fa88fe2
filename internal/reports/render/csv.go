package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

// InertRow applies Inert to each text.
func InertRow(texts ...string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = Inert(text)
	}
	return cells
}

// Inert keeps a spreadsheet from running text as a formula, also one that splits cells at semicolons.
func Inert(text string) string {
	text = Printable(text)
	if !strings.Contains(text, ";") {
		return quoteFormula(text)
	}
	parts := strings.Split(text, ";")
	for i, part := range parts {
		parts[i] = quoteFormula(part)
	}
	return strings.Join(parts, ";")
}

func quoteFormula(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + text
	}
	return text
}

// field is a cell under the name of its column.
type field struct {
	column string
	cell   document.Cell
}

// fixedFields are the columns of every report. Programs rely on their places, so a new one is optional.
func fixedFields(d *document.Document, row document.Row) []field {
	text := document.Text
	return []field{
		{"experiment", text(d.Title)},
		{"date", text(d.Summary.Date)},
		{"verdict", text(string(d.Summary.Decision))},
		{"segment", text(row.Segment)},
		{"segment_value", text(row.SegmentValue)},
		{"metric", text(row.Metric)},
		{"role", text(row.Role)},
		{"better", text(row.Better)},
		{"variant", text(row.Variant)},
		{"units", row.Units},
		{"value", row.Value},
		{"se", row.SE},
		{"diff", row.Diff},
		{"diff_se", row.DiffSE},
		{"ci_low", row.OneLook.Interval.Low()},
		{"ci_high", row.OneLook.Interval.High()},
		{"p", row.OneLook.P},
		{"p_adjusted", row.AdjustedP},
		{"lift", row.Lift},
		{"lift_low", row.LiftInterval.Low()},
		{"lift_high", row.LiftInterval.High()},
		{"sequential_low", row.Sequential.Interval.Low()},
		{"sequential_high", row.Sequential.Interval.High()},
		{"sequential_p", row.Sequential.P},
		{"signal", row.Signal},
		{"note", text(row.Note)},
		{"deciding_low", row.Shown.Interval.Low()},
		{"deciding_high", row.Shown.Interval.High()},
		{"deciding_p", row.Shown.P},
		{"arm_verdict", text(string(row.ArmVerdict))},
		{"control_value", row.ControlValue},
		{"health", text(string(d.Summary.Health.Status))},
	}
}

// optionalFields come in groups. A report has a group's columns only if one of its rows has a cell in them.
func optionalFields(d *document.Document, row document.Row) [][]field {
	terms := row.PlainTerms
	return [][]field{
		{{"value_low", row.ValueInterval.Low()}, {"value_high", row.ValueInterval.High()}},
		{{"threshold", row.Threshold}},
		{{"judge_raw", row.JudgeAlone}, {"labels_alone", row.LabelsAlone}, {"label_factor", row.LabelFactor}},
		{{"margin", row.Guardrail.Margin}, {"guardrail", row.Guardrail.State}},
		{
			{"chance_to_beat", terms.ChanceToBeat},
			{"expected_loss", terms.ExpectedLoss},
			{"shrunk_lift", terms.ShrunkLift},
			{"shrunk_lift_low", terms.ShrunkInterval.Low()},
			{"shrunk_lift_high", terms.ShrunkInterval.High()},
		},
		{
			{"yearly", terms.Yearly},
			{"yearly_low", terms.YearlyInterval.Low()},
			{"yearly_high", terms.YearlyInterval.High()},
		},
		{{"out_of_date", document.Text(d.Summary.OutOfDate)}},
		{{"health_questions", document.Text(strings.Join(d.Summary.Health.Questions(), " "))}},
		{{"held_by", document.Text(strings.Join(d.Summary.HeldBy, " "))}},
		{{"alarm", document.Text(d.Summary.Alarm)}},
		{{"adjusted", row.Adjusted}},
		{
			{"trigger", document.Text(row.Trigger)},
			{"overall", row.Overall.Diff},
			{"overall_low", row.Overall.Shown.Interval.Low()},
			{"overall_high", row.Overall.Shown.Interval.High()},
		},
		{
			{"harmed_groups", document.Text(d.Summary.Harm)},
			{"harmed", row.Harmed},
			{"rule", document.Text(row.Rule)},
		},
	}
}

// sheetOf returns a document's rows as a table.
func sheetOf(d *document.Document) (header []string, table [][]document.Cell) {
	rows := d.Rows()
	usedGroups := map[int]bool{}
	for _, row := range rows {
		for i, group := range optionalFields(d, row) {
			if slices.ContainsFunc(group, func(f field) bool { return !f.cell.IsBlank() }) {
				usedGroups[i] = true
			}
		}
	}
	fieldsOf := func(row document.Row) []field {
		fields := fixedFields(d, row)
		for i, group := range optionalFields(d, row) {
			if usedGroups[i] {
				fields = append(fields, group...)
			}
		}
		return fields
	}

	for _, f := range fieldsOf(document.Row{}) {
		header = append(header, f.column)
	}
	for _, row := range rows {
		var cells []document.Cell
		for _, f := range fieldsOf(row) {
			cells = append(cells, f.cell)
		}
		table = append(table, cells)
	}
	return header, table
}

// fixedTextColumns are those of fixedFields that hold words.
var fixedTextColumns = strings.Fields(
	"experiment date verdict segment segment_value metric role better variant signal note arm_verdict health")

// writeRowsCSV writes a document's rows, at full precision.
func writeRowsCSV(out io.Writer, d *document.Document) error {
	header, table := sheetOf(d)
	records := [][]string{header}
	for _, row := range table {
		var record []string
		for _, cell := range row {
			record = append(record, csvCell(cell, document.Cell.Exact))
		}
		records = append(records, record)
	}
	return csv.NewWriter(out).WriteAll(records)
}

// writeTablesCSV writes a command's tables, with their numbers as people read them.
func writeTablesCSV(out io.Writer, sections []document.Section) error {
	var records [][]string
	for _, s := range sections {
		if len(s.Table.Header) > 0 {
			records = append(records, InertRow(s.Table.Header...))
		}
		for _, row := range s.Table.Rows {
			var record []string
			for _, cell := range row {
				record = append(record, csvCell(cell, document.Cell.String))
			}
			records = append(records, record)
		}
	}
	return csv.NewWriter(out).WriteAll(records)
}

// csvCell leaves a number's sign alone, though it looks like the start of a formula.
func csvCell(cell document.Cell, writeNumber func(document.Cell) string) string {
	if cell.IsNumber() {
		return writeNumber(cell)
	}
	return Inert(cell.String())
}
