package warehouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/dustin/go-humanize"
)

// roomSQL gives the free bytes, and about those of a table's largest part. It needs no grant on a system table.
const roomSQL = `
	SELECT filesystemUnreserved(), toUInt64(ifNull(
		(SELECT any(total_bytes / greatest(total_rows, 1)) FROM system.tables
			WHERE database = @database AND name = @table)
		* (SELECT max(rows) FROM (SELECT count() AS rows FROM %s GROUP BY _part)), 0))`

// requireRoomToRewrite refuses to begin a deletion that ClickHouse would wait for ever to make. It rewrites one part at
// a time, and begins only with a tenth more free than the part's size. A quarter more allows for the estimate.
func (c *connection) requireRoomToRewrite(ctx context.Context) error {
	t, err := c.place(ctx)
	for i := 0; err == nil && i < len(t.hosts); i++ {
		err = c.on(t.hosts[i], func(conn driver.Conn) error {
			var free, largestPart uint64
			err := conn.QueryRow(ctx, fmt.Sprintf(roomSQL, c.localTable(eventsTable)),
				clickhouse.Named("database", c.database), clickhouse.Named("table", c.localName(eventsTable)),
			).Scan(&free, &largestPart)
			if needed := largestPart + largestPart/4; err == nil && free < needed {
				return fmt.Errorf("ClickHouse's disk has %s free, and deleting rows takes %s; make room, and run "+
					"this again", humanize.IBytes(free), humanize.IBytes(needed))
			}
			return err
		})
	}
	return err
}
