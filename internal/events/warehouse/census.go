package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// cell is a row of an answer that counts the rows of one load, stream and day. A query may leave any of them out.
type cell struct {
	Load uint64 `ch:"load"`
	Type uint8  `ch:"kind"`
	Name string `ch:"stream"`
	Day  uint16 `ch:"day"`
	Rows uint64 `ch:"rows"`
}

const cellSQL = "load, toUInt8(type) AS kind, toString(name) AS stream, day, count() AS rows"

func (c cell) addTo(counts Counts) {
	counts.Add(StreamOf(event.Type(c.Type), c.Name), int(c.Day), int(c.Rows))
}

// Batches has the number of the last batch that counts, by load. A later one may be under way, or have failed and left
// only some of its rows.
type Batches map[LoadID]uint32

// lastOf returns SQL for that of a row's load, with another expression for a load that it lacks.
func (b Batches) lastOf(otherwise string) string {
	loads, last := []LoadID{0}, []uint32{0} // the first release wrote no batches
	for load, number := range b {
		if load != 0 {
			loads = append(loads, load)
			last = append(last, number)
		}
	}
	return fmt.Sprintf("transform(load, %s, %s, toUInt64(%s))", numbers(loads), numbers(last), otherwise)
}

// Census counts the rows that ClickHouse has in some ranges, less those that the view withdraws. It counts every load,
// whether or not the view has it.
func (r Reader) Census(ctx context.Context, counted Batches, ranges ...Range) (map[Load]Counts, error) {
	conditions := []string{"false"}
	for _, within := range ranges {
		conditions = append(conditions, within.sql())
	}
	var cells []struct {
		cell
		Origin string `ch:"way"`
	}
	err := r.conn.Select(withSettings(ctx, scanSettings), &cells, fmt.Sprintf(`
		SELECT %s, toString(origin) AS way FROM %s WHERE (%s) AND batch <= %s%s
		GROUP BY origin, load, type, name, day SETTINGS optimize_move_to_prewhere = 0, max_threads = 1`,
		cellSQL, r.table(eventsTable), strings.Join(conditions, " OR "),
		counted.lastOf("4294967295"), r.notWithdrawn()))
	if err != nil {
		return nil, fmt.Errorf("count the stored events: %w", r.noticing(err))
	}
	found := map[Load]Counts{}
	for _, c := range cells {
		load := Load{ID: LoadID(c.Load), Origin: Origin(c.Origin)}
		if found[load] == nil {
			found[load] = Counts{}
		}
		c.addTo(found[load])
	}
	return found, nil
}

// CountLoad counts the rows that ClickHouse has of one load, with any that are withdrawn.
func (r Reader) CountLoad(ctx context.Context, load LoadID) (Counts, error) {
	return r.countLoad(ctx, load)
}

func (c *connection) countLoad(ctx context.Context, load LoadID) (Counts, error) {
	var cells []cell
	err := c.conn.Select(ctx, &cells, fmt.Sprintf(
		"SELECT %s FROM %s WHERE load = %d AND %s GROUP BY load, type, name, day",
		cellSQL, c.table(eventsTable), load, AllRows.sql()))
	if err != nil {
		return nil, fmt.Errorf("count the stored events: %w", c.noticing(err))
	}
	counts := Counts{}
	for _, found := range cells {
		found.addTo(counts)
	}
	return counts, nil
}
