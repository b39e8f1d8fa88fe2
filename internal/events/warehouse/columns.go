package warehouse

import (
	"fmt"
	"math"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// numberSQL has the columns that every scan reads, and numberSizes their bytes.
// transform works on a LowCardinality column's dictionary; indexOf would read every row.
const numberSQL = `unit_hash, unit_check, event_key, request_hash, item_hash, time, received, value, phase, flags, type,
	CAST(transform(variant, @variants, arrayEnumerate(@variants), 0) AS UInt8),
	CAST(transform(name, @outcomes, arrayEnumerate(@outcomes), 0) AS UInt8), period`

var numberSizes = []int{8, 8, 8, 8, 8, 8, 8, 8, 4, 1, 1, 1, 1, 4}

// streams goes by event.Type. An outcome's is counted on from its own.
var streams = [...]uint8{event.Exposure: scan.Exposures, event.Prediction: scan.Predictions, event.Alias: scan.Aliases, event.Profile: scan.Profiles, event.Outcome: scan.FirstOutcome - 1}

func (n numbers) fill(row *scan.Row, i int) {
	row.Key, row.Request, row.Item = n.uint64(2, i), n.uint64(3, i), n.uint64(4, i)
	row.Time, row.Received, row.Value = int64(n.uint64(5, i)), int64(n.uint64(6, i)), math.Float64frombits(n.uint64(7, i))
	row.Phase, row.Period, row.Flags, row.Variant = n.uint32(8, i), n.uint32(13, i), event.Flags(n.uint8(9, i)), n.uint8(11, i)
	if row.Stream = streams[n.uint8(10, i)]; event.Type(n.uint8(10, i)) == event.Outcome {
		row.Stream += n.uint8(12, i)
	}
}

// selection is the columns of one query, and reads their rows. It is for one goroutine.
type selection struct {
	sql  string
	args []any
	// cells goes by stream, with the last for all outcomes. They fill extra, a cell at a time.
	cells     [scan.FirstOutcome + 1][]cell
	columns   int
	extra     scan.Extra
	texts     scan.Texts
	withTexts bool
	// attributes is as long as the longest list that a stream has.
	attributes []string
	widths     [scan.FirstOutcome + 1]int
}

type cell struct {
	column int
	into   any
}

func newSelection(q scan.Query) *selection {
	s := &selection{sql: numberSQL, columns: len(numberSizes), args: []any{
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("outcomes", list(q.Outcomes)), clickhouse.Named("variants", q.Variants),
		clickhouse.Named("excluded", q.Excluded), clickhouse.Named("asOf", q.AsOf),
	}}
	if q.Classes {
		s.add("class", &s.extra.Class, scan.Predictions, scan.FirstOutcome)
	}
	if q.Items {
		s.add("arrayMap(i -> cityHash64(i), items)", &s.extra.Items, scan.Predictions)
	}
	if s.withTexts = q.Texts; q.Texts {
		s.add("unit", &s.texts.Unit, scan.Exposures)
		s.add("request", &s.texts.Request, scan.Predictions)
		s.add("item", &s.texts.Item, scan.Predictions)
		s.add("items", &s.texts.Items, scan.Predictions)
		s.add("attributes", &s.texts.Attributes, scan.Predictions)
	}
	s.attributes = make([]string, max(len(q.Segments), len(q.OfPredictions), len(q.OfOutcomes)))
	s.addAttributes(q.Segments, scan.Exposures, scan.Profiles)
	s.addAttributes(q.OfPredictions, scan.Predictions)
	s.addAttributes(q.OfOutcomes, scan.FirstOutcome)
	return s
}

func (s *selection) add(sql string, into any, streams ...int) {
	for _, stream := range streams {
		s.cells[stream] = append(s.cells[stream], cell{s.columns, into})
	}
	s.sql, s.columns = s.sql+", "+sql, s.columns+1
}

func (s *selection) addAttributes(names []string, streams ...int) {
	for i, name := range names {
		parameter := fmt.Sprint("attribute", s.columns)
		s.args = append(s.args, clickhouse.Named(parameter, name))
		s.add("attributes[@"+parameter+"]", &s.attributes[i], streams...)
	}
	for _, stream := range streams {
		s.widths[stream] = len(names)
	}
}

// readRow adds a block's row to a slice. from has the block's numbers.
func (s *selection) readRow(block *proto.Block, from numbers, i int, into *slice) error {
	row := into.add(identity{from.uint64(0, i), from.uint64(1, i)})
	from.fill(row, i)
	stream := min(row.Stream, scan.FirstOutcome)
	if len(s.cells[stream]) == 0 {
		return nil
	}
	s.extra, s.texts = scan.Extra{}, scan.Texts{}
	for _, c := range s.cells[stream] {
		if err := block.Columns[c.column].ScanRow(c.into, i); err != nil {
			return err
		}
	}
	if s.extra.Attributes = slices.Clone(s.attributes[:s.widths[stream]]); s.withTexts {
		s.extra.Texts = new(s.texts)
	}
	row.Extra = into.keep(s.extra)
	return nil
}
