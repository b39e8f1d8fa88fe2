package sources

import (
	"context"
	"database/sql"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/patient"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

type clickHouse struct{}

func (clickHouse) example() string { return "clickhouse://user:password@host:9000/database" }

func (clickHouse) open(dsn string, hidden *secrets) *sql.DB {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil || hasStrayAt(dsn) {
		return nil
	}
	hidden.add(options.Auth.Password)
	options.Debug = false //nolint:staticcheck // a DSN can still set it
	// A user's query may be silent for long, and the source's timeout bounds it.
	const aDay = 24 * time.Hour
	return clickhouse.OpenDB(patient.Options(*options, aDay))
}

func (clickHouse) query(ctx context.Context, conn *sql.Conn, s *Source, text string) (*sql.Rows, error) {
	var level uint64
	var ownLimit float64
	ctx = patient.Context(ctx)
	const profileSQL = "SELECT toUInt64(getSetting('readonly')), toFloat64(getSetting('max_execution_time'))"
	if err := conn.QueryRowContext(ctx, profileSQL).Scan(&level, &ownLimit); err != nil {
		return nil, err
	}
	if level == 1 {
		return conn.QueryContext(ctx, text)
	}
	// A limit in the user's profile must not turn into a smaller answer.
	settings := warehouse.WholeAnswers()
	// The server is to end the query in time too, but may not be asked for more than the profile has.
	if limit := math.Ceil(s.timeout().Seconds()); ownLimit == 0 || limit < ownLimit {
		settings["max_execution_time"] = limit
	}
	if level == 0 {
		settings["readonly"] = 2
	}
	return conn.QueryContext(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), text)
}

var wrapping = regexp.MustCompile(`^(LowCardinality\(|Nullable\()+|[()].*$`)

func (clickHouse) column(typeName string) column {
	switch bare := wrapping.ReplaceAllString(typeName, ""); {
	case strings.HasPrefix(strings.TrimPrefix(bare, "U"), "Int"), strings.Contains(bare, "Float"):
		return numberColumn
	case strings.HasPrefix(bare, "Decimal"):
		return decimalColumn
	case bare == "Bool":
		return booleanColumn
	case bare == "Date", bare == "Date32":
		return dateColumn
	case bare == "Array":
		return column{list: true}
	}
	return column{}
}
