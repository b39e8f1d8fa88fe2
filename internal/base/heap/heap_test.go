package heap

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAUsersOwnSettingWins(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	t.Setenv("GOGC", "")
	for limit, want := range map[string]int{"1GiB": 100, "": 66} {
		t.Setenv("GOMEMLIMIT", limit)
		KeepTight()
		require.Equal(t, want, debug.SetGCPercent(100))
	}
}
