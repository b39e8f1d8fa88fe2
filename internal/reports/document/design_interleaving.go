package document

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// draftSection has the credit that each ranker earned.
func draftSection(r *report.Report) []Section {
	if r.Design == nil || r.Design.Draft == nil {
		return nil
	}
	draft := r.Design.Draft
	lists := fmt.Sprintf("Interleaved lists: %s.", Count(draft.Lists))
	if draft.Pending > 0 {
		lists += fmt.Sprintf(" Awaiting their window: %s.", Count(draft.Pending))
	}
	if draft.Fallbacks > 0 {
		lists += fmt.Sprintf(" Left out, since a fallback was shown instead: %s.", Count(draft.Fallbacks))
	}
	s := Section{
		Title: "Credit",
		Lines: []string{lists},
		Table: NewTable("ranker", "credit", "went first"),
		Notes: []string{
			"A ranker earns credit from each outcome, such as a click, on an item that it put into the blend.",
			"The preference is the treatment's credit less the control's, as a share of both. " +
				"It runs from -1 to 1, and 0 is none.",
		},
	}
	for _, ranker := range variantKeys(r) {
		row := factRow(r, "(draft)", "", "credit", ranker)
		row.Units = Count(draft.Lists)
		row.Value = Figure(draft.Credit[ranker])
		s.Rows = append(s.Rows, row)
		s.Table.Add(Text(ranker), row.Value, Count(draft.WentFirst[ranker]))
	}
	return []Section{s}
}
