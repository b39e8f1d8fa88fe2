package sources

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// mysqlDialect is MariaDB's too.
type mysqlDialect struct{}

func (mysqlDialect) example() string { return "mysql://user:password@host:3306/database" }

func (mysqlDialect) open(dsn string, hidden *secrets) *sql.DB {
	config, err := parseMySQL(dsn)
	if err != nil {
		return nil
	}
	hidden.add(config.Passwd)
	config.MultiStatements, config.AllowAllFiles, config.ParseTime, config.ColumnsWithAlias = false, false, false, false
	config.Logger, config.Timeout = &mysql.NopLogger{}, cmp.Or(config.Timeout, connectTimeout)
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil
	}
	return sql.OpenDB(connector)
}

// parseMySQL takes a URL, or the driver's own form.
func parseMySQL(dsn string) (*mysql.Config, error) {
	if !strings.HasPrefix(dsn, "mysql://") && !strings.HasPrefix(dsn, "mariadb://") {
		return mysql.ParseDSN(dsn)
	}
	u, err := url.Parse(dsn)
	if err != nil || hasStrayAt(dsn) {
		return nil, errors.New("malformed")
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)/%s?%s", u.Host, strings.TrimPrefix(u.EscapedPath(), "/"), u.RawQuery))
	if err == nil {
		config.User = u.User.Username()
		config.Passwd, _ = u.User.Password()
	}
	return config, err
}

func (mysqlDialect) query(ctx context.Context, conn *sql.Conn, s *Source, text string) (*sql.Rows, error) {
	// Each server runs only its own comment: MariaDB passes over MySQL's versions from 5.7 on.
	settings := fmt.Sprintf("SET time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 600 /*M!100101 , max_statement_time = %f */ /*!50708 , max_execution_time = %d */",
		s.timeout().Seconds(), s.timeout().Milliseconds())
	for _, statement := range []string{settings, "SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY"} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return nil, err
		}
	}
	return conn.QueryContext(ctx, text)
}

func (mysqlDialect) column(typeName string) column {
	switch {
	case strings.HasSuffix(typeName, "INT"), typeName == "FLOAT", typeName == "DOUBLE", typeName == "YEAR":
		return numberColumn
	case typeName == "DECIMAL":
		return decimalColumn
	case typeName == "TIMESTAMP": // an instant, which the session gives in UTC
		return column{finish: func(clock string) string { return clock + "Z" }}
	case typeName == "BIT":
		return column{kind: table.Number, finish: func(bits string) string { return new(big.Int).SetBytes([]byte(bits)).String() }}
	}
	return column{}
}
