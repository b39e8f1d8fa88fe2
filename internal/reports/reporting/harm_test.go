package reporting

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestAHarmCheckKeepsTheReasonOfAnAlarmOrAHold(t *testing.T) {
	const whole, ofDrop = "The whole reason.", "b is worse."
	for _, c := range []struct {
		verdict report.Verdict
		reason  string
	}{
		{verdict: report.Verdict{Decision: report.Ship, Variant: "c"}, reason: ofDrop},
		{verdict: report.Verdict{Decision: report.Continue, Alarm: &report.Alarm{Variant: "c"}}, reason: whole},
		{verdict: report.Verdict{Decision: report.Continue, Held: true}, reason: whole},
	} {
		r := &report.Report{Variants: []report.Variant{{Key: "a"}, {Key: "b"}, {Key: "c"}}, Verdict: c.verdict}
		r.Verdict.Reason = whole
		r.Verdict.Arms = map[string]report.ArmVerdict{
			"b": {Decision: report.Drop, Reason: ofDrop},
			"c": {Decision: c.verdict.Decision},
		}
		keepOnlyHarm(r)
		require.Equal(t, c.reason, r.Verdict.Reason)
		require.Equal(t, report.Continue, r.Verdict.Decision)
		require.NotContains(t, r.Verdict.Arms, "c")
	}
}
