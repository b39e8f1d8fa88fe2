package render

import (
	"cmp"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var decisionLabels = map[report.Decision]string{
	report.Invalid:      "Invalid",
	report.None:         "No verdict",
	report.Rollback:     "Roll back",
	report.Ship:         "Ship",
	report.Drop:         "Drop",
	report.Inconclusive: "Inconclusive",
	report.Continue:     "Continue",
	report.Prefer:       "Prefer",
	report.Steady:       "Steady",
	report.Degraded:     "Degraded",
}

// DecisionLabel is a decision as a heading.
func DecisionLabel(d report.Decision) string { return cmp.Or(decisionLabels[d], string(d)) }

var signs = map[string]string{
	string(report.Ship):         "✓",
	string(report.Rollback):     "✕",
	string(report.Drop):         "✕",
	string(report.Invalid):      "!",
	string(report.Continue):     "→",
	string(report.Inconclusive): "≈",
	string(report.Prefer):       "★",
	string(report.Steady):       "✓",
	string(report.Degraded):     "✕",
	string(report.OK):           "✓",
	string(report.Warn):         "!",
	string(report.Fail):         "✕",
	report.Better:               "✓",
	report.Worse:                "✕",
	document.Harmed:             "✕",
	string(report.Holds):        "✓",
	string(report.Open):         "?",
	string(report.Broken):       "✕",
}

// Sign is the mark that goes with the colour of a decision, a check's status or a signal.
func Sign(state any) string { return cmp.Or(signs[fmt.Sprint(state)], "–") }

// bar places an interval and its estimate, in percent of a width that has zero in the middle.
type bar struct {
	From, Width, At float64
	// Margin is 0 where there is none.
	Margin float64
}

// drawBar returns nil for a row with no interval.
func drawBar(group document.Group, row document.Row) *bar {
	if !row.Shown.Interval.Defined() || !row.Diff.Defined() || group.Reach == 0 {
		return nil
	}
	const middle, halfWidth = 50, 47 // in percent, with room for the round ends
	place := func(cell document.Cell) float64 { return middle + halfWidth*cell.Number()/group.Reach }
	from := place(row.Shown.Interval.Low())
	to := place(row.Shown.Interval.High())
	b := &bar{From: rounded(from), Width: rounded(to - from), At: rounded(place(row.Diff))}
	if row.Guardrail.Limit.Defined() {
		b.Margin = rounded(place(row.Guardrail.Limit))
	}
	return b
}

// repeatsControl reports whether a row shows the same value for the control as the row above, so that it can be muted.
func repeatsControl(group document.Group, place int) bool {
	return place > 0 && group.Rows[place].ControlValue.String() == group.Rows[place-1].ControlValue.String()
}

// heat is the shade of an entry of a confusion matrix: 0 if it is empty, and then 1 to 5 by its share of its row.
func heat(entry document.MatrixEntry) int {
	if entry.Share.IsBlank() {
		return 0
	}
	return 1 + int(4*entry.Share.Number())
}
