// Package heap tells the garbage collector when to run.
package heap

import (
	"os"
	"runtime/debug"
)

// KeepTight lets garbage reach two thirds of the live heap, unless GOGC or GOMEMLIMIT is set.
// Go's own rule lets a report's heap double, though its columns hold no pointers and cost little to collect.
func KeepTight() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(66)
	}
}
