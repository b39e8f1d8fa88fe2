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
const numberSQL = `unit_hash, unit_check, event_key, request_hash, time, received, value, phase, flags, type,
	CAST(transform(variant, @variants, arrayEnumerate(@variants), 0) AS UInt8),
	CAST(transform(name, @streams, arrayEnumerate(@streams), 0) AS UInt8)`

var numberSizes = []int{8, 8, 8, 8, 8, 8, 8, 4, 1, 1, 1, 1}

// optional says which further numbers to read. Most experiments have neither, and they would be a sixth of a scan's bytes.
type optional struct{ item, period, probability bool }

var everyColumn = optional{true, true, true}

// streamNames lists what is stored as outcomes, in the order of the streams from scan.Aliases on.
func streamNames(q scan.Query) []string {
	return append([]string{event.AliasesName, event.ProfilesName}, q.Outcomes...)
}

// selection is the columns of one query, and reads their rows. It is for one goroutine.
type selection struct {
	sql  string
	args []any
	// sizes has those of the columns of numbers, which come first. item and period are the places of two, or 0.
	sizes        []int
	item, period int
	numbers      numbers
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

func newSelection(q scan.Query, in optional) *selection {
	s := &selection{sql: numberSQL, sizes: slices.Clone(numberSizes), args: []any{
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("outcomes", list(q.Outcomes)), clickhouse.Named("variants", q.Variants),
		clickhouse.Named("excluded", q.Excluded), clickhouse.Named("asOf", q.AsOf), clickhouse.Named("streams", streamNames(q)),
	}}
	if in.item {
		s.item, s.sql, s.sizes = len(s.sizes), s.sql+", item_hash", append(s.sizes, 8)
	}
	if in.period {
		s.period, s.sql, s.sizes = len(s.sizes), s.sql+", period", append(s.sizes, 4)
	}
	s.columns = len(s.sizes)
	if in.probability {
		s.add("toFloat64OrZero(attributes['"+event.ProbabilityAttribute+"'])", &s.extra.Probability, scan.FirstOutcome)
	}
	if q.Classes {
		s.add("class", &s.extra.Class, scan.Predictions, scan.FirstOutcome)
	}
	if q.Clusters {
		s.add("item", &s.extra.Cluster, scan.Exposures)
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

// take makes a block the one that rows are read from.
func (s *selection) take(block *proto.Block) error { return s.numbers.take(block, s.sizes...) }

func (s *selection) unit(i int) identity {
	return identity{uint64At(s.numbers[0].Buf, i), uint64At(s.numbers[1].Buf, i)}
}

// streamOf takes a type, and the place of a name among streamNames, from 1.
func streamOf(kind, name uint8) uint8 {
	switch event.Type(kind) {
	case event.Exposure:
		return scan.Exposures
	case event.Prediction:
		return scan.Predictions
	}
	return scan.Aliases + name - 1
}

// fill gives rows the block's numbers from a place on, and no extras.
func (s *selection) fill(rows []scan.Row, from int) {
	n := s.numbers
	keys, requests, times, received, values := n[2].Buf, n[3].Buf, n[4].Buf, n[5].Buf, n[6].Buf
	phases, flags, kinds, variants, names := n[7].Buf, n[8].Buf, n[9].Buf, n[10].Buf, n[11].Buf
	for place := range rows {
		r, i := &rows[place], from+place
		r.Stream, r.Flags, r.Variant, r.Phase = streamOf(kinds[i], names[i]), event.Flags(flags[i]), variants[i], uint32At(phases, i)
		r.Key, r.Request, r.Time, r.Received = uint64At(keys, i), uint64At(requests, i), int64(uint64At(times, i)), int64(uint64At(received, i))
		r.Value, r.Item, r.Period, r.Extra = math.Float64frombits(uint64At(values, i)), 0, 0, 0
	}
	for place := 0; place < len(rows) && s.item != 0; place++ {
		rows[place].Item = uint64At(n[s.item].Buf, from+place)
	}
	for place := 0; place < len(rows) && s.period != 0; place++ {
		rows[place].Period = uint32At(n[s.period].Buf, from+place)
	}
}

// readRows adds the block's rows, from one up to another, to a slice.
func (s *selection) readRows(block *proto.Block, from, to int, into *slice) error {
	first := len(into.rows)
	for start, end := from, from; start < to; start = end {
		unit := s.unit(start)
		for end++; end < to && s.unit(end) == unit; {
			end++
		}
		into.add(unit, end-start)
	}
	rows := into.rows[first:]
	s.fill(rows, from)
	for i := 0; i < len(rows) && s.columns > len(s.sizes); i++ {
		if err := s.readCells(block, from+i, &rows[i], into); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) readCells(block *proto.Block, i int, row *scan.Row, into *slice) error {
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
