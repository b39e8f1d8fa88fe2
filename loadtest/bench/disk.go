package main

import (
	"context"
	"fmt"
	"time"

	product "github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// schema4 is the table of events of commit e78510e.
const schema4 = `CREATE TABLE evenhand.schema_4 (
	type Enum8('exposure' = 1, 'prediction' = 2, 'outcome' = 3, 'loss' = 4), name LowCardinality(String), unit String,
	variant LowCardinality(String), phase UInt32, request String, item String, id String,
	time DateTime64(9, 'UTC'), received DateTime64(9, 'UTC'), flags UInt8, value Float64, class String,
	items Array(String), attributes Map(LowCardinality(String), String), batch UInt64, period UInt32,
	unit_hash    UInt64 MATERIALIZED xxHash64(unit),
	unit_check   UInt64 MATERIALIZED cityHash64(unit),
	event_key    UInt64 MATERIALIZED cityHash64(variant, request, item, id),
	request_hash UInt64 MATERIALIZED if(request = '', 0, cityHash64(request)),
	item_hash    UInt64 MATERIALIZED if(item = '', 0, cityHash64(item))
) ENGINE = MergeTree PARTITION BY toYYYYMM(received) ORDER BY (type, name, unit_hash)`

// disk sets the bytes of an event beside those that it took in schema 4, once all parts are merged.
func (b *bench) disk() {
	const (
		orders = 2_000_000
		buyer  = "cityHash64(number) % 200000"
		asUUID = "toString(reinterpretAsUUID(sipHash128(%s)))"
	)
	fillOrders := func(c *clocked, unit, id, received string) {
		values := fmt.Sprintf(`'outcome', 'purchase', %s, %s, toDateTime64(%d, 9) + number AS at, %s, 1,
			cityHash64(number, 1) %% 10000 / 100`, unit, id, c.start.Unix(), received)
		c.fill(newLoad(product.FromNode), "type, name, unit, id, time, received, flags, value", values, orders)
	}
	for _, workload := range []struct {
		name string
		fill func(*clocked)
	}{
		{"a month of predictions and labels", func(c *clocked) {
			c.insert(traffic{units: 2 * someUnits, from: c.start, span: 30 * day})
		}},
		{"orders that were sent, with UUIDs", func(c *clocked) {
			fillOrders(c, fmt.Sprintf(asUUID, buyer), fmt.Sprintf(asUUID, "number, 2"), "at")
		}},
		{"orders that were imported, with numbers", func(c *clocked) {
			atOnce := fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d + number))", time.Now().UnixNano())
			fillOrders(c, "concat('user-', toString("+buyer+"))", "toString(number)", atOnce)
		}},
	} {
		c := b.clocked(fraudDefinition)
		workload.fill(c)
		const columns = "type, name, unit, variant, request, id, time, received, flags, value"
		c.exec("%s", schema4)
		c.exec("INSERT INTO evenhand.schema_4 (%s) SELECT %[1]s FROM evenhand.events WHERE origin = 'node' AND type <= 3",
			columns)
		now, before := c.bytesOfARow("events"), c.bytesOfARow("schema_4")
		row(workload.name, "%.1f bytes each  %.2f× schema 4's", now, now/before)
		c.close()
	}
}

func (w *warehouse) bytesOfARow(table string) (bytes float64) {
	w.exec("OPTIMIZE TABLE evenhand.%s FINAL", table)
	const sql = "SELECT sum(bytes_on_disk) / sum(rows) FROM system.parts WHERE active AND table = ?"
	do(w.conn.QueryRow(context.Background(), sql, table).Scan(&bytes))
	return bytes
}
