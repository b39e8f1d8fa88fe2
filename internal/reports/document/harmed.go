package document

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// mostHarmedShown keeps a treatment that harms everyone from burying its verdict.
const mostHarmedShown = 5

// HarmOf says, for a heading, how many groups a verdict names as harmed. It is empty where there is none.
func HarmOf(v report.Verdict) string {
	var groups [][2]string
	for _, h := range v.Harmed {
		if group := [2]string{h.Attribute, h.Value}; !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	if groups == nil {
		return ""
	}
	return report.Agreeing(len(groups), "group is", "groups are") + " harmed"
}

// HarmedLines has a line on each of the first few. A rule gets one of its own, to be copied.
func HarmedLines(v report.Verdict) (lines []string) {
	for _, h := range v.Harmed[:min(len(v.Harmed), mostHarmedShown)] {
		if h.Rule == "" {
			lines = append(lines, h.Reason)
			continue
		}
		advice := " To leave these units out, send " + h.Attribute + " with each decision, and require:"
		lines = append(lines, h.Reason+advice, h.Rule)
	}
	if more := len(v.Harmed) - mostHarmedShown; more > 0 {
		lines = append(lines, fmt.Sprintf("The full report's segments show %d more.", more))
	}
	return lines
}

// markHarm marks the row of a segment that the verdict names as harmed.
func (row *Row) markHarm(v report.Verdict) {
	for _, h := range v.Harmed {
		isOfGroup := h.Attribute == row.Segment && h.Value == row.SegmentValue
		if isOfGroup && h.Metric == row.Metric && h.Variant == row.Variant {
			row.Harmed = Signal(Harmed)
			row.Standing = row.Harmed
			row.Rule = h.Rule
		}
	}
}

// Harmed is the Standing of a comparison that the verdict names so.
const Harmed = "harmed"
