package report_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const sharedTestdata = "../../e2e/testdata"

func parse(t *testing.T, stored string) *report.Report {
	t.Helper()
	r, err := report.Parse([]byte(stored))
	require.NoError(t, err)
	return r
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func firstRelease(t *testing.T, name string) string {
	return readFile(t, filepath.Join("testdata", "first-release", name+".json"))
}

// reportsIn returns the reports in the store of a release's data folder.
func reportsIn(t *testing.T, fixture string) (stored []string) {
	data := t.TempDir()
	require.NoError(t, exec.Command("tar", "-xzf", fixture, "-C", data, "store.db").Run())
	s, err := store.OpenSQLite(t.Context(), filepath.Join(data, "store.db"))
	require.NoError(t, err)
	defer s.Close()
	for _, key := range []string{"e1", "e2", "fraud-v2", "reweighted", "synced"} {
		for _, folder := range []string{"reports/" + key, "phase-reports/" + key} {
			names, err := s.Names(t.Context(), folder)
			require.NoError(t, err)
			for _, name := range names {
				document, err := s.Get(t.Context(), folder, name)
				require.NoError(t, err)
				stored = append(stored, string(document))
			}
		}
	}
	require.NotEmpty(t, stored)
	return stored
}

// requireSaysTheSame checks that every value of a stored report is still there, but for those under one key.
func requireSaysTheSame(t *testing.T, stored string, upgraded *report.Report, except string) {
	t.Helper()
	var compare func(path string, before, after any)
	compare = func(path string, before, after any) {
		switch before := before.(type) {
		case map[string]any:
			for key, value := range before {
				if key != except {
					compare(path+"/"+key, value, after.(map[string]any)[key])
				}
			}
		case []any:
			require.Len(t, after, len(before), path)
			for i, value := range before {
				compare(path, value, after.([]any)[i])
			}
		default:
			require.Equal(t, before, after, path)
		}
	}
	var before, after any
	require.NoError(t, json.Unmarshal([]byte(stored), &before))
	require.NoError(t, json.Unmarshal([]byte(asJSON(t, upgraded)), &after))
	compare("", before, after)
}

func TestTheReportsOfEveryReleasesFixtureSayWhatTheySaid(t *testing.T) {
	for _, fixture := range glob(t, sharedTestdata+"/data-*.tar.gz") {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			method := "hybrid"
			if strings.HasSuffix(fixture, "data-1.tar.gz") {
				method = "sequential"
			}
			for _, stored := range reportsIn(t, fixture) {
				r := parse(t, stored)
				requireSaysTheSame(t, stored, r, "")
				require.Equal(t, method, r.Method)
			}
		})
	}
}

func TestTheFirstReleasesVerdictsAndFiguresStay(t *testing.T) {
	for _, name := range []string{"rollback", "search", "broken-guardrail"} {
		stored := firstRelease(t, name)
		requireSaysTheSame(t, stored, parse(t, stored), "")
	}
}

func TestTheUpgradeLeavesTodaysReportsAlone(t *testing.T) {
	for _, path := range glob(t, sharedTestdata+"/golden/*.json") {
		stored := readFile(t, path)
		require.JSONEq(t, stored, asJSON(t, parse(t, stored)), path)
	}
}

func TestUpgradingTwiceChangesNothingMore(t *testing.T) {
	for _, path := range glob(t, "testdata/first-release/*.json") {
		once := asJSON(t, parse(t, readFile(t, path)))
		require.JSONEq(t, once, asJSON(t, parse(t, once)), path)
	}
}

// rollbackInterval is the one that the reason of that report's verdict quotes.
const rollbackInterval = "-5.423 to -4.587"

func TestAnOldLiveReportIsReadByItsSequence(t *testing.T) {
	r := parse(t, firstRelease(t, "rollback"))
	require.Contains(t, r.Verdict.Reason, rollbackInterval)
	require.Equal(t, rollbackInterval, r.Metric("revenue").Comparisons["treatment"].Reading().CI.String())
	require.Equal(t, "sequential", r.Method)
	require.Equal(t, report.BySequence, r.Verdict.DecidedBy)
}

func TestAnOldReportOfAFileIsReadByOneLook(t *testing.T) {
	r := parse(t, firstRelease(t, "broken-guardrail"))
	c := r.Metric("revenue").Comparisons["treatment"]
	require.Equal(t, c.CI, c.Reading().CI)
	require.Equal(t, report.SingleLook, r.Method)
	require.Equal(t, report.SingleLook, r.Verdict.DecidedBy)
}

func TestOldDaysAreUpgradedInALaterReportInsideAnotherDocument(t *testing.T) {
	later := strings.Replace(firstRelease(t, "rollback"), `"format":1,`, `"format":1,"method":"sequential",`, 1)
	var harmCheck struct{ Report *report.Report }
	require.NoError(t, json.Unmarshal([]byte(`{"report":`+later+`}`), &harmCheck))
	require.Equal(t, rollbackInterval, harmCheck.Report.Daily.Days[0].Comparisons["treatment"].Reading().CI.String())
}

func TestAnOldInvalidReportLosesOnlyItsSignals(t *testing.T) {
	stored := firstRelease(t, "invalid")
	require.Contains(t, stored, `"signal"`)
	r := parse(t, stored)
	require.NotContains(t, asJSON(t, r), `"signal"`)
	requireSaysTheSame(t, stored, r, "signal")
}

func TestAnOldBrokenGuardrailIsMarkedWithNoMargin(t *testing.T) {
	r := parse(t, firstRelease(t, "broken-guardrail"))
	guard := r.Metric("revenue").Comparisons["treatment"].Guardrail
	require.Equal(t, report.Broken, guard.State)
	require.False(t, guard.Margin.Defined())
	require.Nil(t, r.Metric("orders").Comparisons["treatment"].Guardrail)
}

func TestAnOldRoundIsItsPhase(t *testing.T) {
	search := parse(t, firstRelease(t, "search")).Tuning
	require.Equal(t, 6, search.Round, "the last of the six that were planned")
}

func TestAnOldLiftIsNearNormalOnlyWithAFirmControl(t *testing.T) {
	isNearNormal := func(stored string) bool {
		return parse(t, stored).Metric("revenue").Comparisons["treatment"].LiftIsNearNormal()
	}
	stored := firstRelease(t, "rollback") // the control has 200 units, and a value of 11 ± 0.058
	require.True(t, isNearNormal(stored))
	require.False(t, isNearNormal(strings.ReplaceAll(stored, `"units":200`, `"units":99`)))
	require.False(t, isNearNormal(strings.Replace(stored, `"value":11,`, `"value":0.2,`, 1)))
}

func TestAReportOfALaterFormatIsRefused(t *testing.T) {
	_, err := report.Parse([]byte(`{"format": 2}`))
	require.EqualError(t, err, "the report has format 2, and this release reads up to 1")
}

// readFile is testkit.Read, whose package would make these tests link the whole service.
func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
