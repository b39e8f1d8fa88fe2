package document

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// contents lists a report's sections, in the order in which people ask for them. To add one, write a function that
// builds it, and give it a row here. It then appears in every medium for which it has something to show.
var contents = []entry{
	{build: verdictSection, only: Prose, leads: always, inBreakdown: true}, // a Page has its Summary instead
	{build: noDataSection, only: Page, leads: always, withoutUnits: true, inBreakdown: true},
	{build: armsSection, leads: always},
	{build: watchSection, leads: always, staysOpen: true, withoutUnits: true},
	{build: healthSection, only: Prose, leads: ifUnwell, inBreakdown: true},
	{build: variantsSection, only: Prose}, // a Page has it further down, and the periods too
	{build: periodsSection, only: Prose | Sheet},
	{build: loneValuesSections, leads: always},
	{build: searchSection, leads: always, staysOpen: true, withoutUnits: true},
	{build: decidingLookSections, leads: always},
	{build: ownMetricsSections, leads: always, staysOpen: true},
	{build: viewSections, leads: always},
	{build: draftSection, leads: always},
	{build: operatingPointsSection, leads: always},
	{build: dailySection, leads: always},
	{build: informingMetricsSections, leads: always},
	{build: cocoSection, leads: always},
	{build: otherLookSections},
	{build: plainTermsSection},
	{build: clustersSection},
	{build: scheduleSections},
	{build: judgeSection},
	{build: periodsSection, only: Page},
	{build: weeksSection, leads: ifPointedTo("time_consistency")},
	{build: agesSection, leads: ifPointedTo(report.LaterOutcomes, report.OlderHalf)},
	{build: otherViewsSection},
	{build: curvesSection},
	{build: confusionSections},
	{build: classesSection},
	{build: thresholdsSection, leads: ifAdviceWasAskedFor},
	{build: segmentsSections, leads: ifSegmentsWereAskedFor, inBreakdown: true},
	{build: errorsSection, inBreakdown: true},
	{build: offlineSection},
	{build: driftSection, leads: ifDrifting},
	{build: variantsSection, only: Page, withoutUnits: true},
}

// entry is a row of the contents.
type entry struct {
	// build returns nothing, or sections that are empty, where the report lacks their subject.
	build func(*report.Report) []Section
	// only, if set, keeps the sections to some media.
	only Medium
	// leads says whether the sections are among those that every reader sees. Without it they are one step away.
	leads func(*report.Report) bool
	// staysOpen keeps even a long table unfolded.
	staysOpen bool
	// withoutUnits keeps the sections on the Page of a report that has no unit yet. All others are left off it.
	withoutUnits bool
	// inBreakdown shows the sections to people who asked for a report to be broken down. They see no others.
	inBreakdown bool
}

func (e entry) sections(r *report.Report) []Section {
	isAskedFor := r.By != nil && e.inBreakdown
	leads := isAskedFor || e.leads != nil && e.leads(r)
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
		if !leads {
			s = s.further()
		}
		s.Folded = s.Folded || s.isLong() && !e.staysOpen && !isAskedFor
		sections[i] = s
	}
	return sections
}

// longestOpenTable is the most lines of a table that a reader has to scroll past.
const longestOpenTable = 30

func (s Section) isLong() bool {
	if s.Differences != nil {
		return s.Differences.rowCount() > longestOpenTable
	}
	const header = 1
	return header+len(s.Table.Rows) > longestOpenTable
}

func always(*report.Report) bool { return true }

func ifUnwell(r *report.Report) bool { return r.HealthStatus() != report.OK }

func ifDrifting(r *report.Report) bool { return slices.Contains(r.Verdict.Signs, report.Drifting) }

// ifSegmentsWereAskedFor holds for a file, whose segments were named in the very command that made the report.
func ifSegmentsWereAskedFor(r *report.Report) bool { return r.Phase == 0 }

// ifAdviceWasAskedFor holds where someone has set the false positive rate to advise a threshold at.
func ifAdviceWasAskedFor(r *report.Report) bool {
	for _, model := range eachModel(r) {
		for _, advice := range model.Thresholds {
			if advice.Goal == report.RecallAtFPR && advice.MaxFPR != known.DefaultMaxFPR {
				return true
			}
		}
	}
	return false
}

// ifPointedTo holds where a check of one of the names is not well, or the report has a view of such a name.
func ifPointedTo(names ...string) func(*report.Report) bool {
	return func(r *report.Report) bool {
		byCheck := func(c report.Check) bool { return c.Status != report.OK && slices.Contains(names, c.Check) }
		byView := func(v report.View) bool { return slices.Contains(names, v.Name) }
		return slices.ContainsFunc(r.Health, byCheck) || slices.ContainsFunc(r.Views, byView)
	}
}
