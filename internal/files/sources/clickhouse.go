package sources

import (
	"context"
	"database/sql"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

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
	return clickhouse.OpenDB(options)
}

// withoutDeadline keeps the driver from setting max_execution_time, which a user with readonly=1 may not. It still ends on time.
type withoutDeadline struct{ context.Context }

func (withoutDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

func (clickHouse) query(ctx context.Context, conn *sql.Conn, s *Source, text string) (*sql.Rows, error) {
	var level uint64
	if err := conn.QueryRowContext(withoutDeadline{ctx}, "SELECT toUInt64(getSetting('readonly'))").Scan(&level); err != nil {
		return nil, err
	}
	if level == 1 {
		return conn.QueryContext(withoutDeadline{ctx}, text)
	}
	// A limit in the user's profile must not turn into a smaller answer.
	settings := warehouse.WholeAnswers()
	settings["max_execution_time"] = math.Ceil(s.timeout().Seconds())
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
