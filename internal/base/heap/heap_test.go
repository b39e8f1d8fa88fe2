package heap

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGarbageMayReachTheHeadroomPlusAFifthOfTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "1GiB")
	Pace(ServiceHeadroom)
	require.Empty(t, ballast, "it would count against the limit")

	t.Setenv("GOMEMLIMIT", "")
	Pace(ServiceHeadroom)
	for _, size := range []int{0, 100 << 20} {
		live := make([]byte, size)
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		require.InDelta(t, ServiceHeadroom+size/5, stats.NextGC-stats.HeapAlloc, 2<<20)
		runtime.KeepAlive(live)
	}
}
