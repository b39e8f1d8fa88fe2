package reporting_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// secondRound is a search whose first round is settled. By hand, its arms spent 10 and 20 more than the control, and
// the second round's arm 10 more.
func secondRound(t *testing.T) *testkit.Scene {
	t.Parallel()
	const search = `,"variants":[{"key":"control"}],"tuning":{"space":{"n":{"choices":[1,2]}},"days":1}`
	c := testkit.NewStage(t).Scene(scene.DecidesOnRevenue + search)
	for unit := range 30 {
		c.Expose(unit, 0, testkit.M{"variant": []string{"control", "r1-1", "r1-2"}[unit%3]})
		c.Outcome("purchase", unit, 0, nil, float64(unit%3*10+unit%2), orderOf(unit))
	}
	c.ReportAt(day)
	c.Act(c.Key, "advance", nil)
	for unit := 120; unit < 150; unit++ {
		c.Expose(unit, day+time.Hour, testkit.M{"variant": []string{"control", "best"}[unit%2]})
		c.Outcome("purchase", unit, day+time.Hour, nil, float64(unit%2*10+unit%3), orderOf(unit))
	}
	require.InDeltaSlice(t, []float64{10, 20, 10}, gainsAt(c, 3*day), 1e-9)
	return c
}

func orderOf(unit int) testkit.M { return testkit.M{"id": fmt.Sprint("o", unit)} }

func gainsAt(c *testkit.Scene, now time.Duration) (gains []float64) {
	for _, trial := range c.ReportAt(now).Tuning.Trials {
		gains = append(gains, float64(trial.Diff))
	}
	return gains
}

func TestACancellationReachesARoundWhoseWindowsHaveClosed(t *testing.T) {
	c := secondRound(t)
	for unit := 2; unit < 30; unit += 3 {
		c.Outcome("purchase", unit, 3*day, nil, 0, orderOf(unit))
	}
	for range 2 {
		require.InDeltaSlice(t, []float64{10, -0.5, 10}, gainsAt(c, 4*day), 1e-9)
	}
}

// betweenRounds calls meanwhile when a report has come to a settled round.
type betweenRounds struct {
	store.Store
	meanwhile func()
}

func (s betweenRounds) Get(ctx context.Context, folder, name string) ([]byte, error) {
	if folder == "settled-rounds" {
		s.meanwhile()
	}
	return s.Store.Get(ctx, folder, name)
}

func TestAllRoundsOfAReportSeeARetractionOrNoneDoes(t *testing.T) {
	c := secondRound(t)
	c.Reporter.Archive.Store = betweenRounds{Store: c.Store, meanwhile: func() {
		_, _ = c.Ledger.RetractOutcome(t.Context(), "purchase", scene.Start, scene.Start.Add(9*day), ledger.Request{})
	}}
	require.InDeltaSlice(t, []float64{10, 20, 10}, gainsAt(c, 3*day), 1e-9)
	require.InDeltaSlice(t, []float64{0, 0, 0}, gainsAt(c, 3*day), 1e-9)
}
