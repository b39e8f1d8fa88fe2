// Package heap tells the garbage collector when to run.
package heap

import (
	"os"
	"runtime/debug"
)

// The garbage that a command may gather while its heap is small, in bytes.
const (
	ServiceHeadroom  = 32 << 20
	AnalyzerHeadroom = 128 << 20
)

const percent = 20

// ballast counts as live. Nothing touches it, so it takes no memory.
var ballast []byte

// Pace lets garbage reach the headroom plus a fifth of the live heap, unless
// GOGC or GOMEMLIMIT is set. Go's own rule collects a service's small heap
// several times a second, and lets a report's large one double, though its
// columns hold no pointers and cost little to collect.
func Pace(headroom int) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, headroom*100/percent)
		debug.SetGCPercent(percent)
	}
}

// KeepTight lets garbage reach two fifths of the live heap, unless GOGC or GOMEMLIMIT is set.
// Go's own rule lets a report's heap double, though its columns hold no pointers and cost little to collect.
func KeepTight() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(40)
	}
}
