package render_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func briefText(t *testing.T, r *report.Report) string {
	format, err := render.ByName("text")
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, format.Write(&out, r))
	return out.String()
}

func TestABriefReportLeavesOutNothingThatDecidesOrIsAmiss(t *testing.T) {
	paths, err := filepath.Glob("../../e2e/testdata/golden/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		r, err := report.Parse([]byte(testkit.Read(t, path)))
		require.NoError(t, err)
		text := briefText(t, r)
		words := strings.Join(strings.Fields(text), " ")
		require.Contains(t, words, r.Verdict.Reason, path)
		for _, check := range r.Health {
			if check.Status != report.OK {
				require.Contains(t, words, check.Message, path)
			}
		}
		for _, m := range r.Metrics {
			if m.Role != "" || m.Kind != report.ModelKind {
				require.Regexp(t, `\n  `+m.Name+`\s`, text, path)
			}
		}
		require.NotContains(t, text, "In plain terms", path)
	}
}

// withBrier returns a report that has a minor model metric, and that metric.
func withBrier() (*report.Report, report.Metric) {
	r := wellReport()
	r.Task = "binary"
	brier := revenueOf("b", "c")
	brier.Name, brier.Kind, brier.Role = "brier", report.ModelKind, ""
	r.Metrics = append(r.Metrics, brier)
	return r, brier
}

func TestAMinorMetricIsInABriefReportOnlyIfItGotWorse(t *testing.T) {
	r, brier := withBrier()
	require.NotContains(t, briefText(t, r), "brier")
	require.Contains(t, briefText(t, r), "--full")
	require.Contains(t, shown(t, r, "html"), "More model metrics")
	brier.Comparisons["c"].Signal = report.Worse
	require.Contains(t, briefText(t, r), "brier")
}

func TestTheHeadingSaysWhichOfSeveralToDrop(t *testing.T) {
	r := wellReport()
	r.Verdict.Arms = map[string]report.ArmVerdict{"b": {Decision: report.Continue}, "c": {Decision: report.Drop}}
	for _, format := range formatsForPeople {
		require.Regexp(t, `Drop c ?\. (Verdict: c|C)ontinue`, shown(t, r, format), format)
	}
	r.Variants[2].Dropped = "2026-03-01"
	require.NotContains(t, shown(t, r, "text"), "Drop c")
}

func TestABriefReportHasWhatWasAskedForAndSaysWhoWasLeftOut(t *testing.T) {
	r, _ := withBrier()
	r.Asked = []string{"brier"}
	r.Variants[1].LeftOut = 253
	words := strings.Join(strings.Fields(briefText(t, r)), " ")
	require.Contains(t, words, "brier")
	require.Contains(t, words, "in b (a change of weights left out 253 more)")
}
