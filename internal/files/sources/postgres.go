package sources

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

type postgres struct{}

func (postgres) example() string { return "postgres://user:password@host:5432/database" }

func (postgres) open(dsn string, hidden *secrets) *sql.DB {
	config, err := pgx.ParseConfig(dsn)
	// pgx reads a URL in quotes, or with another scheme, as the name of a setting, which the server's refusal repeats.
	scheme, _, isURL := strings.Cut(dsn, "://")
	if err != nil || hasStrayAt(dsn) || isURL && scheme != "postgres" && scheme != "postgresql" {
		return nil
	}
	hidden.add(config.Password)
	// The simple protocol would take several statements, of which one could end the transaction.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return stdlib.OpenDB(*config)
}

func (postgres) query(ctx context.Context, conn *sql.Conn, s *Source, text string) (*sql.Rows, error) {
	if _, err := conn.ExecContext(ctx, "BEGIN READ ONLY"); err != nil {
		return nil, err
	}
	// In the source's zone, a time that the query strips of its offset is read back as it was.
	_, err := conn.ExecContext(ctx, "SELECT set_config('statement_timeout', $1, true), set_config('TimeZone', $2, true), set_config('client_encoding', 'UTF8', true)",
		strconv.FormatInt(s.timeout().Milliseconds(), 10), cmp.Or(s.Timezone, "UTC"))
	if err != nil {
		return nil, err
	}
	return conn.QueryContext(ctx, text)
}

func (postgres) column(typeName string) column {
	if strings.HasPrefix(typeName, "_") {
		return column{finish: arrayAsJSON(pgtype.NewMap())}
	}
	return map[string]column{
		"INT2": numberColumn, "INT4": numberColumn, "INT8": numberColumn, "FLOAT4": singleColumn, "FLOAT8": numberColumn, "NUMERIC": decimalColumn,
		"BOOL": booleanColumn, "DATE": dateColumn, "TIMESTAMP": {layout: clockLayout},
	}[typeName]
}

// arrayAsJSON leaves one that is no flat list of values as it is, for the table to refuse.
func arrayAsJSON(types *pgtype.Map) func(string) string {
	return func(array string) string {
		entries := []string{}
		if strings.HasPrefix(array, "{{") || types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(array), &entries) != nil {
			return array
		}
		list, _ := json.Marshal(entries) // texts always can be
		return string(list)
	}
}
