package ingest_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

func TestMain(m *testing.M) {
	engine.RunIfChild()
	m.Run()
}

func openWarehouse(t *testing.T, options *clickhouse.Options) *warehouse.Warehouse {
	w, err := warehouse.Open(options, "")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func workingClickHouse(t *testing.T) *clickhouse.Options {
	e, err := engine.Open(t.Context(), engine.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e.Options()
}

func absentClickHouse(t *testing.T) *clickhouse.Options {
	return &clickhouse.Options{Addr: []string{local.FreeAddress(t)}}
}

func configure(t *testing.T, options *clickhouse.Options) ingest.Config {
	s, err := store.OpenSQLite(t.Context(), t.TempDir()+"/store.db")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return ingest.Config{
		Dir: t.TempDir(), Warehouse: openWarehouse(t, options), Store: s, Now: time.Now, Log: slog.Default(),
	}
}

func expose(n *ingest.Node, units int) {
	var b ingest.Batch
	for unit := range units {
		n.Add(&b, &event.Event{Type: event.Exposure, Name: "e", Unit: strconv.Itoa(unit), Variant: "a"}, n.Now().UnixNano())
	}
	n.WriteExposures(&b)
}

// lateStore cannot be read until it is back.
type lateStore struct {
	store.Store
	back bool
}

func (s *lateStore) Get(ctx context.Context, folder, name string) ([]byte, error) {
	if !s.back {
		return nil, errors.New("the store is away")
	}
	return s.Store.Get(ctx, folder, name)
}

func TestLossesOutlastARestartWhileTheStoreIsAway(t *testing.T) {
	t.Parallel()
	began := time.Now()
	config := configure(t, absentClickHouse(t))
	config.MaxBytes = 1
	node, err := ingest.Open(t.Context(), config)
	require.NoError(t, err)
	expose(node, 7)
	require.NoError(t, node.Close(t.Context()))

	late := &lateStore{Store: config.Store}
	config.Store = late
	config.Warehouse = openWarehouse(t, workingClickHouse(t))
	for _, backBeforeClose := range []bool{false, true} {
		node, err = ingest.Open(t.Context(), config)
		require.NoError(t, err)
		require.NoError(t, node.Ship(t.Context()))
		late.back = backBeforeClose
		require.NoError(t, node.Close(t.Context()))
	}
	require.Equal(t, 7, lost(t, config, began))
}

func lost(t *testing.T, config ingest.Config, since time.Time) (events int) {
	reader, err := config.Warehouse.Reader(t.Context(), warehouse.View{})
	require.NoError(t, err)
	notices, err := reader.Notices(t.Context(), "e", nil, since, time.Now())
	require.NoError(t, err)
	for _, n := range notices {
		events += int(n.Events)
	}
	return events
}

func TestLossesOutlastAProcessThatCouldTellNobody(t *testing.T) {
	t.Parallel()
	began := time.Now()
	config := configure(t, absentClickHouse(t))
	away := &lateStore{Store: config.Store}
	config.MaxBytes, config.Store = 1, away
	node, err := ingest.Open(t.Context(), config)
	require.NoError(t, err)
	expose(node, 7)
	require.NoError(t, node.Close(t.Context()))

	away.back = true
	config.Warehouse = openWarehouse(t, workingClickHouse(t))
	for range 2 {
		node, err = ingest.Open(t.Context(), config)
		require.NoError(t, err)
		require.NoError(t, node.Close(t.Context()))
		require.Equal(t, 7, lost(t, config, began))
	}
}
