package analysis

import (
	"context"
	"iter"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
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

// evidence measures and checks a join other than the report's own. It returns nil for a join that is nil.
func (j *joined) evidence(s *supply) (e *verdict.Evidence, err error) {
	if j == nil {
		return nil, nil //nolint:nilnil // there is nothing to measure
	}
	f, err := j.measure(new(report.Report), &events{Faults: j.faults, phase: j.phase, supply: s}, nil)
	if err != nil {
		return nil, err
	}
	err = j.guarded(func() error {
		e = new(f.evidence())
		return nil
	})
	return e, err
}
