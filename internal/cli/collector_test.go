package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCollectorAllowsTheHeadroomOrAFifthOfTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	percentIs := func(low, high uint64) func() bool {
		return func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return low <= percent[0].Value.Uint64() && percent[0].Value.Uint64() <= high
		}
	}
	PaceCollector(32 << 20)
	large := make([]byte, 320<<20)
	require.Eventually(t, percentIs(20, 20), time.Minute, time.Millisecond)
	runtime.KeepAlive(large)
	require.Eventually(t, percentIs(200, 800), time.Minute, time.Millisecond, "32 MiB on a heap of 4 to 16")
}
