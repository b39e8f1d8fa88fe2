package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestAFileThatWasAppliedUnderTheOldDefaultOfMinDaysIsUnchanged(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	definition := func(decision string) string {
		return `{"key":"e","variants":[{"key":"a"},{"key":"b"}],
			"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}],
			"decision":{"primary":"revenue"` + decision + `}}`
	}
	apply := func(decision string, flags ...string) string {
		args := []string{"apply", testkit.File(t, "e.json", definition(decision)), "--url", s.Base}
		return testkit.MustRun(t, "assign", append(args, flags...)...)
	}
	minDays := func() int { return *s.Catalog.View().Find("e").Decision.MinDays }

	// An earlier release stored 7 for a file that gave no min_days.
	s.OK("PUT", "/v1/experiments/e", definition(`,"min_days":7`), nil)
	s.OK("PUT", "/v1/experiments/e/applied", definition(""), nil)
	require.Equal(t, "e: unchanged (version 1, draft)\n", apply(""))
	s.Act("e", "start", nil)
	require.Equal(t, "e: unchanged (version 2, running)\nThis was a dry run; nothing was changed.\n",
		apply("", "--dry-run"))

	s.OK("PUT", "/v1/experiments/e", definition(""), nil)
	s.Act("e", "restart", M{"decision": M{"primary": "revenue"}})
	require.Equal(t, 7, minDays())

	require.Contains(t, apply(`,"min_days":10`), "e: updated", "the stored 7 is nobody's change, so no conflict")
	require.Contains(t, apply(""), "e: unchanged")
	require.Equal(t, 10, minDays())
}
