package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// argumentsOf gives the parameters that the SQL of any scan may name.
func argumentsOf(q scan.Query) []any {
	enrolling := []string{event.Exposure.String()}
	if q.PredictionsEnrol {
		enrolling = append(enrolling, event.Prediction.String())
	}
	return []any{
		clickhouse.Named("enrolling", enrolling),
		clickhouse.Named("experiment", q.Experiment),
		clickhouse.Named("variants", q.Variants),
		clickhouse.Named("outcomes", list(q.Outcomes)),
		clickhouse.Named("excluded", q.Excluded),
		clickhouse.Named("segments", len(q.Segments)),
		clickhouse.Named("asOf", q.AsOf),
	}
}

// placeOfOutcome is that of a row's name among the query's outcomes, from 1.
const placeOfOutcome = "CAST(transform(name, @outcomes, arrayEnumerate(@outcomes), 0) AS UInt8)"

// scanColumns is the columns of one query, and turns each block of them into rows. It is for one goroutine.
type scanColumns struct {
	// expressions and columns follow each other. args has the parameters that the expressions name.
	expressions []string
	columns     proto.Results
	args        []any

	// These columns fill every scan.Row.
	unitHash, unitCheck, key, request, item proto.ColUInt64
	time, received                          proto.ColDateTime64
	value                                   proto.ColFloat64
	phase, period                           proto.ColUInt32
	flags                                   proto.ColUInt16
	live                                    proto.ColBool
	variant, name                           proto.ColUInt8
	kind                                    proto.ColInt8

	// probability goes into the Extra of a row that has one.
	probability proto.ColFloat64
	// cells has the further columns that fill a scan.Extra. It goes by stream, with the last entry for all outcomes.
	cells [scan.FirstOutcome + 1][]copier
}

// copier copies one row's value from a column into that row's Extra.
type copier func(row int, extra *scan.Extra)

func newScanColumns(q scan.Query) *scanColumns {
	s := &scanColumns{args: argumentsOf(q)}
	s.add("unit_hash", &s.unitHash)
	s.add("unit_check", &s.unitCheck)
	s.add("event_key", &s.key)
	s.add("request_hash", &s.request)
	s.add("item_hash", &s.item)
	s.add("time", &s.time)
	s.add("received", &s.received)
	s.add("value", &s.value)
	s.add("phase", &s.phase)
	s.add("period", &s.period)
	s.add("flags", &s.flags)
	s.add("live", &s.live)
	s.add("type", &s.kind)
	// transform works on a LowCardinality column's dictionary, where indexOf would read every row.
	s.add("CAST(transform(variant, @variants, arrayEnumerate(@variants), 0) AS UInt8)", &s.variant)
	s.add(placeOfOutcome, &s.name)
	s.add("probability", &s.probability)

	if q.Classes {
		setClass := func(e *scan.Extra, class string) { e.Class = class }
		addCell(s, "class", new(proto.ColStr), setClass, scan.Predictions, scan.FirstOutcome)
	}
	if q.Clusters {
		setCluster := func(e *scan.Extra, cluster string) { e.Cluster = cluster }
		addCell(s, "cluster", new(proto.ColStr), setCluster, scan.Exposures)
	}
	if q.Items {
		setItems := func(e *scan.Extra, hashes []uint64) { e.Items = hashes }
		addCell(s, "arrayMap(i -> cityHash64(i), items)", new(proto.ColUInt64).Array(), setItems, scan.Predictions)
	}
	if q.Teams {
		setTeams := func(e *scan.Extra, teams []string) { e.Teams = teams }
		addCell(s, "teams", new(proto.ColStr).Array(), setTeams, scan.Predictions)
	}
	if q.Scores {
		s.addScores()
	}
	if q.Texts {
		s.addTexts()
	}
	if q.TextsOfOutcomes {
		s.addTextsOfEvents(scan.FirstOutcome)
	}
	s.addAttributes(q.Segments, scan.Exposures, scan.Profiles)
	if len(q.OfPredictions) <= mostLookedUp {
		s.addAttributes(q.OfPredictions, scan.Predictions)
	} else {
		s.addAllAttributes(q.OfPredictions)
	}
	s.addAttributes(q.OfOutcomes, scan.FirstOutcome)
	return s
}

func (s *scanColumns) sql() string { return strings.Join(s.expressions, ", ") }

func (s *scanColumns) add(expression string, column proto.ColResult) {
	s.expressions = append(s.expressions, expression)
	s.columns = append(s.columns, proto.ResultColumn{Data: column})
}

// addCell adds a column whose values go, by set, into the extras of some streams' rows.
func addCell[T any](s *scanColumns, sql string, column proto.ColumnOf[T], set func(*scan.Extra, T), streams ...int) {
	s.add(sql, column)
	for _, stream := range streams {
		s.cells[stream] = append(s.cells[stream], func(row int, extra *scan.Extra) { set(extra, column.Row(row)) })
	}
}

func (s *scanColumns) addAttributes(names []string, streams ...int) {
	for i, name := range names {
		parameter := fmt.Sprint("attribute", len(s.columns))
		s.args = append(s.args, clickhouse.Named(parameter, name))
		addCell(s, "attributes[@"+parameter+"]", new(proto.ColStr), func(e *scan.Extra, value string) {
			if e.Attributes == nil {
				e.Attributes = make([]string, len(names))
			}
			e.Attributes[i] = value
		}, streams...)
	}
}

// mostLookedUp bounds the attributes that ClickHouse picks out, which costs it a pass over all of a row's for each.
const mostLookedUp = 3

// addAllAttributes fetches all of each prediction's as lines of one text, with the place of each among some names. They
// are JSON, which has no line break.
func (s *scanColumns) addAllAttributes(names []string) {
	wanted := slices.Compact(slices.Sorted(slices.Values(names)))
	s.args = append(s.args, clickhouse.Named("attributeNames", wanted))
	var places proto.ColUInt8
	ofRows := proto.NewArray(&places)
	s.add("CAST(arrayMap(key -> transform(key, @attributeNames, arrayEnumerate(@attributeNames), 0), "+
		"mapKeys(attributes)) AS Array(UInt8))", ofRows)
	lines := new(proto.ColStr)
	s.add("arrayStringConcat(mapValues(attributes), char(10))", lines)
	askedAt := make([][]int, 1+len(wanted)) // a name may be asked for twice, as an amount and as a segment
	for i, name := range names {
		place := 1 + slices.Index(wanted, name)
		askedAt[place] = append(askedAt[place], i)
	}
	s.cells[scan.Predictions] = append(s.cells[scan.Predictions], func(row int, e *scan.Extra) {
		e.Attributes = make([]string, len(names))
		from, rest := uint64(0), lines.Row(row)
		if row > 0 {
			from = ofRows.Offsets[row-1]
		}
		for _, place := range places[from:ofRows.Offsets[row]] {
			var value string
			value, rest, _ = strings.Cut(rest, "\n")
			for _, i := range askedAt[place] {
				e.Attributes[i] = value
			}
		}
	})
}

func (s *scanColumns) addScores() {
	column := proto.NewMap(new(proto.ColStr), new(proto.ColFloat64))
	s.add("scores", column)
	copyScores := func(row int, e *scan.Extra) { e.Scores = scoresAt(column, row) }
	s.cells[scan.Predictions] = append(s.cells[scan.Predictions], copyScores)
}

func textsOf(e *scan.Extra) *scan.Texts {
	if e.Texts == nil {
		e.Texts = new(scan.Texts)
	}
	return e.Texts
}

func (s *scanColumns) addTexts() {
	addCell(s, "unit", new(proto.ColStr),
		func(e *scan.Extra, unit string) { textsOf(e).Unit = unit }, scan.Exposures, scan.Predictions)
	addCell(s, "items", new(proto.ColStr).Array(),
		func(e *scan.Extra, items []string) { textsOf(e).Items = items }, scan.Predictions)
	s.addTextsOfEvents(scan.Predictions)
}

// addTextsOfEvents adds those that predictions and outcomes both have.
func (s *scanColumns) addTextsOfEvents(stream int) {
	addCell(s, "request", new(proto.ColStr),
		func(e *scan.Extra, request string) { textsOf(e).Request = request }, stream)
	addCell(s, "item", new(proto.ColStr),
		func(e *scan.Extra, item string) { textsOf(e).Item = item }, stream)
	addCell(s, "CAST(attributes AS Map(String, String))", proto.NewMap(new(proto.ColStr), new(proto.ColStr)),
		func(e *scan.Extra, all map[string]string) { textsOf(e).Attributes = all }, stream)
}

// unit identifies the unit of one of the block's rows.
func (s *scanColumns) unit(row int) identity { return identity{s.unitHash[row], s.unitCheck[row]} }

// stream returns the stream of one of the block's rows. The column name has a place among the outcomes, from 1.
func (s *scanColumns) stream(row int) uint8 {
	switch event.Type(s.kind[row]) {
	case event.Exposure:
		return scan.Exposures
	case event.Prediction:
		return scan.Predictions
	case event.Alias:
		return scan.Aliases
	case event.Profile:
		return scan.Profiles
	case event.TurnedAway:
		return scan.TurnedAway
	}
	return scan.FirstOutcome + s.name[row] - 1
}

// fill sets every field of r from one of the block's rows, and gives it no Extra.
func (s *scanColumns) fill(r *scan.Row, row int) {
	r.Stream = s.stream(row)
	r.Flags = event.Flags(s.flags[row]) | scan.Live.If(s.live[row])
	r.Variant = s.variant[row]
	r.Phase = s.phase[row]
	r.Period = s.period[row]
	r.Extra = 0
	r.Key = s.key[row]
	r.Request = s.request[row]
	r.Item = s.item[row]
	r.Time = int64(s.time.Data[row])
	r.Received = int64(s.received.Data[row])
	r.Value = s.value[row]
}

// readRows adds the block's rows, from one up to another, to a slice.
func (s *scanColumns) readRows(from, to int, into *slice) {
	for start := from; start < to; {
		unit := s.unit(start)
		end := start + 1
		for end < to && s.unit(end) == unit {
			end++
		}
		rows := into.add(unit, end-start)
		for i := range rows {
			r := &rows[i]
			s.fill(r, start+i)
			if cells := s.cells[min(r.Stream, scan.FirstOutcome)]; len(cells) > 0 || s.probability[start+i] != 0 {
				r.Extra = s.readExtra(start+i, cells, into)
			}
		}
		start = end
	}
}

// readExtra adds the Extra of one of the block's rows to a slice, and returns its place there.
func (s *scanColumns) readExtra(row int, cells []copier, into *slice) int32 {
	place := into.keep(scan.Extra{})
	extra := &into.extras[place]
	for _, copyInto := range cells {
		copyInto(row, extra)
	}
	extra.Probability = s.probability[row]
	return place
}
