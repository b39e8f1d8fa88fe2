package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestRetention(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", ``, time.Now().Add(-30*day))
	for _, age := range []time.Duration{20 * day, day} {
		s.Send(M{
			"type":       "exposure",
			"experiment": "e",
			"unit":       age.String(),
			"variant":    "control",
			"time":       time.Now().Add(-age),
		})
	}
	s.Analyzer("retain", "off")
	require.Equal(t, 2, s.Report("e").Units())
	require.Contains(t, testkit.Run(t, "analyzer", s.Command("retain", "6m")...).Err, "under a day")
	for _, age := range []string{"10d", "off"} {
		s.Analyzer("retain", age)
		r := s.Report("e")
		require.Equal(t, 1, r.Units())
		require.Contains(t, r.Check("lost_events").Message, "Retention")
	}
	s.Send(M{
		"type": "exposure", "experiment": "e", "unit": "kept", "variant": "control", "time": time.Now().Add(-20 * day),
	})
	require.Equal(t, 2, s.Report("e").Units())
}

func TestRetentionThatFailsToLengthenStillWarns(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", ``, time.Now().Add(-30*day))
	require.NoError(t, s.Ledger.Retain(t.Context(), 40*day))
	away := noError[*app.Backend](t)(app.Open(t.Context(), app.Storage{Data: s.Data, ClickHouse: unreachable(t)}))
	defer away.Close()
	require.Error(t, away.Ledger.Retain(t.Context(), 400*day))

	// In 20 days the table, which still keeps 40, has lost the experiment's first 10.
	now := func() time.Time { return time.Now().Add(20 * day) }
	later := &reporting.Reporter{
		Ledger:  &ledger.Ledger{Warehouse: s.Warehouse, Store: s.Store, Now: now},
		Archive: s.Reporter.Archive, Catalog: s.Catalog, Ship: s.Node.Ship, Now: now,
	}
	r, err := later.Analyse(t.Context(), *s.Catalog.View().Find("e"), reporting.Scope{Shipped: time.Now()})
	require.NoError(t, err)
	require.Contains(t, r.Check("lost_events").Message, "Retention")
}
