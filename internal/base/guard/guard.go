// Package guard keeps a fault in one report from ending a process that also serves decisions.
package guard

import (
	"fmt"
	"runtime/debug"
)

// Run returns work's error, or its panic as one. Each goroutine of a report needs its own.
func Run(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
