package scene

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Value returns a metric's value in a variant.
func Value(r *report.Report, metric, variant string) float64 {
	return float64(r.Metric(metric).Values[variant].Value)
}

// Noted stands, in what Amiss returns, for a check that is OK but has a note.
const Noted report.Status = "noted"

// Amiss returns the status of each health check that has found something.
func Amiss(r *report.Report) map[string]report.Status {
	statuses := map[string]report.Status{}
	for _, check := range r.Health {
		if status := StatusOf(check); status != report.OK {
			statuses[check.Check] = status
		}
	}
	return statuses
}

// StatusOf tells a check that is Noted from one that has found nothing.
func StatusOf(check report.Check) report.Status {
	if check.Note {
		return Noted
	}
	return check.Status
}

// Message returns that of a health check, or nothing if the report lacks the check.
func Message(r *report.Report, name string) string {
	for _, check := range r.Health {
		if check.Check == name {
			return check.Message
		}
	}
	return ""
}

// RequireHealthy requires every health check to have found nothing.
func RequireHealthy(t testing.TB, r *report.Report) {
	t.Helper()
	for _, check := range r.Health {
		require.Equal(t, report.OK, StatusOf(check), check.Message)
	}
}

// View returns the first metric of a view, which the report must have.
func View(t testing.TB, r *report.Report, name string) report.Metric {
	t.Helper()
	at := slices.IndexFunc(r.Views, func(v report.View) bool { return v.Name == name })
	require.GreaterOrEqual(t, at, 0, "the report lacks the view %s: %s", name, r.Verdict.Reason)
	return r.Views[at].Metrics[0]
}

// RequireNoDoubtedVerdict requires that a warning withholds metrics, and that none of those has decided.
func RequireNoDoubtedVerdict(t testing.TB, r *report.Report) {
	t.Helper()
	for _, check := range r.Health {
		require.Equal(t, check.Status == report.Warn && len(r.Metrics) > 0, len(check.Withholds) > 0, check.Check)
		for _, name := range check.Withholds {
			if r.Metric(name).Role == "" || r.Verdict.Arms == nil {
				continue
			}
			require.Contains(t, r.Verdict.HeldBy, check.Check)
			require.NotEqual(t, report.Ship, r.Verdict.Decision, check.Check)
			for _, broken := range r.Verdict.Broken {
				require.NotContains(t, broken, name, check.Check)
			}
			if r.Metric(name).Role == report.Primary && len(r.Verdict.Broken) == 0 {
				require.Empty(t, r.Harmful(), check.Check)
			}
		}
	}
}

// RequireVerdict requires a decision, and a part of its reason.
func RequireVerdict(t testing.TB, r *report.Report, want report.Decision, says string) {
	t.Helper()
	require.Equal(t, want, r.Verdict.Decision, r.Verdict.Reason)
	require.Contains(t, r.Verdict.Reason, says)
}

// RequireCounts requires the control's counts of units and predictions.
func RequireCounts(t testing.TB, r *report.Report, want report.Variant) {
	t.Helper()
	want.Key = "control"
	want.States = r.Variants[0].States
	require.Equal(t, want, r.Variants[0])
}

// RequireValues requires the values of some metrics in a variant, to 1e-12.
func RequireValues(t testing.TB, r *report.Report, variant string, want map[string]float64) {
	t.Helper()
	for metric, expected := range want {
		require.InDelta(t, expected, Value(r, metric, variant), 1e-12, metric)
	}
}

// yearly matches the figures for a year, which follow the clock.
var yearly = regexp.MustCompile(`,"yearly":{.*?}`)

// Numbers returns the part of a report that must not depend on how or when events arrived.
func Numbers(t testing.TB, r *report.Report) string {
	t.Helper()
	text, err := json.Marshal([]any{r.Variants, r.Metrics, r.Segments})
	require.NoError(t, err)
	return yearly.ReplaceAllString(string(text), "")
}
