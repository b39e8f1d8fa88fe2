package warehouse

import (
	"context"
	"errors"
	"maps"
	"net"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

// readText returns the one text that a query gives.
func readText(ctx context.Context, w *Warehouse, sql string) (text string, err error) {
	var column proto.ColStr
	err = w.eachBlock(ctx, sql, nil, proto.Results{{Data: &column}}, func(rows int) error {
		if rows > 0 {
			text = column.Row(0)
		}
		return nil
	})
	return text, err
}

func openReady(t *testing.T) *Warehouse {
	w := open(t)
	require.NoError(t, w.Ready(t.Context()))
	w.options.Settings = maps.Clone(w.options.Settings) // the driver has the same map
	return w
}

func TestABoundTextComesBackAsItWas(t *testing.T) {
	t.Parallel()
	w := openReady(t)
	for _, text := range []string{"", `'`, `\`, `\'); DROP`, "@text @other", "a\x00b\n\xff", `\x41 {x:String} ?`} {
		sql := bind("SELECT @text", []any{clickhouse.Named("text", text), clickhouse.Named("other", 1)})
		got, err := readText(t.Context(), w, sql)
		require.NoError(t, err)
		require.Equal(t, text, got)
	}
}

func TestAScanTakesTheNextAddressAndTheDSNsCompression(t *testing.T) {
	t.Parallel()
	w := openReady(t)
	dial := w.options.DialContext
	w.options.Addr = []string{"down", "up"}
	w.options.DialContext = func(ctx context.Context, address string) (net.Conn, error) {
		if address == "down" {
			return nil, errors.New("refused")
		}
		return dial(ctx, address)
	}
	for method := range compressions {
		w.options.Compression = &clickhouse.Compression{Method: method}
		got, err := readText(t.Context(), w, "SELECT repeat('ab', 2)")
		require.NoError(t, err)
		require.Equal(t, "abab", got)
	}
}

func TestAScanGivesUpOnAServerThatIsSilent(t *testing.T) {
	t.Parallel()
	w := openReady(t)
	w.options.ReadTimeout = 200 * time.Millisecond
	w.options.Settings["interactive_delay"] = time.Minute.Microseconds() // or it would send word of its progress
	_, err := readText(t.Context(), w, "SELECT toString(sleep(3))")
	require.ErrorContains(t, err, "ClickHouse has been silent for 200ms")
}
