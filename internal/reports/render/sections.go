package render

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// reportSection is one part of a report, in every format. Each function may be nil, and what has nothing to show is left out.
type reportSection struct {
	// text serves the terminal and Markdown.
	text func(*report.Report) []Section
	// html can have charts. The verdict and health stand above these, in the summary.
	html func(*report.Report) []block
	// csv has only tables of metrics.
	csv func(*report.Report) []metricRows
}

// reportSections are in the order in which people ask for them.
var reportSections = []reportSection{
	{text: one(verdictSection)},
	everywhere(armsSection),
	{text: one(healthSection)},
	{text: one(variantsSection)},
	{text: one(periodsSection), csv: periodRows},
	everywhere(valuesSection),
	{text: one(searchSection), html: one(searchBlock), csv: searchRows},
	ofParts(decidingParts),
	{text: ownComparisons, html: one(decidingBlock), csv: ownRows},
	ofParts(otherParts),
	{text: one(plainTermsSection), html: one(plainTermsBlock)},
	{text: one(designSection), html: one(designBlock), csv: designRows},
	everywhere(judgeSection),
	everywhere(operatingPointsSection),
	{html: one(dailyBlock)},
	{html: one(periodsBlock)},
	{text: one(weeksSection), html: aside(plainly(weeksSection), "time_consistency"), csv: weekRows},
	{html: otherMetricBlocks},
	{text: one(otherViewsSection), html: aside(plainly(otherViewsSection))},
	{html: one(curvesBlock)},
	{text: confusionSections, html: one(confusionBlock)},
	everywhere(classesSection),
	everywhere(cocoSection),
	everywhere(thresholdsSection),
	{text: one(segmentsSection), html: one(segmentsBlock), csv: segmentRows},
	everywhere(segmentValuesSection),
	everywhere(offlineSection),
	{text: one(driftSection), html: aside(one(driftBlock))},
	{html: plainly(variantsSection)},
}

func one[T any](of func(*report.Report) T) func(*report.Report) []T {
	return func(r *report.Report) []T { return []T{of(r)} }
}

func plainly(of func(*report.Report) Section) func(*report.Report) []block {
	return one(func(r *report.Report) block { return plain(of(r)) })
}

// aside folds what a reader who came for a verdict can pass over, unless one of the checks points to it.
func aside(of func(*report.Report) []block, checks ...string) func(*report.Report) []block {
	return func(r *report.Report) []block {
		blocks := of(r)
		warns := slices.ContainsFunc(r.Health, func(c report.Check) bool { return c.Status != report.OK && slices.Contains(checks, c.Check) })
		for i := range blocks {
			blocks[i].Folded = blocks[i].Folded || r.Verdict.Decision != report.None && !warns
		}
		return blocks
	}
}

// everywhere is for words and a table, which look alike in text and in HTML.
func everywhere(of func(*report.Report) Section) reportSection {
	return reportSection{text: one(of), html: plainly(of)}
}

func ofParts(parts func(*report.Report) []part) reportSection {
	return reportSection{
		func(r *report.Report) []Section { return comparisonSections(parts(r)...) },
		func(r *report.Report) []block { return partBlocks(parts(r)) },
		func(r *report.Report) []metricRows { return partRows(parts(r)) },
	}
}

// gather returns every section in one format.
func gather[T any](r *report.Report, format func(reportSection) func(*report.Report) []T) (all []T) {
	for _, s := range reportSections {
		if of := format(s); of != nil {
			all = append(all, of(r)...)
		}
	}
	return all
}

func textSections(r *report.Report) []Section {
	sections := gather(r, func(s reportSection) func(*report.Report) []Section { return s.text })
	top := Section{Title: heading(r), Lines: []string{r.Description}}
	return append([]Section{top}, slices.DeleteFunc(sections, Section.empty)...)
}

func htmlBlocks(r *report.Report) []block {
	if r.Units() == 0 {
		return slices.DeleteFunc([]block{{Section: Section{Title: "No data yet", Lines: []string{
			"No unit had been counted by the time of this report. Metrics and charts appear once there are some.",
		}}}, searchBlock(r), plain(variantsSection(r))}, block.empty)
	}
	return slices.DeleteFunc(gather(r, func(s reportSection) func(*report.Report) []block { return s.html }), block.empty)
}

// csvRows puts the report's own metrics first, wherever they stand in the other formats.
func csvRows(r *report.Report) []metricRows {
	all := gather(r, func(s reportSection) func(*report.Report) []metricRows { return s.csv })
	own := slices.IndexFunc(all, func(rows metricRows) bool { return rows.segment == "" })
	return slices.Concat(all[own:own+1], all[:own], all[own+1:])
}
