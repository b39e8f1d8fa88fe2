package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACopyKeepsOutWhatWasErasedThere(t *testing.T) {
	from := open(t)
	to := openInTurn(t)
	from.ship(orders("order", 5)...)
	to.erase("u1")
	_, err := from.CopyTo(t.Context(), to.Ledger, "a test")
	require.NoError(t, err)
	to.requireWhole(rows{"order": 4})
}

func TestACopyTellsOfWhatItCouldNotBring(t *testing.T) {
	from := open(t)
	to := openInTurn(t)
	from.ship(orders("order", 5)...)
	from.lose("unit IN ('u1', 'u2')")
	from.sql(`INSERT INTO evenhand.events SELECT * REPLACE ('import' AS origin, 7 AS load) FROM evenhand.events
		WHERE name = 'order'`)
	_, err := from.CopyTo(t.Context(), to.Ledger, "a test")
	require.NoError(t, err)
	to.requireWhole(rows{"order": 3, "loss": 2})
	to.sql("SELECT throwIf(arraySort(groupArray(value)) != [2, 3]) FROM evenhand.events WHERE type = 'loss'")
}
