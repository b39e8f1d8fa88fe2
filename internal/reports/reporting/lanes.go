package reporting

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
)

// From these, a report takes seconds, and hundreds of megabytes.
const largeRows, largeValues = 1_000_000, 20_000

// The lanes bound the memory of a process's reports, yet keep a small one from waiting for a large one.
var largeLane, smallLane = semaphore.NewWeighted(1), semaphore.NewWeighted(3)

// takeLane goes by the rows that a report may read, and the values that it may hold.
func takeLane(ctx context.Context, rows, values int) (leave func(), err error) {
	lane := smallLane
	if rows >= largeRows || values >= largeValues {
		lane = largeLane
	}
	return func() { lane.Release(1) }, lane.Acquire(ctx, 1)
}

// valuesOf takes any breakdown to be large, since only its events say how many groups it has.
func valuesOf(p *plan.Phase) int {
	if p.Plan().Breakdown.Attributes != nil {
		return largeValues
	}
	return catalog.ReportValues(p.Experiment.Definition)
}
