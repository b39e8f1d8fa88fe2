package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceCollector lets garbage reach headroom bytes, or a fifth of the live heap
// if that is more, unless GOGC is set. Go's own rule collects a service's small
// heap several times a second, and lets a report's large one double, though its
// columns hold no pointers and cost little to collect.
func PaceCollector(headroom uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const leastLive = 4 << 20 // Go paces a smaller heap as if it were this size
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(20, 100*headroom/max(live[0].Value.Uint64(), leastLive))))
	runtime.AddCleanup(new(*byte), PaceCollector, headroom) // runs after the next collection
}
