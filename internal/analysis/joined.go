package analysis

import (
	"context"
	"iter"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// joined is a Collection of the units that the join makes of a phase's events, with the faults that it met.
type joined struct {
	*Collection
	phase *plan.Phase

	// merging guards faults, since parts finish side by side.
	merging sync.Mutex
	faults  join.Faults
}

func newJoined(ctx context.Context, phase *plan.Phase, p plan.Plan, limits accumulate.Limits) *joined {
	return &joined{Collection: NewCollection(ctx, p, limits), phase: phase, faults: join.New(phase).Faults()}
}

// joinPart joins each unit of one part of a scan into each of some collections.
func joinPart(all []*joined, number int, units iter.Seq[scan.Unit]) {
	joiners := make([]*join.Joiner, len(all))
	adders := make([]func(*plan.Unit), len(all))
	for i, into := range all {
		joiners[i] = join.New(into.phase)
		adders[i] = into.Part(number).Add
	}
	for events := range units {
		for i, joiner := range joiners {
			joiner.Join(events, adders[i])
		}
	}
	for i, into := range all {
		into.Part(number).Flush()
		into.merging.Lock()
		into.faults.Merge(joiners[i].Faults())
		into.merging.Unlock()
	}
}

// origin gives the checks on the joined events. They wait for the search for losses.
func (j *joined) origin(losses *lossSearch) Origin {
	return Origin{
		Checks: func(answers plan.Answers) ([]report.Check, error) {
			if err := losses.Wait(); err != nil {
				return nil, err
			}
			return j.faults.Checks(j.phase, answers, losses.found), nil
		},
		Losses: func() []report.Loss { return losses.found },
	}
}
