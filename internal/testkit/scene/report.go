package scene

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Value returns a metric's value in a variant.
func Value(r *report.Report, metric, variant string) float64 {
	return float64(r.Metric(metric).Values[variant].Value)
}

// Amiss returns the status of each health check that is not OK.
func Amiss(r *report.Report) map[string]report.Status {
	statuses := map[string]report.Status{}
	for _, check := range r.Health {
		if check.Status != report.OK {
			statuses[check.Check] = check.Status
		}
	}
	return statuses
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

// RequireHealthy requires every health check to be OK.
func RequireHealthy(t testing.TB, r *report.Report) {
	t.Helper()
	for _, check := range r.Health {
		require.Equal(t, report.OK, check.Status, check.Message)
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
