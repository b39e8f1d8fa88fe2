// Package guard keeps a fault in one report from ending a process that also serves decisions.
package guard

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

type aborted struct{ err error }

// Abort makes the nearest Run return err. It spares a computation checking for a failed read or a cancellation at every step.
func Abort(err error) { panic(aborted{err}) }

// Run returns work's error, or its panic as one. Each goroutine of a report needs its own.
func Run(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case aborted:
			err = cause.err
		default:
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// Each calls work with every number under n, on all cores. It passes a panic or an Abort on to its caller.
func Each(n int, work func(i int)) {
	if n == 1 {
		work(0)
		return
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { return Run(func() error { work(i); return nil }) })
	}
	if err := group.Wait(); err != nil {
		Abort(err)
	}
}
