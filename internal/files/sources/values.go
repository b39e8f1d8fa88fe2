package sources

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// column says how to write the values of one of a database's types as text.
type column struct {
	kind table.Kind
	// layout is set for times that have no zone, whatever the driver gives them.
	layout string
	// single is set for floats of 32 bits.
	single bool
	// list is set where bytes are a list of small numbers.
	list bool
	// finish, if set, rewrites the text of a value.
	finish func(string) string
}

const clockLayout = "2006-01-02T15:04:05.999999999"

var (
	numberColumn  = column{kind: table.Number}
	singleColumn  = column{kind: table.Number, single: true}
	decimalColumn = column{kind: table.Number, finish: withoutZeros}
	booleanColumn = column{kind: table.Boolean}
	dateColumn    = column{layout: time.DateOnly}
)

// withoutZeros lets a whole decimal be an id.
func withoutZeros(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}

// cell takes a value from a driver. NULL is empty.
type cell struct {
	column
	text string
	// instant is zero unless the value is a time with a zone.
	instant time.Time
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	if c.instant, _ = value.(time.Time); c.layout != "" {
		c.instant = time.Time{}
	}
	if c.text = c.write(value); c.finish != nil && c.text != "" {
		c.text = c.finish(c.text)
	}
	return nil
}

func (c *column) write(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		if c.list {
			return strings.ReplaceAll(fmt.Sprintf("%d", v), " ", ",")
		}
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case bool:
		return strconv.FormatBool(v)
	case float32:
		return table.FloatText(float64(v), 32)
	case float64:
		if c.single {
			return table.FloatText(v, 32)
		}
		return table.FloatText(v, 64)
	case time.Time:
		if c.layout != "" {
			return v.Format(c.layout)
		}
		return v.UTC().Format(time.RFC3339Nano)
	case big.Int:
		return v.String()
	}
	switch v := reflect.ValueOf(value); {
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.Kind() == reflect.Pointer && v.IsNil():
		return ""
	case v.Kind() == reflect.Pointer:
		return c.write(v.Elem().Interface())
	case v.Kind() == reflect.Slice:
		if list, err := json.Marshal(value); err == nil {
			return string(list)
		}
	}
	return fmt.Sprint(value)
}
