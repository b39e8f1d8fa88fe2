package experiments_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
)

const revenueMetrics = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
	{"name":"week","kind":"sum","outcome":"purchase","window":"7d"}],`

func TestAPrimaryThatMustSettleWaitsLongerByDefault(t *testing.T) {
	for decision, days := range map[string]int{
		`{"primary":"revenue"}`:               14,
		`{"primary":"revenue","max_days":10}`: 10,
		`{"primary":"revenue","max_days":40}`: 14,
		`{"primary":"revenue","min_days":0}`:  0,
		`{"primary":"week"}`:                  7,
		`{}`:                                  7,
	} {
		e := must(experiments.New(define(t, revenueMetrics+`"decision":`+decision)))
		require.Equal(t, days, *e.Decision.MinDays, decision)
	}
}

func TestOnlyAStartedExperimentKeepsAMinDaysThatIsLeftOut(t *testing.T) {
	const given = revenueMetrics + `"decision":{"primary":"revenue","min_days":7}`
	leftOut := define(t, revenueMetrics+`"decision":{"primary":"revenue"}`)

	started := running(t, given)
	require.Equal(t, started, must(started.Edit(leftOut, noon)))
	require.Equal(t, 7, *must(started.Restart(leftOut, noon)).Decision.MinDays)

	draft := must(experiments.New(define(t, given)))
	require.Equal(t, 14, *must(draft.Edit(leftOut, noon)).Decision.MinDays)
}
