package archive

import (
	"encoding/csv"
	"html"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	goldenReports       = "../../e2e/testdata/golden/"
	firstReleaseReports = "../report/testdata/first-release/"
)

func reportInFile(t *testing.T, path string) *report.Report {
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	r, err := report.Parse(stored)
	require.NoError(t, err)
	return r
}

// everyOutput is one report in each format, and in the table of results.
type everyOutput struct {
	// text, markdown and page have only what people read, with one space between words.
	text, markdown, page string
	// csv has each row's cells by column.
	csv     []map[string]string
	results []warehouse.Result
}

var htmlTags = regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)

func writeEveryOutput(t *testing.T, r *report.Report) everyOutput {
	written := func(name string) string {
		format, err := render.ByName(name)
		require.NoError(t, err)
		format.Full = true
		var out strings.Builder
		require.NoError(t, format.Write(&out, r))
		return out.String()
	}
	words := func(text string) string { return strings.Join(strings.Fields(html.UnescapeString(text)), " ") + " " }
	out := everyOutput{
		results:  resultsOf(r),
		text:     words(written("text")),
		markdown: words(strings.ReplaceAll(written("markdown"), "|", " ")),
		page:     words(htmlTags.ReplaceAllString(written("html"), " ")),
	}
	records, err := csv.NewReader(strings.NewReader(written("csv"))).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		out.csv = append(out.csv, row)
	}
	return out
}

func (out everyOutput) forPeople() map[string]string {
	return map[string]string{"text": out.text, "markdown": out.markdown, "html": out.page}
}

// requireAgreement sets each row of the results against every format. It spells the numbers with package report, and
// so not by way of the document that it tests.
func (out everyOutput) requireAgreement(t *testing.T) {
	exact := func(x *float64) string {
		if x == nil {
			return ""
		}
		return strconv.FormatFloat(*x, 'g', -1, 64)
	}
	number := func(x *float64) float64 {
		if x == nil {
			return math.NaN()
		}
		return *x
	}
	require.NotEmpty(t, out.results)
	for i, result := range out.results {
		for column, want := range map[string]string{
			"metric":        result.Metric,
			"variant":       result.Variant,
			"units":         strconv.FormatUint(result.Units, 10),
			"value":         exact(result.Value),
			"control_value": exact(result.ControlValue),
			"diff":          exact(result.Diff),
			"lift":          exact(result.Lift),
			"deciding_low":  exact(result.Low),
			"deciding_high": exact(result.High),
			"deciding_p":    exact(result.P),
			"signal":        result.Signal,
			"verdict":       result.Decision,
			"health":        result.Health,
		} {
			require.Equal(t, want, out.csv[i][column], "%s of %s", column, result.Metric)
		}
		if result.IsControl {
			continue
		}
		shown := number(result.Value)
		if out.csv[i]["adjusted"] != "" {
			shown = number(result.ControlValue) + number(result.Diff)
		}
		values := report.Figure(number(result.ControlValue)) + " " + report.Figure(shown)
		diff := report.Signed(number(result.Diff))
		interval := report.Interval{number(result.Low), number(result.High)}.String()
		lift := report.SignedPercent(number(result.Lift))
		p := report.PValue(number(result.P))

		inProse := strings.Join([]string{values, diff, interval, lift, p, result.Signal}, " ")
		require.Contains(t, out.text, inProse, result.Metric)
		require.Contains(t, out.markdown, inProse, result.Metric)
		require.Contains(t, out.page, strings.Join([]string{values, diff, lift, interval, p}, " "), result.Metric)
	}
}

func TestEveryFormatAgreesWithTheResults(t *testing.T) {
	for _, folder := range []string{goldenReports, firstReleaseReports} {
		paths, err := filepath.Glob(folder + "*.json")
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				writeEveryOutput(t, reportInFile(t, path)).requireAgreement(t)
			})
		}
	}
}

func TestATreatmentsOwnControlValueIsInEveryOutput(t *testing.T) {
	r := reportInFile(t, firstReleaseReports+"rollback.json")
	c := r.Metric("revenue").Comparisons["treatment"]
	c.ControlValue = new(report.Number(12.5))
	c.ControlUnits = new(150)
	out := writeEveryOutput(t, r)
	out.requireAgreement(t)
	require.Equal(t, 12.5, *out.results[1].ControlValue)
}

func TestAnOldInvalidReportHasNoSignalInAnyOutput(t *testing.T) {
	out := writeEveryOutput(t, reportInFile(t, firstReleaseReports+"invalid.json"))
	out.requireAgreement(t)
	require.False(t, slices.ContainsFunc(out.results, func(row warehouse.Result) bool { return row.Signal != "" }))
	require.NotContains(t, out.page, "✓ better")
}

func TestAnOldBrokenGuardrailIsInEveryFormat(t *testing.T) {
	out := writeEveryOutput(t, reportInFile(t, firstReleaseReports+"broken-guardrail.json"))
	out.requireAgreement(t)
	require.Contains(t, out.text, "Guardrail revenue: broken.")
	require.Contains(t, out.markdown, "Guardrail revenue: broken.")
	require.Contains(t, out.page, "✕ broken")
	revenueInTreatment := out.csv[3]
	require.Equal(t, "broken", revenueInTreatment["guardrail"])
	require.Empty(t, revenueInTreatment["margin"])
}

func TestASegmentOfABrokenPrimaryIsWorseAndNotBroken(t *testing.T) {
	r := reportInFile(t, firstReleaseReports+"rollback.json")
	sameFigures := reportInFile(t, firstReleaseReports+"rollback.json").Metrics
	r.Segments = []report.Segment{{Attribute: "plan", Group: report.Group{Value: "pro"}, Metrics: sameFigures}}
	r.Verdict.Broken = map[string][]string{"treatment": {"revenue"}}
	r.Metric("revenue").Comparisons["treatment"].Guardrail = &report.Guard{Margin: 1, State: report.Broken}
	out := writeEveryOutput(t, r)
	out.requireAgreement(t)
	for format, words := range out.forPeople() {
		own, segments, found := strings.Cut(words, "Segments: revenue")
		require.True(t, found, format)
		require.Contains(t, own, "broken", format)
		require.Contains(t, segments, "worse", format)
		require.NotContains(t, segments, "broken", format)
	}
	segmentInTreatment := out.csv[3]
	require.Equal(t, "worse", segmentInTreatment["signal"])
	require.Empty(t, segmentInTreatment["guardrail"])
}

func TestAnIntervalWithOneEndIsInNoOutput(t *testing.T) {
	r := reportInFile(t, firstReleaseReports+"rollback.json")
	oneEnded := report.Reading{CI: report.Interval{math.Inf(-1), -4.5}, P: 0.01}
	r.Metric("revenue").Comparisons["treatment"].Deciding = &oneEnded
	out := writeEveryOutput(t, r)
	out.requireAgreement(t)
	require.Nil(t, out.results[1].Low)
	require.Nil(t, out.results[1].High)
}

func TestNoFormatMissesTheLiftOfAPreference(t *testing.T) {
	const note = "no lift: the control's value is 0"
	r := reportInFile(t, firstReleaseReports+"rollback.json")
	r.Metric("revenue").Comparisons["treatment"].Note = note
	byUnit := writeEveryOutput(t, r)
	r.Design = &report.Design{Kind: "interleaving", Draft: &report.Draft{}}
	interleaved := writeEveryOutput(t, r)

	interleaved.requireAgreement(t)
	for format, words := range interleaved.forPeople() {
		require.Contains(t, byUnit.forPeople()[format], note, format)
		require.NotContains(t, words, note, format)
	}
	require.Equal(t, note, byUnit.csv[1]["note"])
	require.Empty(t, interleaved.csv[1]["note"])
}
