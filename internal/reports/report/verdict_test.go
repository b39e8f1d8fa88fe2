package report_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestHarmfulListsTheTreatmentsThatAreYetToBeDropped(t *testing.T) {
	r := report.Report{
		Variants: []report.Variant{{Key: "control"}, {Key: "gone", Dropped: "2026-03-01"}, {Key: "bad"}, {Key: "fine"}},
		Verdict: report.Verdict{Decision: report.Continue, Arms: map[string]report.ArmVerdict{
			"gone": {Decision: report.Drop},
			"bad":  {Decision: report.Drop},
			"fine": {Decision: report.Continue},
		}},
	}
	require.Equal(t, []string{"bad"}, r.Harmful())
}

func TestTheRankerThatLosesIsNotHarmful(t *testing.T) {
	v := report.Verdict{
		Decision: report.Prefer,
		Variant:  "control",
		Arms:     map[string]report.ArmVerdict{"treatment": {Decision: report.Drop}},
	}
	require.False(t, v.FindsHarmful("treatment"))
}

func TestAnOldRollbackFindsItsTreatmentHarmful(t *testing.T) {
	r := parse(t, firstRelease(t, "rollback"))
	require.Empty(t, r.Verdict.Arms)
	require.Equal(t, []string{"treatment"}, r.Harmful())
}
