package document

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// contents lists a report's sections, in the order in which people ask for them. To add one, write a function that
// builds it, and give it a row here. It then appears in every medium for which it has something to show.
var contents = []entry{
	{build: verdictSection, only: Prose, inBreakdown: true}, // a Page has its Summary instead
	{build: noDataSection, only: Page, withoutUnits: true, inBreakdown: true},
	{build: armsSection},
	{build: watchSection, fold: never, withoutUnits: true},
	{build: healthSection, only: Prose, inBreakdown: true},
	{build: variantsSection, only: Prose}, // a Page has it further down, and the periods too
	{build: periodsSection, only: Prose | Sheet},
	{build: loneValuesSection},
	{build: searchSection, fold: never, withoutUnits: true},
	{build: decidingLookSections},
	{build: ownMetricsSections, fold: never},
	{build: viewSections},
	{build: otherLookSections},
	{build: plainTermsSection, fold: always},
	{build: clustersSection},
	{build: scheduleSections},
	{build: draftSection},
	{build: judgeSection},
	{build: operatingPointsSection},
	{build: dailySection},
	{build: periodsSection, only: Page, fold: never},
	{build: weeksSection, fold: asAside("time_consistency")},
	{build: agesSection, fold: asAside(report.LaterOutcomes, report.OlderHalf)},
	{build: informingMetricsSections},
	{build: otherViewsSection, fold: asAside()},
	{build: curvesSection},
	{build: confusionSections},
	{build: classesSection},
	{build: cocoSection},
	{build: thresholdsSection},
	{build: segmentsSections, fold: unlessAskedFor, inBreakdown: true},
	{build: errorsSection, fold: unlessAskedFor, inBreakdown: true},
	{build: offlineSection},
	{build: driftSection, fold: asAside()},
	{build: variantsSection, only: Page, withoutUnits: true},
}

// entry is a row of the contents.
type entry struct {
	// build returns nothing, or sections that are empty, where the report lacks their subject.
	build func(*report.Report) []Section
	// only, if set, keeps the sections to some media.
	only Medium
	// fold says whether a section starts closed. The default is ifLong.
	fold foldRule
	// withoutUnits keeps the sections on the Page of a report that has no unit yet. All others are left off it.
	withoutUnits bool
	// inBreakdown shows the sections to people who asked for a report to be broken down. They see no others.
	inBreakdown bool
}

func (e entry) sections(r *report.Report) []Section {
	fold := e.fold
	if fold == nil {
		fold = ifLong
	}
	sections := e.build(r)
	for i, s := range sections {
		if e.only != 0 {
			s = s.only(e.only)
		}
		if r.Units() == 0 && !e.withoutUnits {
			s = s.only(Prose | Sheet)
		}
		if r.By != nil && !e.inBreakdown {
			s = s.only(Sheet)
		}
		s.Folded = s.Folded || fold(r, s)
		sections[i] = s
	}
	return sections
}

type foldRule func(*report.Report, Section) bool

func never(*report.Report, Section) bool  { return false }
func always(*report.Report, Section) bool { return true }

// longestOpenTable is the most lines of a table that a reader has to scroll past.
const longestOpenTable = 30

func ifLong(_ *report.Report, s Section) bool {
	if s.Differences != nil {
		return s.Differences.rowCount() > longestOpenTable
	}
	const header = 1
	return header+len(s.Table.Rows) > longestOpenTable
}

func unlessAskedFor(r *report.Report, s Section) bool { return r.By == nil && ifLong(r, s) }

// asAside folds what a reader who came for a verdict can pass over, unless a named check or view points to it.
func asAside(names ...string) foldRule {
	return func(r *report.Report, s Section) bool {
		byCheck := func(c report.Check) bool { return c.Status != report.OK && slices.Contains(names, c.Check) }
		byView := func(v report.View) bool { return slices.Contains(names, v.Name) }
		pointedTo := slices.ContainsFunc(r.Health, byCheck) || slices.ContainsFunc(r.Views, byView)
		return ifLong(r, s) || r.Verdict.Decision != report.None && !pointedTo
	}
}
