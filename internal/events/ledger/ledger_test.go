package ledger_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// Every expected count in these tests is that of the events which the test itself has added.

func TestMain(m *testing.M) { testkit.Main(m) }

// books is a ledger on a real store and a real ClickHouse.
type books struct {
	*ledger.Ledger
	t *testing.T
	// sql runs statements behind the ledger's back.
	sql func(...string)
}

func open(t *testing.T) books {
	t.Parallel()
	return openInTurn(t)
}

func openInTurn(t *testing.T) books {
	s := testkit.Start(t, app.ServiceConfig{})
	return books{Ledger: &ledger.Ledger{Store: s.Store, Warehouse: s.Warehouse, Now: time.Now}, t: t, sql: s.SQL}
}

var yesterday = time.Now().Add(-24 * time.Hour).UnixNano()

// orders gives the units u0, u1 and so on an outcome each, of one name.
func orders(name string, count int) (events []event.Event) {
	for n := range count {
		events = append(events, event.Event{
			Type: event.Outcome, Flags: event.HasValue, Name: name, Unit: fmt.Sprint("u", n), ID: fmt.Sprint(name, n),
			Value: 1, Time: yesterday, Received: yesterday,
		})
	}
	return events
}

func (b books) ship(events ...event.Event) {
	b.t.Helper()
	run := b.NewRun("a node")
	require.NoError(b.t, run.Insert(b.t.Context(), events))
	require.NoError(b.t, run.Record(b.t.Context()))
}

// write returns an import whose rows are in ClickHouse, and which is yet to be published.
func write(ctx context.Context, l *ledger.Ledger, events []event.Event) (*ledger.Change, error) {
	c, err := l.Begin(ctx, warehouse.FromImport, "a test")
	if err != nil {
		return nil, err
	}
	c.Import = c.ID.String()
	for i := 0; i < len(events) && err == nil; i++ {
		err = c.Add(ctx, &events[i])
	}
	if err == nil {
		err = c.Read(ctx, func(*ledger.Snapshot) error { return nil })
	}
	return c, err
}

func (b books) write(events []event.Event) *ledger.Change {
	b.t.Helper()
	c, err := write(b.t.Context(), b.Ledger, events)
	require.NoError(b.t, err)
	return c
}

func (b books) publish(c *ledger.Change) (batch string) {
	b.t.Helper()
	defer c.Close(b.t.Context())
	_, err := c.Publish(b.t.Context())
	require.NoError(b.t, err)
	return c.Import
}

func (b books) snapshot() *ledger.Snapshot {
	b.t.Helper()
	s, err := b.Snapshot(b.t.Context(), ledger.AllTime)
	require.NoError(b.t, err)
	b.t.Cleanup(s.Release)
	return s
}

// view is what a reader gets: its rows by name, or by type where they have none, and how many the proof misses.
type view struct {
	rows    rows
	missing int
}

type rows = map[string]int

func (b books) viewOf(s *ledger.Snapshot) view {
	b.t.Helper()
	v := view{rows: rows{}}
	require.NoError(b.t, s.EachOutsideSources(b.t.Context(), func(e *event.Event) error {
		if e.Name == "" {
			v.rows[e.Type.String()]++
		} else {
			v.rows[e.Name]++
		}
		return nil
	}))
	proof, err := s.Prove(b.t.Context(), warehouse.AllRows)
	require.NoError(b.t, err)
	require.Empty(b.t, proof.Strays)
	for _, short := range proof.Shortfalls {
		require.Zero(b.t, short.Returned)
		v.missing += short.Missing
	}
	return v
}

func (b books) view() view {
	b.t.Helper()
	s := b.snapshot()
	defer s.Release()
	return b.viewOf(s)
}

func (b books) requireWhole(want rows) {
	b.t.Helper()
	require.Equal(b.t, view{rows: want}, b.view())
}

// requireOnDisk counts the rows that ClickHouse has, whether or not they count.
func (b books) requireOnDisk(want int) {
	b.t.Helper()
	const table = "evenhand.events WHERE type NOT IN ('signed_on', 'signed_off')"
	b.sql(fmt.Sprintf("SELECT throwIf(count() != %d, 'another number of rows') FROM %s", want, table))
}

func (b books) lose(condition string) {
	b.t.Helper()
	b.sql("ALTER TABLE evenhand.events DELETE WHERE " + condition + " SETTINGS mutations_sync = 2")
}

// endPins has them all run out now, as those of a killed process do in half a minute.
func (b books) endPins() {
	b.t.Helper()
	const folder = "ledger-pins"
	names, err := b.Store.Names(b.t.Context(), folder)
	require.NoError(b.t, err)
	for _, name := range names {
		require.NoError(b.t, b.Store.Delete(b.t.Context(), folder, name))
	}
}

var asTest = ledger.Request{Writer: "a test"}
