package render_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var formatsForPeople = []string{"text", "markdown", "html"}

// revenueOf has a comparison for each of the treatments.
func revenueOf(treatments ...string) report.Metric {
	m := report.Metric{
		Name: "revenue", Role: report.Primary,
		Values:      map[string]report.Value{"a": {Value: 10, Units: 5}},
		Comparisons: map[string]*report.Comparison{},
	}
	for _, key := range treatments {
		m.Values[key] = report.Value{Value: 12, Units: 5}
		m.Comparisons[key] = &report.Comparison{Difference: report.Difference{Diff: 2}}
	}
	return m
}

func wellReport() *report.Report {
	return &report.Report{
		Experiment: "e", Control: "a", Alpha: 0.05, Notes: []string{"A remark."},
		Variants: []report.Variant{{Key: "a", Units: 5}, {Key: "b", Units: 5}, {Key: "c", Units: 5}},
		Metrics:  []report.Metric{revenueOf("b", "c")},
		Verdict:  report.Verdict{Decision: report.Continue, Reason: "Too early."},
		Health: []report.Check{
			{Check: "sample_ratio", Question: report.OfSplit, Status: report.OK, Message: "Fair."},
			{Check: "giant_unit", Question: report.OfOutliers, Status: report.OK, Note: true, Message: "A remark."},
		},
	}
}

// shown returns what a reader of a format sees, with no tags and no breaks in its lines.
func shown(t *testing.T, r *report.Report, name string) string {
	format, err := render.ByName(name)
	require.NoError(t, err)
	format.Full = true
	var out strings.Builder
	require.NoError(t, format.Write(&out, r))
	text := regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>|\|`).ReplaceAllString(out.String(), " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
}

func TestAReportThatIsWellSaysSoOnceAndNamesNoCheck(t *testing.T) {
	for _, format := range formatsForPeople {
		text := strings.ToLower(shown(t, wellReport(), format))
		require.Equal(t, 1, strings.Count(text, "every check passes"), format)
		require.Equal(t, 1, strings.Count(text, "a remark."), format)
		require.NotRegexp(t, `sample_ratio|giant_unit|fair|held|alarm`, text, format)
	}
	require.NotRegexp(t, `health_questions|held_by|alarm`, shown(t, wellReport(), "csv"))
}

func TestEachQuestionThatIsNotWellHasOneLine(t *testing.T) {
	r := wellReport()
	r.Health = append(r.Health,
		report.Check{Check: "feed", Question: report.OfEvents, Status: report.Warn, Message: "Silent."},
		report.Check{
			Check: "labels", Question: report.OfRows, Status: report.Warn, Message: "Odd.", Withholds: []string{"auc"},
		},
		report.Check{Check: "lost", Question: report.OfEvents, Status: report.Fail, Message: "Gone."},
	)
	for _, format := range formatsForPeople {
		require.Regexp(t, `(?i)fail Did all events arrive\? lost: Gone\. feed: Silent\. .{0,2}`+
			`warn Are the arms measured on like rows\? labels: Odd\. Withheld: auc\. .{0,2}`+
			`ok:? Every other check passes\.`, shown(t, r, format), format)
	}
	require.Regexp(t, `,health_questions .*,fail,events rows `, shown(t, r, "csv"))
}

func TestAnEarlierReleasesChecksEachShow(t *testing.T) {
	r := wellReport()
	r.Health = []report.Check{
		{Check: "first", Status: report.Warn, Message: "One."},
		{Check: "second", Status: report.Warn, Message: "Two."},
		{Check: "third", Status: report.Fail, Message: "Three."},
	}
	for _, format := range formatsForPeople {
		require.Regexp(t, `(?i)fail third: Three\. .{0,2}warn first: One\. .{0,2}warn second: Two\.`,
			shown(t, r, format), format)
	}
}

func TestAnAlarmLeadsAndAHoldIsInTheHeading(t *testing.T) {
	r := wellReport()
	r.Verdict.Alarm = &report.Alarm{Variant: "b", Metric: "revenue"}
	r.Verdict.Held = true
	r.Verdict.HeldBy = []string{"feed"}
	for _, format := range formatsForPeople {
		require.Regexp(t, `Alarm: b may be doing grave harm to revenue\. .{0,9}[cC]ontinue \(held\) Too early`,
			shown(t, r, format), format)
	}
	require.Regexp(t, `,held_by,alarm .*,feed,b may be doing grave harm to revenue`, shown(t, r, "csv"))
}

func TestAWithheldPrimaryIsNotCalledBetterAtTheTopOfThePage(t *testing.T) {
	r := wellReport()
	r.Variants = r.Variants[:2]
	r.Metrics[0].Comparisons["b"].Signal = report.Better
	r.Metrics[0].Comparisons["b"].Bayes = &report.Bayes{ChanceToBeat: 0.99}
	require.Regexp(t, `12\.00, better Chance to beat a`, shown(t, r, "html"))
	r.Health = []report.Check{{Check: "feed", Status: report.Warn, Withholds: []string{"revenue"}}}
	require.Regexp(t, `12\.00, withheld Units`, shown(t, r, "html"))
}

func TestAViewHasItsTitleAndOnlyTheTreatmentsThatItCompares(t *testing.T) {
	r := wellReport()
	guardrail := revenueOf("c")
	guardrail.Name = "returns"
	r.Views = []report.View{
		{Name: "uncapped", Title: "With no cap", Metrics: []report.Metric{revenueOf("b"), guardrail}},
		{Name: report.FirstPredictions, Metrics: []report.Metric{revenueOf("b")}},
	}
	for _, format := range formatsForPeople {
		require.Regexp(t, `With no cap.*First predictions only`, shown(t, r, format), format)
	}
	text := shown(t, r, "text")
	require.Equal(t, 1, strings.Count(text, "returns"))
	require.NotContains(t, text, "First predictions only: c")
}

func TestAgesShowInEveryFormat(t *testing.T) {
	r := wellReport()
	r.Ages = []report.Age{
		{From: 0, Through: new(0), Metric: revenueOf("b")},
		{From: 1, Through: new(2), Metric: revenueOf("b")},
		{From: 14, Metric: revenueOf("b")},
	}
	for _, format := range formatsForPeople {
		require.Regexp(t, `revenue, by days since exposure.* 0 b 10.* 1 to 2 b 10.* 14 on b 10`,
			shown(t, r, format), format)
	}
	require.Regexp(t, `\(age\),0,revenue.*\(age\),1 to 2,revenue.*\(age\),14 on,revenue`, shown(t, r, "csv"))
}
