package warehouse

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/engine"
	"github.com/evenhand-ab/evenhand/internal/event"
	"github.com/evenhand-ab/evenhand/internal/join"
)

func TestMain(m *testing.M) {
	engine.RunIfChild()
	m.Run()
}

func open(t *testing.T) *Warehouse {
	// A server far from UTC must give the same answers.
	e, err := engine.Open(t.Context(), engine.Config{Dir: t.TempDir(), ExtraXML: "<timezone>Asia/Shanghai</timezone>"})
	require.NoError(t, err)
	w, err := Open(e.Options(), "")
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, w.Close())
		require.NoError(t, e.Close())
	})
	return w
}

func TestScanGivesEachExposedUnitOnceInAnyNumberOfSlices(t *testing.T) {
	w, asOf := open(t), time.Date(2026, 3, 1, 0, 0, 0, 500_000_000, time.UTC).UnixNano()
	var events []event.Event
	for i := range 300 {
		add := func(kind event.Type, name string, at int64) {
			events = append(events, event.Event{Type: kind, Name: name, Unit: strconv.Itoa(i), Variant: "b", Time: at, Received: asOf, Value: float64(i)})
		}
		if i%3 > 0 {
			add(event.Exposure, "e", asOf-2)
		}
		add(event.Exposure, "other", asOf-2)
		add(event.Outcome, "click", asOf-1)
		add(event.Outcome, "click", asOf)
		add(event.Outcome, "e", asOf-1)
	}
	require.NoError(t, w.Insert(t.Context(), events[:700]))
	require.NoError(t, w.Insert(t.Context(), events[700:]))
	defer func(rows uint64) { rowsPerSlice = rows }(rowsPerSlice)
	for _, rowsPerSlice = range []uint64{1_000_000, 400, 60} {
		seen := map[float64]int{}
		query := join.Query{Experiment: "e", Variants: []string{"a", "b"}, Outcomes: []string{"view", "click"}, Excluded: []string{"1"}, AsOf: asOf}
		require.NoError(t, w.Scan(t.Context(), query, func(rows []join.Row, _ []join.Extra) {
			var got [][3]int64
			for _, r := range rows {
				got = append(got, [3]int64{int64(r.Stream), int64(r.Variant), asOf - r.Time})
			}
			require.ElementsMatch(t, [][3]int64{{join.Exposures, 2, 2}, {join.FirstOutcome + 1, 2, 1}}, got)
			seen[rows[0].Value]++
		}))
		require.Len(t, seen, 199)
		require.ErrorContains(t, w.Scan(t.Context(), query, func([]join.Row, []join.Extra) { panic("a fault") }), "a fault")
	}
}

func TestTablesOfALaterReleaseAreRefused(t *testing.T) {
	w := open(t)
	require.NoError(t, w.ready(t.Context()))
	require.NoError(t, w.migrate(t.Context(), *w.placed.Load()), "migrating again changes nothing")
	require.NoError(t, w.conn.Exec(t.Context(), "INSERT INTO "+w.table("migrations")+" SELECT 99, '', now()"))
	require.ErrorContains(t, w.migrate(t.Context(), *w.placed.Load()), "schema version 99")
}
