package document

import (
	"cmp"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Row is one metric in one variant. It is the only way from a report's estimates to a reader: every table of
// comparisons, the CSV and the warehouse's table of results take their cells from rows.
type Row struct {
	// Segment and SegmentValue say which data the row is of. Both are empty for the report's own metrics.
	// Other tables than a segment's have a mark in brackets, such as "(week)".
	Segment, SegmentValue string
	Metric, Role, Better  string
	// Trigger is as in report.Metric.
	Trigger   string
	Variant   string
	IsControl bool
	// Dropped is the date on which the variant was, if it was.
	Dropped string
	// ArmVerdict is the report's on this variant.
	ArmVerdict report.Decision

	Units, Value, SE Cell
	// Adjusted is blank unless the metric is. Beside a difference, people see it in place of the Value.
	Adjusted Cell
	// ValueInterval is blank unless there is nothing to compare with.
	ValueInterval Cell
	// Offline is the value that the variant was expected to have, and Threshold that of its operating point.
	Offline, Threshold Cell
	// JudgeAlone, LabelsAlone and LabelFactor are blank unless a judge has helped with the Value.
	JudgeAlone, LabelsAlone, LabelFactor Cell
	// Note says why the row's Value, or else its comparison, is missing or in doubt.
	Note string

	// Compared is set in a treatment's row. The Comparison of any other row is blank.
	Compared bool
	Comparison
}

// Comparison is a treatment against the control.
type Comparison struct {
	// ControlValue is what this treatment is set against. After a change of weights, each may have its own.
	ControlValue Cell
	Difference
	// Overall is the difference per exposed unit. It is blank unless the metric is a total with a trigger.
	Overall Difference
	// Signal is better, worse or blank.
	Signal Cell
	// Standing is the one judgement to show where there is room for only one: the Signal or the guardrail's state.
	Standing Cell
	// Harmed is blank unless the verdict names the row's segment so. Rule then leaves that segment's units out.
	Harmed Cell
	Rule   string
	// Guardrail is blank unless the metric is one.
	Guardrail Guardrail
	// PlainTerms is blank where the metric can decide nothing, or the control is near 0.
	PlainTerms PlainTerms
	// Caveat is the Note for a table that has no row for the control, so it may be of either side's value.
	Caveat string
	// AdjustedP allows for the number of comparisons. It is only for programs.
	AdjustedP Cell
}

// Difference is a treatment minus the control.
type Difference struct {
	Diff, Lift Cell
	// Shown is the only interval and p-value that people see. They are those of report.Difference.Deciding or, where a
	// difference has no such interval, those of one look.
	Shown Reading

	// The rest is only for programs.
	DiffSE, LiftInterval Cell
	OneLook, Sequential  Reading
}

// Reading is an interval of a difference, and its p-value.
type Reading struct{ Interval, P Cell }

// Guardrail is how a treatment stands on one.
type Guardrail struct {
	// Margin is in the metric's own terms. GivenMargin is as the definition has it, and blank where that is unknown.
	Margin, GivenMargin Cell
	// Limit is the difference at which the harm equals the margin.
	Limit Cell
	// State is holds, open or broken. It is blank in a report that is invalid.
	State Cell
}

// PlainTerms are the figures for weighing a decision, which the verdict does not read.
type PlainTerms struct {
	ChanceToBeat, ExpectedLoss Cell
	ShrunkLift, ShrunkInterval Cell
	Prior                      report.Prior
	Yearly, YearlyInterval     Cell
}

// OwnRows returns the rows of the report's own metrics, as its Document has them.
func OwnRows(r *report.Report) []Row { return ownTable(r).rows() }

// newRow returns the row of a variant that the metric has a value for.
func newRow(r *report.Report, m report.Metric, variant report.Variant) Row {
	v := m.Values[variant.Key]
	row := Row{
		Metric:     m.Name,
		Role:       m.Role,
		Better:     m.Better,
		Trigger:    m.Trigger,
		Variant:    variant.Key,
		IsControl:  variant.Key == r.Control,
		Dropped:    variant.Dropped,
		ArmVerdict: r.Verdict.Arms[variant.Key].Decision,
		Units:      Count(v.Units),
		Value:      Figure(v.Value),
		SE:         Figure(v.SE),
		Note:       v.Note,
	}
	if v.CI != nil {
		row.ValueInterval = Interval(Figure, *v.CI)
	}
	if v.Adjusted != nil {
		row.Adjusted = Figure(*v.Adjusted)
	}
	if v.Offline != nil {
		row.Offline = Figure(*v.Offline)
	}
	if v.OperatingPoint != nil {
		row.Threshold = Setting(v.OperatingPoint.Threshold)
	}
	if v.Judge != nil {
		row.JudgeAlone = Figure(v.Judge.Raw)
		row.LabelsAlone = Figure(v.Judge.Labels)
		row.LabelFactor = Figure(v.Judge.LabelFactor)
	}
	if c := m.Comparisons[variant.Key]; c != nil {
		row.Compared = true
		row.Comparison = newComparison(r, m, variant.Key)
		row.Note = cmp.Or(v.Note, comparisonNote(r, c))
	}
	return row
}

// ShownValue is the one that agrees with the row's difference and lift.
func (row Row) ShownValue() Cell {
	if row.Adjusted.IsBlank() {
		return row.Value
	}
	return row.Adjusted
}

// factRow returns a row that is of no metric of the report, such as a cluster's. The caller fills in its cells.
func factRow(r *report.Report, mark, subject, measure, variant string) Row {
	return Row{
		Segment:      mark,
		SegmentValue: subject,
		Metric:       measure,
		Variant:      variant,
		IsControl:    variant == r.Control,
		ArmVerdict:   r.Verdict.Arms[variant].Decision,
	}
}

func newComparison(r *report.Report, m report.Metric, treatment string) Comparison {
	c := m.Comparisons[treatment]
	shown := Comparison{
		ControlValue: Figure(r.ControlValue(m, treatment)),
		Difference:   newDifference(c.Difference),
		Signal:       Signal(c.Signal),
		Standing:     standing(m, c),
		Guardrail:    newGuardrail(m, c.Guardrail),
		PlainTerms:   newPlainTerms(c),
		Caveat:       caveat(r, m, treatment),
	}
	if c.Overall != nil {
		shown.Overall = newDifference(*c.Overall)
	}
	if c.PAdjusted != nil {
		shown.AdjustedP = PValue(*c.PAdjusted)
	}
	return shown
}

func newDifference(d report.Difference) Difference {
	shown := Difference{
		Diff:         Diff(d.Diff),
		Lift:         Lift(d.Lift),
		Shown:        newReading(d.Reading()),
		DiffSE:       Figure(d.SE),
		LiftInterval: Interval(Lift, d.LiftCI),
		OneLook:      newReading(report.Reading{CI: d.CI, P: d.P}),
	}
	if d.Sequential != nil {
		shown.Sequential = newReading(*d.Sequential)
	}
	return shown
}

func newReading(reading report.Reading) Reading {
	return Reading{Interval: Interval(Diff, reading.CI), P: PValue(reading.P)}
}

// standing prefers a guardrail's state to its signal. A primary that is also a guardrail keeps its signal, unless it
// is broken.
func standing(m report.Metric, c *report.Comparison) Cell {
	if c.Guardrail == nil || c.Guardrail.State == "" {
		return Signal(c.Signal)
	}
	if m.Role == report.Primary && c.Signal != "" && c.Guardrail.State != report.Broken {
		return Signal(c.Signal)
	}
	return Signal(c.Guardrail.State)
}

func newGuardrail(m report.Metric, g *report.Guard) Guardrail {
	if g == nil {
		return Guardrail{}
	}
	shown := Guardrail{Margin: Setting(g.Margin), Limit: Diff(-g.Margin), State: Signal(g.State)}
	if m.Better == string(experiments.Lower) {
		shown.Limit = Diff(g.Margin)
	}
	if g.RelativeMargin != nil {
		shown.GivenMargin = Percent(*g.RelativeMargin)
	} else if g.Margin.Defined() {
		shown.GivenMargin = shown.Margin
	}
	return shown
}

func newPlainTerms(c *report.Comparison) (terms PlainTerms) {
	if b := c.Bayes; b != nil {
		terms.ChanceToBeat = Chance(b.ChanceToBeat)
		terms.ExpectedLoss = Loss(b.ExpectedLoss)
		terms.ShrunkLift = Lift(b.Lift)
		terms.ShrunkInterval = Interval(Lift, b.LiftCI)
		terms.Prior = b.Prior
	}
	if y := c.Yearly; y != nil {
		terms.Yearly = Diff(y.Value)
		terms.YearlyInterval = Interval(Diff, y.CI)
	}
	return terms
}

// comparisonNote leaves out the note of a preference that has its interval. That one only says that there is no
// lift, which a preference never has.
func comparisonNote(r *report.Report, c *report.Comparison) string {
	if r.Traits().MeasuresPreference && c.P.Defined() {
		return ""
	}
	return c.Note
}

func caveat(r *report.Report, m report.Metric, treatment string) string {
	c := m.Comparisons[treatment]
	if note := comparisonNote(r, c); note != "" {
		return note
	}
	for _, side := range []string{treatment, r.Control} {
		if note := m.Values[side].Note; note != "" {
			return "in " + side + ", " + note
		}
	}
	return ""
}
