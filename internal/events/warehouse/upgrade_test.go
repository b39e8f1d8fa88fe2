package warehouse

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// firstSchema has the statements of commit cd00708, with a retention and 300 rows over three months.
var firstSchema = []string{
	"CREATE DATABASE %s",
	fmt.Sprintf(createMigrations, "%s.migrations"),
	"INSERT INTO %s.migrations SELECT 1, '', now()",
	`CREATE TABLE %s.events (
		type Enum8('exposure' = 1, 'prediction' = 2, 'outcome' = 3, 'loss' = 4), name LowCardinality(String),
		unit String, variant LowCardinality(String), phase UInt32, request String, item String, id String,
		time DateTime64(9, 'UTC'), received DateTime64(9, 'UTC'), flags UInt8, value Float64, class String,
		items Array(String), attributes Map(LowCardinality(String), String),
		unit_hash    UInt64 MATERIALIZED xxHash64(unit),
		unit_check   UInt64 MATERIALIZED cityHash64(unit),
		event_key    UInt64 MATERIALIZED cityHash64(variant, request, item, id),
		request_hash UInt64 MATERIALIZED if(request = '', 0, cityHash64(request)),
		item_hash    UInt64 MATERIALIZED if(item = '', 0, cityHash64(item))
	) ENGINE = MergeTree PARTITION BY toYYYYMM(received) ORDER BY (type, name, unit_hash)
	TTL toDateTime(time) + toIntervalSecond(34560000) DELETE WHERE true`,
	`INSERT INTO %s.events (type, name, unit, id, time, received, flags, value)
		SELECT 'outcome', 'purchase', toString(number), 'a', now() - number * 25920 AS at, at, 1, number
		FROM numbers(300)`,
}

func makeFirstSchema(t *testing.T, w *Warehouse) {
	for _, statement := range firstSchema {
		require.NoError(t, w.conn.Exec(t.Context(), fmt.Sprintf(statement, w.database)))
	}
}

func TestAnUpgradeKeepsTheRowsAndTheRetentionAndTurnsOldInsertsAway(t *testing.T) {
	t.Parallel()
	w := open(t)
	makeFirstSchema(t, w)
	require.NoError(t, w.Ready(t.Context()))

	sum := 0.0
	require.NoError(t, readerOf(w).EachOutsideSources(t.Context(), func(e *event.Event) error {
		sum += e.Value
		return nil
	}))
	require.EqualValues(t, 299*300/2, sum)
	age, err := w.RetentionAge(t.Context())
	require.NoError(t, err)
	require.Equal(t, 400*24*time.Hour, age)

	insert, err := w.conn.PrepareBatch(t.Context(), "INSERT INTO "+w.table(eventsTable)+" (flags)")
	require.NoError(t, err)
	defer insert.Close()
	require.Error(t, insert.Column(0).Append([]uint8{1}), "as both releases write that column")
}
