package ledger

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// The documents are as commit e78510e wrote them.
func TestCorrectionsOfAnEarlierReleaseGetTheirCausesAndKeepTheirWords(t *testing.T) {
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer s.Close()
	cases := []struct {
		words string
		cause Cause
	}{
		{words: "retracted with the import 3f9a", cause: Cause{Kind: Retracted, Import: "3f9a"}},
		{words: `retracted from the outcome "a \"b\""`, cause: Cause{Kind: Retracted, Outcome: `a "b"`}},
		{words: "replaced by the import 77", cause: Cause{Kind: Replaced, Import: "77"}},
		{words: "added in place of retracted ones by the import 5", cause: Cause{Kind: Refilled, Import: "5"}},
	}
	for i, c := range cases {
		id := fmt.Sprintf("%09d-x", i+1)
		const shape = `{"id":%q,"time":"2026-03-01T00:00:00Z","what":%s,"rows":7}`
		document := fmt.Sprintf(shape, id, strconv.Quote(c.words))
		require.NoError(t, s.Put(t.Context(), correctionsFolder, id, []byte(document)))
	}

	for range 2 { // running it again changes nothing
		require.NoError(t, AddCausesToCorrections(t.Context(), s))
		corrections, err := Corrections(t.Context(), s, "")
		require.NoError(t, err)
		require.Len(t, corrections, len(cases))
		for i, c := range cases {
			require.Equal(t, c.cause, corrections[i].Cause)
			require.Equal(t, c.words, fmt.Sprint(corrections[i].Cause))
			require.EqualValues(t, 7, corrections[i].Rows)
		}
	}
}
