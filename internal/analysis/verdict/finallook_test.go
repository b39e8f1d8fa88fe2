package verdict_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// By hand, with 1,000 units an arm: 0.2 is 4.5 standard errors and passes the sequence, and 0.135 passes only the look.
func TestWinnersAreRankedOnOneKindOfInterval(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"variants":[{"key":"control"},{"key":"small"},{"key":"big"}],`+scene.FourDays(""))
	for unit := range 3000 {
		c.Expose(unit, 0, M{"variant": []string{"control", "small", "big"}[unit%3]})
		c.Outcome("purchase", unit, time.Hour, nil, float64(9+unit/3%2*2)+[]float64{0, 0.135, 0.2}[unit%3])
	}
	v := c.ReportAt(4 * scene.Day).Verdict
	require.Equal(t, "big", v.Variant)
	require.Equal(t, report.BySequence, v.DecidedBy)
	require.Equal(t, report.Ship, v.Arms["small"].Decision)
}

func TestALookOnWhoseDayHealthFailedDecidesNothing(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.FourDays(""))
	c.Spend(0, 4, scene.TwoAndAHalfErrors)
	for unit := range 21 { // over 1% of the units by the look, and under 1% of them all
		c.Expose(unit, scene.Day, scene.Arm(unit+1))
	}
	c.Spend(4, 5, scene.TwoAndAHalfErrors)
	r := c.ReportAt(5 * scene.Day)
	scene.RequireVerdict(t, r, report.Inconclusive,
		"no final look, because the multiple_exposures check failed on its day")
	require.Empty(t, r.FinalLook.Metrics)
}

// By hand: from 19:00 on 28 February in New York, 14 days with a pause of one run to 19:00 on 15 March,
// across the change of clocks. The window and the delay add 30 hours, which end on the 17th.
func TestTheFinalLookWaitsForPausesAndWindows(t *testing.T) {
	t.Parallel()
	const definition = `"timezone":"America/New_York","outcome_delay":"6h","metrics":[{"name":"a","kind":"sum",
		"outcome":"o","window":"1d"},{"name":"b","kind":"sum","outcome":"o"}],
		"decision":{"primary":%q,"max_days":14,"guardrails":[{"metric":"a","margin":1}]}`
	// A primary with no window goes on growing while the guardrail's closes, so a stop or a pause then would choose
	// its size.
	for name, choice := range map[string]struct {
		primary string
		act     func(*memory.Scene)
		want    report.LookStatus
	}{
		"a stop, with a window":   {primary: "a", act: (*memory.Scene).Stop, want: report.Taken},
		"a stop, with no window":  {primary: "b", act: (*memory.Scene).Stop, want: report.Forfeited},
		"a pause, with a window":  {primary: "a", act: (*memory.Scene).Pause, want: report.Taken},
		"a pause, with no window": {primary: "b", act: (*memory.Scene).Pause, want: report.Forfeited},
	} {
		c := memory.Launch(t, fmt.Sprintf(definition, choice.primary))
		require.Equal(t, "2025-03-16", c.ReportAt(scene.Day).FinalLook.Date)
		c.Pause()
		c.Set(2 * scene.Day)
		c.Resume()
		ahead := report.FinalLook{
			Status: report.Ahead, Date: "2025-03-17", AsOf: time.Date(2025, 3, 18, 4, 0, 0, 0, time.UTC),
		}
		require.Equal(t, ahead, *c.ReportAt(15 * scene.Day).FinalLook)
		choice.act(c)
		require.Equal(t, choice.want, c.ReportAt(18*scene.Day).FinalLook.Status, name)
	}
}
