package archive

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func newArchive(t *testing.T) *Archive {
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return &Archive{Store: s}
}

func made(day, hour, phase int, primary string, losses ...report.Loss) *report.Report {
	asOf := time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC)
	return &report.Report{
		Experiment: "e", Phase: phase, AsOf: asOf, Date: asOf.Format(time.DateOnly), Losses: losses, Variants: []report.Variant{{Key: "a"}, {Key: "b"}},
		Metrics: []report.Metric{{Name: primary, Role: report.Primary}},
	}
}

func TestADaysReportIsReplacedOnlyByALaterOneThatHasLostNoMore(t *testing.T) {
	r := newArchive(t)
	for _, step := range []struct {
		made             *report.Report
		stored, freshest int
	}{
		{made(1, 10, 1, "m"), 10, 10},
		{made(1, 9, 1, "m"), 10, 10},
		{made(1, 11, 1, "m", report.Loss{Events: 5}), 11, 11},
		{made(1, 12, 1, "m", report.Loss{Events: 5, Vanished: true}), 11, 12},
		{made(1, 13, 1, "m"), 13, 13},
	} {
		require.NoError(t, r.keep(t.Context(), step.made))
		stored, err := r.Stored(t.Context(), "e", Latest)
		require.NoError(t, err)
		freshest, err := r.Freshest(t.Context(), "e", Latest)
		require.NoError(t, err)
		require.Equal(t, []int{step.stored, step.freshest}, []int{stored.AsOf.Hour(), freshest.AsOf.Hour()})
	}
}

func TestTheDailySeriesBeginsAgainWithANewPhaseOrPrimary(t *testing.T) {
	r := newArchive(t)
	for i, c := range []struct {
		phase   int
		primary string
		days    int
	}{{1, "m", 1}, {1, "m", 2}, {1, "m", 3}, {2, "m", 1}, {2, "m", 2}, {2, "other", 1}} {
		today := made(1+i, 12, c.phase, c.primary)
		require.NoError(t, r.AddDaily(t.Context(), today))
		require.Len(t, today.Daily.Days, c.days, "day %d", 1+i)
		require.NoError(t, r.keep(t.Context(), today))
	}
}

func TestAcceptancesAddUpWithinOnePhase(t *testing.T) {
	r := newArchive(t)
	require.NoError(t, r.Accept(t.Context(), made(1, 0, 1, "m", report.Loss{ID: "a", Events: 5})))
	require.NoError(t, r.Accept(t.Context(), made(2, 0, 1, "m", report.Loss{ID: "b", Events: 7})))
	for phase, want := range map[int]map[string]int{1: {"a": 5, "b": 7}, 2: {}} {
		accepted, err := r.Accepted(t.Context(), "e", phase)
		require.NoError(t, err)
		require.Equal(t, want, accepted)
	}
}
