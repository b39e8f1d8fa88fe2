package sources

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// readOrders reads one file as a source of outcomes with some more fields, and stores nothing.
func readOrders(t *testing.T, fields, content string) error {
	all, err := declared(t, "sources: [{name: a, type: outcome, kind: files, path: orders.csv, "+fields+"}]")
	require.NoError(t, err)
	source := &all[0]
	require.NoError(t, os.WriteFile(filepath.Join(source.folder, "orders.csv"), []byte(content), 0o600))
	stored, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer stored.Close()
	empty, err := catalog.Open(t.Context(), catalog.Config{Store: stored, Now: time.Now, Log: slog.Default()})
	require.NoError(t, err)
	p, err := (&Syncer{Catalog: empty, Now: time.Now}).newPass(t.Context(), source, Options{}, 0)
	require.NoError(t, err)
	p.isErased = func(*event.Event) bool { return false }
	p.keep = func(*event.Event) error { return nil }
	return p.read(t.Context())
}

func TestAMessageNamesTheFieldsOfASource(t *testing.T) {
	const order = "outcome: order"
	for _, c := range []struct{ fields, content, says string }{
		{content: "unit,time\nu,2026-03-15", says: "give columns: {name: COLUMN} or `outcome: OUTCOME`"},
		{fields: order, content: "user,time\nu,2026-03-15", says: "give columns: {unit: user}, or"},
		{fields: order, content: "unit,time\n,2026-03-15", says: "give `skip_missing_unit: true`"},
		{fields: order, content: "unit,time\nu,01/02/2026", says: "give `date_order: dmy` or `date_order: mdy`"},
		{fields: order, content: "unit,time\nu,2026-03-15 09:30 CST", says: "remove it and give `timezone`"},
		{fields: order + ", time: soon", content: "unit\nu", says: "`time`: \"soon\" is not a time"},
		{fields: order, content: "unit,time,type\nu,2026-03-15,alias", says: "give each type a source of its own"},
		{
			fields: order, content: "unit,time,name\nu,2026-03-15,--value 1",
			says: "\"--value 1\" differs from `outcome: order`; " + // the cell's own text stays as it is
				"drop the field to take each row's own, or give columns: {name: \"\"}",
		},
	} {
		require.ErrorContains(t, readOrders(t, c.fields, c.content), c.says)
	}
}
