package document

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// variantCount is a column of the table of variants.
type variantCount struct {
	heading string
	// always keeps a column in which every count is 0.
	always bool
	of     func(report.Variant) int
}

func variantCounts(r *report.Report) []variantCount {
	type variant = report.Variant
	traits := r.Traits()
	hasModel := r.Task != ""
	return []variantCount{
		{heading: traits.Drawn, of: func(v variant) int { return v.Clusters }},
		{heading: traits.UnitsHeading, always: true, of: func(v variant) int { return v.Units }},
		{heading: "left out", of: func(v variant) int { return v.LeftOut }},
		{heading: "with a second id", of: func(v variant) int { return v.Linked }},
		{heading: "predictions", always: hasModel, of: func(v variant) int { return v.Predictions }},
		{heading: "labelled", always: hasModel, of: func(v variant) int { return v.Labelled }},
		{heading: "labelled too late", of: func(v variant) int { return statesOf(v).Late }},
		{heading: "censored", of: func(v variant) int { return statesOf(v).Censored }},
		{heading: "unlabelled", of: func(v variant) int { return statesOf(v).Unlabelled }},
		{heading: "awaiting window", of: func(v variant) int { return statesOf(v).Pending }},
	}
}

func statesOf(v report.Variant) report.States {
	if v.States == nil {
		return report.States{Late: v.Late, Pending: v.Pending}
	}
	return *v.States
}

func variantsSection(r *report.Report) []Section {
	columns := slices.DeleteFunc(variantCounts(r), func(c variantCount) bool {
		countsSome := slices.ContainsFunc(r.Variants, func(v report.Variant) bool { return c.of(v) > 0 })
		return c.heading == "" || !c.always && !countsSome
	})
	table := NewTable("variant")
	for _, c := range columns {
		table.Header = append(table.Header, c.heading)
	}
	for _, v := range r.Variants {
		cells := []Cell{Text(v.Key)}
		for _, c := range columns {
			cells = append(cells, Count(c.of(v)))
		}
		table.Add(cells...)
	}
	return []Section{{Title: "Variants", Table: table, Notes: variantNotes(r)}}
}

func variantNotes(r *report.Report) (notes []string) {
	if slices.ContainsFunc(r.Variants, func(v report.Variant) bool { return v.LeftOut > 0 }) {
		notes = append(notes, "Units are left out when a change of weights gave their bucket to another variant.")
	}
	if r.Traits().ServesControl {
		notes = append(notes, "A shadow test: every unit was served "+r.Control+", so no business metric is measured. "+
			"Only the requests that every variant answered count.")
	}
	o := r.Ownership
	if o == nil {
		return notes
	}
	if o.LinkedIDs > 0 {
		notes = append(notes, fmt.Sprintf("%s came through links. Of %s, %s belong to several exposed units.",
			report.Plural(o.ThroughLinks, "outcome"), report.Plural(o.LinkedIDs, "linked id"), Count(o.SharedIDs)))
	}
	if o.NoPrediction+o.SeveralUnits > 0 {
		notes = append(notes, fmt.Sprintf(
			"Of the outcomes that name only a request, %s match no prediction here, and %s match several units.",
			Count(o.NoPrediction), Count(o.SeveralUnits)))
	}
	return notes
}

func variantKeys(r *report.Report) []string { return append([]string{r.Control}, r.Treatments()...) }
