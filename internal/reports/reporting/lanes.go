package reporting

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// largeRows is where a report begins to take seconds, and hundreds of megabytes.
const largeRows = 1_000_000

// The lanes bound the memory of a process's reports, yet keep a small one from waiting for a large one.
var largeLane, smallLane = semaphore.NewWeighted(1), semaphore.NewWeighted(3)

// takeLane goes by the ledger's count of the rows that the report may read.
func takeLane(ctx context.Context, a audit) (leave func(), err error) {
	lane, rows := smallLane, 0
	for _, run := range a.runs {
		rows += run.Rows.Within(a.rows)
	}
	if rows >= largeRows {
		lane = largeLane
	}
	return func() { lane.Release(1) }, lane.Acquire(ctx, 1)
}
