package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Results is the table for dashboards.
type Results struct{ *connection }

// Results returns the warehouse's.
func (w *Warehouse) Results() Results { return Results{w.connection} }

// Result is one metric in one variant of a stored report. A number is nil where it is undefined.
type Result struct {
	Experiment   string    `ch:"experiment"`
	Phase        uint32    `ch:"phase"`
	Date         string    `ch:"date"`
	AsOf         time.Time `ch:"as_of"`
	Stored       time.Time `ch:"stored"`
	Decision     string    `ch:"decision"`
	Health       string    `ch:"health"`
	Metric       string    `ch:"metric"`
	Role         string    `ch:"role"`
	Variant      string    `ch:"variant"`
	IsControl    bool      `ch:"is_control"`
	Units        uint64    `ch:"units"`
	Value        *float64  `ch:"value"`
	SE           *float64  `ch:"se"`
	ControlValue *float64  `ch:"control_value"`
	Diff         *float64  `ch:"diff"`
	Lift         *float64  `ch:"lift"`
	// Low, High and P are those that people are shown, which CSV calls deciding_low, deciding_high and deciding_p.
	Low    *float64 `ch:"low"`
	High   *float64 `ch:"high"`
	P      *float64 `ch:"p"`
	Signal string   `ch:"signal"`
}

// The table is a copy of what the store has, so it is no part of the schema: reports go on without it. Each host has all of it.
const (
	resultsComment = "Evenhand results, version 1"
	createResults  = `CREATE TABLE IF NOT EXISTS %s (
		experiment String, phase UInt32, date Date, as_of DateTime64(9, 'UTC'), stored DateTime64(9, 'UTC'), decision String, health String,
		metric String, role String, variant String, is_control Bool, units UInt64, value Nullable(Float64), se Nullable(Float64), control_value Nullable(Float64),
		diff Nullable(Float64), low Nullable(Float64), high Nullable(Float64), lift Nullable(Float64), p Nullable(Float64), signal String
	) ENGINE = MergeTree ORDER BY (experiment, phase, date) COMMENT '` + resultsComment + `'`
)

// ResultsOf names a report within its experiment.
type ResultsOf struct {
	Phase uint32 `ch:"phase"`
	Date  string `ch:"day"`
}

// Put gives each host the rows that wanted returns, given the reports that the host has. They replace any of the same
// report.
func (w Results) Put(
	ctx context.Context, experiment string, wanted func(held map[ResultsOf]bool) ([]Result, error),
) error {
	t, err := w.place(ctx)
	for i := 0; err == nil && i < len(t.hosts); i++ {
		err = w.on(t.hosts[i], func(conn driver.Conn) error {
			held, err := w.heldResults(ctx, conn, experiment)
			if err != nil {
				return err
			}
			rows, err := wanted(held)
			if err != nil || len(rows) == 0 {
				return err
			}
			return w.replaceResults(ctx, conn, rows, held)
		})
	}
	if err != nil {
		return fmt.Errorf("write the table of results: %w", err)
	}
	return nil
}

func (w Results) heldResults(ctx context.Context, conn driver.Conn, experiment string) (map[ResultsOf]bool, error) {
	var comments []string
	err := conn.QueryRow(ctx, "SELECT groupArray(comment) FROM system.tables WHERE database = @database AND name = 'results'", clickhouse.Named("database", w.database)).Scan(&comments)
	switch {
	case err != nil:
		return nil, err
	case len(comments) == 0:
		return nil, conn.Exec(ctx, fmt.Sprintf(createResults, w.table("results")))
	case comments[0] != resultsComment:
		return nil, fmt.Errorf("%s.results is not Evenhand's, and is left alone", w.database)
	}
	var names []ResultsOf
	err = conn.Select(ctx, &names, "SELECT DISTINCT phase, toString(date) AS day FROM "+w.table("results")+" WHERE experiment = @experiment", clickhouse.Named("experiment", experiment))
	held := map[ResultsOf]bool{}
	for _, name := range names {
		held[name] = true
	}
	return held, err
}

// replaceResults deletes last, so that of two writers the later one's rows stay.
func (w Results) replaceResults(ctx context.Context, conn driver.Conn, rows []Result, held map[ResultsOf]bool) error {
	batch, err := conn.PrepareBatch(ctx, "INSERT INTO "+w.table("results"))
	if err != nil {
		return err
	}
	defer batch.Close()
	stored, replaced := time.Now(), []string(nil)
	for _, row := range rows {
		row.Stored = stored
		if err := batch.AppendStruct(&row); err != nil {
			return err
		}
		if name := (ResultsOf{row.Phase, row.Date}); held[name] {
			held[name], replaced = false, append(replaced, fmt.Sprint(row.Phase, "/", row.Date))
		}
	}
	if err := batch.Send(); err != nil || replaced == nil {
		return err
	}
	return conn.Exec(withSettings(ctx, clickhouse.Settings{"mutations_sync": 1}), "ALTER TABLE "+w.table("results")+
		" DELETE WHERE experiment = @experiment AND concat(toString(phase), '/', toString(date)) IN @replaced AND toUnixTimestamp64Nano(stored) < @stored",
		clickhouse.Named("experiment", rows[0].Experiment), clickhouse.Named("replaced", replaced), clickhouse.Named("stored", stored.UnixNano()))
}
