package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

func TestASurplusInOnePlaceHidesNoShortfallInAnother(t *testing.T) {
	b := open(t)
	b.ship(append(orders("order", 10), orders("click", 10)...)...)
	b.ship(orders("order", 3)...)
	b.sql("INSERT INTO evenhand.events SELECT * FROM evenhand.events WHERE name = 'click' OR unit = 'u0'")
	b.lose("name = 'order' AND unit IN ('u7', 'u8', 'u9')")
	// The first load has lost three orders and gained one. Its other gains, and the second load's, make up for none.
	require.Equal(t, 2, b.view().missing)
}

func TestALinkIsProvedHoweverOldItIs(t *testing.T) {
	b := open(t)
	longAgo := time.Now().AddDate(-2, 0, 0)
	b.Now = func() time.Time { return longAgo }
	link := event.Event{Type: event.Alias, Unit: "u1", Alias: "account", Time: longAgo.UnixNano()}
	order := orders("order", 1)[0]
	order.Time = link.Time
	b.ship(link, link.Mirrored(), order)
	b.lose("true")

	recent := warehouse.AllRows.Since(scan.Day(yesterday))
	s, err := b.Snapshot(t.Context(), recent.From)
	require.NoError(t, err)
	defer s.Release()
	recent.Streams = []warehouse.Stream{warehouse.Named("order")}
	links := warehouse.AllRows
	links.Streams = []warehouse.Stream{warehouse.Links}
	proof, err := s.Prove(t.Context(), recent, links)
	require.NoError(t, err)
	require.Len(t, proof.Shortfalls, 1)
	require.Equal(t, 2, proof.Shortfalls[0].Missing, "the link's two rows, and not the old order")
}
