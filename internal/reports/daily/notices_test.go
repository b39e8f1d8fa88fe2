package daily_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// pausesOnRevenue takes the direction in which revenue is better.
func pausesOnRevenue(better string) string {
	return `"auto_pause":true,"decision":{"primary":"revenue","min_days":0},
		"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","better":"` + better + `"}]`
}

func TestAPauseIsAnnouncedThoughTheWebhookIsAwayUntilTheNextDay(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(pausesOnRevenue("higher"))
	in := testkit.NewInbox(t, 500, 500, 500)
	c.Visit(time.Minute, 0, 1000, map[string]float64{"control": 10, "treatment": 5})
	require.Error(t, c.RunDaily(scene.Day, in))
	require.Equal(t, experiments.Paused, c.Present().Status)

	require.NoError(t, c.RunDaily(2*scene.Day, in))
	require.NoError(t, c.RunDaily(3*scene.Day, in))
	require.Len(t, in.Received(), 2)
	require.Contains(t, in.Received()[0], "paused automatically")
	require.NotContains(t, in.Received()[1], "paused automatically")
}

// dyingStore takes no more documents once a report has been put in it, as if its process had been killed then.
type dyingStore struct {
	store.Store
	dead atomic.Bool
}

func (s *dyingStore) Put(ctx context.Context, folder, name string, document []byte) error {
	if s.dead.Load() {
		return errors.New("killed")
	}
	s.dead.Store(strings.HasPrefix(folder, "phase-reports/"))
	return s.Store.Put(ctx, folder, name, document)
}

func TestAChangedVerdictIsActedOnThoughTheJobIsKilledAsItStoresTheReport(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(pausesOnRevenue("lower"))
	in := testkit.NewInbox(t)
	c.Visit(time.Minute, 0, 1000, map[string]float64{"control": 10, "treatment": 5})
	require.NoError(t, c.RunDaily(scene.Day, in))
	require.Equal(t, report.Ship, c.Stored()[0].Verdict.Decision)

	c.Put(c.Key, pausesOnRevenue("higher"))
	alive := c.Reporter.Archive.Store
	c.Reporter.Archive.Store = &dyingStore{Store: alive}
	require.ErrorContains(t, c.RunDaily(scene.Day+time.Minute, in), "killed")
	require.Equal(t, report.Rollback, c.Stored()[0].Verdict.Decision)

	c.Reporter.Archive.Store = alive
	require.NoError(t, c.RunDaily(scene.Day+2*time.Minute, in))
	require.Equal(t, experiments.Paused, c.Present().Status)
	require.Len(t, in.Received(), 2)
	require.Contains(t, in.Received()[1], "Correction: the verdict of 2025-03-01 was ship, now rollback")
}

func TestACorrectionIsAnnouncedOnceThoughItsReportIsWithheld(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.Revenue + `,"decision":{"primary":"revenue","min_days":0}`)
	in := testkit.NewInbox(t)
	c.Visit(time.Minute, 0, 1000, map[string]float64{"control": 5, "treatment": 10})
	c.SendAt(time.Minute)
	c.Outcome("purchase", 1, time.Hour, nil, 3)
	c.SendAt(time.Hour)
	require.NoError(t, c.RunDaily(scene.Day, in))
	c.SQL("ALTER TABLE evenhand.events DELETE WHERE name = 'purchase' AND value > 14 SETTINGS mutations_sync = 2")

	for range 3 { // only the first takes anything back, but each is a new revision of the ledger
		_, err := c.Ledger.RetractOutcome(
			t.Context(), "purchase", scene.Start.Add(time.Hour), c.Time(), ledger.Request{})
		require.NoError(t, err)
		require.NoError(t, c.RunDaily(scene.Day+time.Minute, in))
	}
	require.Len(t, in.Received(), 2)
	require.Contains(t, in.Received()[1], "was ship, now continue")
}
