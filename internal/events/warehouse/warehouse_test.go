package warehouse

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// server is the engine of all these tests. It is far from UTC, and must give the same answers.
var server *engine.Engine

func TestMain(m *testing.M) {
	engine.RunIfChild()
	dir, err := os.MkdirTemp("", "evenhand-warehouse")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	config := engine.Config{Dir: dir, ExtraXML: "<timezone>Asia/Shanghai</timezone>"}
	server, err = engine.Open(context.Background(), config)
	if err != nil {
		panic(err)
	}
	defer server.Close()
	m.Run()
}

var databases atomic.Int64

// open returns a warehouse in a new database.
func open(t *testing.T) *Warehouse {
	options := server.Options()
	options.Auth.Database = fmt.Sprint("test_", databases.Add(1))
	w, err := Open(options, "")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

// optionsOf returns those that open a warehouse's database again.
func optionsOf(w *Warehouse) *clickhouse.Options {
	options := w.options
	options.Auth.Database = w.database
	return &options
}

func insert(ctx context.Context, w *Warehouse, events []event.Event) error {
	batch := NewBatch()
	for i := range events {
		batch.Add(&events[i])
	}
	return w.Writer().Insert(ctx, Load{ID: 1, Origin: FromNode}, 1, batch)
}

func readerOf(w *Warehouse) Reader { return Reader{connection: w.connection} }

func scanRows(ctx context.Context, w *Warehouse, q scan.Query, each func([]scan.Row)) error {
	var oneAtATime sync.Mutex
	_, err := readerOf(w).Scan(ctx, q, func(_ int, units iter.Seq[scan.Unit]) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		for u := range units {
			each(u.Rows)
		}
	})
	return err
}

func TestScanGivesEachExposedUnitOnceInAnyNumberOfSlices(t *testing.T) {
	w, asOf := open(t), time.Date(2026, 3, 1, 0, 0, 0, 500_000_000, time.UTC).UnixNano()
	var events []event.Event
	for i := range 300 {
		add := func(kind event.Type, name string, at int64) {
			events = append(events, event.Event{Type: kind, Name: name, Unit: strconv.Itoa(i), Variant: "b", Time: at, Received: asOf, Value: float64(i)})
		}
		if i%3 > 0 {
			add(event.Exposure, "e", asOf-2)
		}
		add(event.Exposure, "other", asOf-2)
		add(event.Outcome, "click", asOf-1)
		add(event.Outcome, "click", asOf)
		add(event.Outcome, "e", asOf-1)
	}
	require.NoError(t, insert(t.Context(), w, events[:700]))
	require.NoError(t, insert(t.Context(), w, events[700:]))
	defer func(rows uint64) { rowsPerSlice = rows }(rowsPerSlice)
	for _, rowsPerSlice = range []uint64{1_000_000, 400, 60} {
		seen := map[float64]int{}
		query := scan.Query{Experiment: "e", Variants: []string{"a", "b"}, Outcomes: []string{"view", "click"}, Excluded: []string{"1"}, AsOf: asOf}
		require.NoError(t, scanRows(t.Context(), w, query, func(rows []scan.Row) {
			var got [][3]int64
			for _, r := range rows {
				got = append(got, [3]int64{int64(r.Stream), int64(r.Variant), asOf - r.Time})
			}
			require.ElementsMatch(t, [][3]int64{{scan.Exposures, 2, 2}, {scan.FirstOutcome + 1, 2, 1}}, got)
			seen[rows[0].Value]++
		}))
		require.Len(t, seen, 199)
		require.ErrorContains(t, scanRows(t.Context(), w, query, func([]scan.Row) { panic("a fault") }), "a fault")
	}
}

func TestScanOfAFewUnitsReadsLittleOfALongHistoryYetAllOfTheirs(t *testing.T) {
	t.Parallel()
	w, query := open(t), scan.Query{Experiment: "e", Variants: []string{"a"}, Outcomes: []string{"click"}, AsOf: math.MaxInt64}
	require.NoError(t, insert(t.Context(), w, []event.Event{
		{Type: event.Exposure, Name: "e", Unit: "7", Variant: "a", Time: 1e18}, {Type: event.Exposure, Name: "e", Unit: "99999", Variant: "a", Time: 1e18},
	}))
	require.NoError(t, w.conn.Exec(t.Context(), "INSERT INTO "+w.table(eventsTable)+` (type, name, unit, value)
		SELECT 'outcome', 'click', toString(number % 100000), number FROM numbers(300000)`))
	var read atomic.Uint64
	ctx, values := clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Rows) })), []float64{}
	size, err := readerOf(w).estimate(t.Context(), query)
	require.NoError(t, err)
	require.True(t, size.isSparse())
	sql := readerOf(w).sliceSQL(query, newScanColumns(query),
		sifting{sql: onlyExposed, byIndex: true}, 0, math.MaxUint64)
	require.NoError(t, w.conn.Exec(ctx, sql+" FORMAT Null"))
	require.InDelta(t, 3*1024, read.Load(), 2*1024)
	require.NoError(t, scanRows(t.Context(), w, query, func(rows []scan.Row) {
		for _, r := range rows {
			values = append(values, r.Value)
		}
	}))
	require.ElementsMatch(t, []float64{0, 7, 100007, 200007, 0, 99999, 199999, 299999}, values)
}

// stalling takes no more writes after 100 kB, as a frozen server does.
type stalling struct {
	net.Conn
	written atomic.Int64
	closed  chan struct{}
	once    sync.Once
}

func (s *stalling) Write(p []byte) (int, error) {
	if s.written.Add(int64(len(p))) > 100_000 {
		<-s.closed
	}
	return s.Conn.Write(p)
}

func (s *stalling) Close() error {
	s.once.Do(func() { close(s.closed) })
	return s.Conn.Close()
}

func TestALargeInsertEndsWithItsContext(t *testing.T) {
	t.Parallel()
	options := optionsOf(open(t))
	dial := options.DialContext
	options.DialContext = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		return &stalling{Conn: conn, closed: make(chan struct{})}, err
	}
	w, err := Open(options, "")
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.Ready(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.Error(t, insert(ctx, w, slices.Repeat([]event.Event{{Type: event.Outcome, Name: "o", Unit: "u"}}, 50_000)))
	require.Error(t, ctx.Err())
}

func TestScanCarriesEveryFieldAtItsLimits(t *testing.T) {
	t.Parallel()
	w := open(t)
	// As many variants and outcomes as a definition may have, with names that SQL must not read.
	query := scan.Query{Experiment: "e", AsOf: math.MaxInt64}
	for i := range 101 {
		name := fmt.Sprintf(`'@%d\用?`, i)
		query.Variants, query.Outcomes = append(query.Variants, name), append(query.Outcomes, name)
	}
	query.Variants = query.Variants[:100]
	read := func(query scan.Query) (got []scan.Row) {
		var s slice
		how := sifting{sql: notLater + onlyExposed}
		require.NoError(t, readerOf(w).readSlice(t.Context(), query, how, 0, math.MaxUint64, &s))
		s.group(0, math.MaxUint64)
		for u := range s.units(t.Context()) {
			for _, r := range u.Rows {
				r.Key, r.Request, r.Item = 0, min(r.Request, 1), min(r.Item, 1)
				got = append(got, r)
			}
		}
		return got
	}
	require.NoError(t, insert(t.Context(), w, []event.Event{
		{Type: event.Exposure, Name: "e", Unit: "u", Variant: query.Variants[99], Phase: math.MaxUint32, Time: 1, Received: 2},
		{
			Type: event.Prediction, Name: "e", Unit: "u", Variant: "unknown", Request: "r", Flags: math.MaxUint16,
			Time: 3, Received: 4, Value: -1e100,
		},
		{Type: event.Outcome, Name: query.Outcomes[100], Unit: "u", Item: "i", Time: 5, Received: 6, Value: 5e-324},
	}))
	want := []scan.Row{
		{Stream: scan.Exposures, Variant: 100, Phase: math.MaxUint32, Time: 1, Received: 2},
		{Stream: scan.Predictions, Request: 1, Flags: math.MaxUint16, Time: 3, Received: 4, Value: -1e100},
		{Stream: scan.FirstOutcome + 100, Item: 1, Time: 5, Received: 6, Value: 5e-324},
	}
	require.ElementsMatch(t, want, read(query))
}

func TestUnitsThatShareOneHashStayApart(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int{0, 1, 50, 10_000} {
		var s slice
		s.reset()
		want, got := map[identity]int{}, map[identity]int{}
		for range rows {
			unit := identity{random.Uint64N(40) << 58, random.Uint64N(3)}
			s.add(unit, 1)[0] = scan.Row{Request: unit.hash, Item: unit.check}
			want[unit]++
		}
		s.group(0, math.MaxUint64)
		for u := range s.units(t.Context()) {
			require.Len(t, slices.Compact(slices.Clone(u.Rows)), 1)
			got[identity{u.Rows[0].Request, u.Rows[0].Item}] = len(u.Rows)
		}
		require.Equal(t, want, got)
	}
}

func TestTablesOfALaterReleaseAreRefused(t *testing.T) {
	t.Parallel()
	w := open(t)
	require.NoError(t, w.Ready(t.Context()))
	require.NoError(t, w.prepare(t.Context(), *w.placed.Load()), "migrating again changes nothing")
	require.NoError(t, w.conn.Exec(t.Context(), "INSERT INTO "+w.table("migrations")+" SELECT 99, '', now()"))
	require.ErrorContains(t, w.prepare(t.Context(), *w.placed.Load()), "schema version 99")
}

func exposures(t *testing.T, w *Warehouse, units int) scan.Query {
	events := make([]event.Event, units)
	for i := range events {
		events[i] = event.Event{Type: event.Exposure, Name: "e", Unit: strconv.Itoa(i), Variant: "a", Phase: 1, Time: 1, Received: 1}
	}
	require.NoError(t, insert(t.Context(), w, events))
	return scan.Query{Experiment: "e", Variants: []string{"a"}, AsOf: 2}
}

func TestAScanStopsWhenItIsCancelled(t *testing.T) {
	t.Parallel()
	w := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	seen := 0
	err := scanRows(ctx, w, exposures(t, w, 20_000), func([]scan.Row) { seen++; cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.Less(t, seen, 5000)
}

func TestOutcomesReachTheirOwnersInAnyNumberOfSlices(t *testing.T) {
	w, q := open(t), scan.Query{Experiment: "e", Variants: []string{"v"}, Outcomes: []string{"o"}, Until: math.MaxInt64, AsOf: math.MaxInt64}
	var events []event.Event
	for n := range 300 {
		unit, own := fmt.Sprint(n), float64(n)
		alias := event.Event{Type: event.Alias, Unit: unit, Alias: "other" + unit, Time: 1}
		events = append(events, alias, alias.Mirrored(),
			event.Event{Type: event.Exposure, Name: "e", Unit: unit, Variant: "v", Time: 1, Value: own},
			event.Event{Type: event.Prediction, Name: "e", Unit: unit, Variant: "v", Request: "r" + unit, Time: 1, Value: own},
			event.Event{Type: event.Outcome, Name: "o", Unit: "other" + unit, Time: 1, Value: own},
			event.Event{Type: event.Outcome, Name: "o", Request: "r" + unit, Time: 1, Value: own})
	}
	require.NoError(t, insert(t.Context(), w, events))
	defer func(was uint64) { rowsPerSlice = was }(rowsPerSlice)
	for _, rowsPerSlice = range []uint64{100, 1e6} {
		owned := 0
		require.NoError(t, scanRows(t.Context(), w, q, func(rows []scan.Row) {
			if at := slices.IndexFunc(rows, func(r scan.Row) bool { return r.Stream == scan.Exposures }); at >= 0 {
				for _, r := range rows {
					if r.Stream == scan.FirstOutcome && r.Value == rows[at].Value {
						owned++
					}
				}
			}
		}))
		require.Equal(t, 600, owned)
	}
}
