package analysis

import (
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// crew runs work on other cores.
type crew struct{ errgroup.Group }

func (c *crew) beside(work func()) {
	c.Go(func() error { return guard.Run(func() error { work(); return nil }) })
}

// wait passes a panic on to the caller's goroutine, where it can be recovered.
func (c *crew) wait() {
	if err := c.Wait(); err != nil {
		panic(err)
	}
}
