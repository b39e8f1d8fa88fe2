package ledger

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// The documents are as commit e78510e wrote them.
func TestARunThatAnOldNodeWentOnWithHasOneEntryWithItsLatestCounts(t *testing.T) {
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer s.Close()
	const shape = `{"id":7,"writer":"the node a","from":"2026-03-01T23:00:00Z","until":%q,"batches":%d,
		"rows":{"purchase":{"20513":%d}}}`
	for batches, until := range []string{"2026-03-01T23:10:00Z", "2026-03-01T23:20:00Z", "2026-03-02T00:10:00Z"} {
		document := fmt.Appendf(nil, shape, until, batches+1, 10*(batches+1))
		require.NoError(t, s.Put(t.Context(), stateFolder, "2026-03-01/7", document))
		require.NoError(t, MoveRunsToEntries(t.Context(), s))

		contents, err := (&Ledger{Store: s}).Contents(t.Context(), AllTime)
		require.NoError(t, err)
		require.Len(t, contents.Entries, 1)
		require.Equal(t, 10*(batches+1), contents.Within(warehouse.AllRows))
	}
}
