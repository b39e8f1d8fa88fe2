package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Selection picks stored events to take back. It holds no unit's id, since ClickHouse may log a statement.
type Selection struct {
	condition string
	// chosen goes with the statement as a table of that name, with the columns unit and detail.
	chosen [][2]uint64
}

// OfLoads selects all that some loads stored.
func OfLoads(ids []LoadID) Selection { return Selection{condition: "load IN " + numbers(ids)} }

// OfOutcome selects the outcomes of a name that were received from one time up to another.
func OfOutcome(name string, from, until time.Time) Selection {
	return Selection{condition: fmt.Sprintf(
		"type = 'outcome' AND name = %s AND toUnixTimestamp64Nano(received) BETWEEN %d AND %d",
		literal(name), from.UnixNano(), until.UnixNano()-1)}
}

// OfIdentities selects the events of a type that have one of the identities, and that an import's rows take the place
// of. Those are all but the import's own, from the receipt of the first of these rows on.
func OfIdentities(t event.Type, identities []Identity, by LoadID, firstReceived int64) Selection {
	s := Selection{condition: fmt.Sprintf(
		"type = '%s' AND (%s) IN chosen AND NOT (load = %d AND toUnixTimestamp64Nano(received) >= %d)",
		t, identitySQL, by, firstReceived)}
	for _, identity := range identities {
		s.chosen = append(s.chosen, [2]uint64{identity.unit, identity.rest})
	}
	return s
}

// OfUnits selects the events of the units with some hashes, with every link to them.
func OfUnits(hashes []uint64) Selection {
	const isChosen = " IN (SELECT unit FROM chosen)"
	s := Selection{condition: "unit_hash" + isChosen + " OR type = 'alias' AND xxHash64(alias)" + isChosen}
	for _, hash := range hashes {
		s.chosen = append(s.chosen, [2]uint64{hash})
	}
	return s
}

// In narrows a selection to the rows of one load.
func (s Selection) In(load LoadID) Selection {
	s.condition = fmt.Sprintf("(%s) AND load = %d", s.condition, load)
	return s
}

// OutsideSources leaves out the rows of sources, which a sync would bring back.
func (s Selection) OutsideSources() Selection {
	s.condition = "(" + s.condition + ") AND origin != 'source'"
	return s
}

// attachTo returns a context for a statement that has the condition.
func (s Selection) attachTo(ctx context.Context) (context.Context, error) {
	chosen, err := ext.NewTable("chosen", ext.Column("unit", "UInt64"), ext.Column("detail", "UInt64"))
	for i := 0; i < len(s.chosen) && err == nil; i++ {
		err = chosen.Append(s.chosen[i][0], s.chosen[i][1])
	}
	settings := maps.Clone(scanSettings)
	settings["parallel_distributed_insert_select"] = 0 // which would not send the table on to other shards
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(chosen), clickhouse.WithSettings(settings)), err
}

// Extent describes some rows.
type Extent struct {
	Rows    int      `json:"rows"`
	Streams []Stream `json:"streams"`
	// First and Last are their earliest and latest time.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// Widen gives it the times and streams of another too, but not its rows.
func (e *Extent) Widen(other Extent) {
	if len(other.Streams) == 0 {
		return
	}
	e.First = slices.MinFunc([]time.Time{e.First, other.First}, time.Time.Compare)
	e.Last = slices.MaxFunc([]time.Time{e.Last, other.Last}, time.Time.Compare)
	for _, s := range other.Streams {
		if !slices.Contains(e.Streams, s) {
			e.Streams = append(e.Streams, s)
		}
	}
}

// Describe returns the extent of the rows that any of some selections picks. A row that several do counts as often.
func (r Reader) Describe(ctx context.Context, selections ...Selection) (all Extent, err error) {
	streams := Counts{}
	for _, s := range selections {
		var found []struct {
			cell
			First time.Time `ch:"first"`
			Last  time.Time `ch:"last"`
		}
		attached, err := s.attachTo(ctx)
		if err == nil {
			err = r.conn.Select(attached, &found, `SELECT toUInt8(type) AS kind, toString(name) AS stream,
				count() AS rows, min(time) AS first, max(time) AS last
				FROM `+r.rows(s.condition)+` GROUP BY type, name`)
		}
		if err != nil {
			return all, fmt.Errorf("look for the events: %w", r.noticing(err))
		}
		for _, f := range found {
			if all.Rows == 0 || f.First.Before(all.First) {
				all.First = f.First
			}
			if f.Last.After(all.Last) {
				all.Last = f.Last
			}
			all.Rows += int(f.Rows)
			f.addTo(streams)
		}
	}
	all.Streams = streams.Streams()
	return all, nil
}
