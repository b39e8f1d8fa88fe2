package reporting

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	lru "github.com/hashicorp/golang-lru/v2"
)

// roundState is a hash of all that the report of a settled round rests on.
type roundState [sha256.Size]byte

// settledRounds has the reports that were last needed. They must not be changed.
func (r *Reporter) settledRounds() *lru.Cache[roundState, *report.Report] {
	r.roundsMade.Do(func() { r.rounds, _ = lru.New[roundState, *report.Report](256) }) // only a size under 1 fails
	return r.rounds
}

// earlierRound reports on a round of a search that is over, with its late outcomes. Once
// all its windows have closed, it is analysed again only when one of its events has changed.
func (r *Reporter) earlierRound(ctx context.Context, e experiments.Experiment, of reading) (*report.Report, error) {
	round, settled := e.Phases[of.phase-1], of
	d := *cmp.Or(round.Definition, &e.Definition)
	if settled.asOf = round.End.Add(plan.LongestWait(d)); plan.WaitsWithoutEnd(d) || settled.asOf.After(of.asOf) {
		return r.phase(ctx, e, of)
	}
	before, linkedLater, err := r.stateOf(ctx, e, settled)
	if err != nil {
		return nil, err
	}
	if linkedLater {
		return r.phase(ctx, e, of)
	}
	if kept, found := r.settledRounds().Get(before); found {
		return kept, nil
	}
	made, err := r.phase(ctx, e, settled)
	if err != nil {
		return nil, err
	}
	after, _, err := r.stateOf(ctx, e, settled)
	if err == nil && after == before {
		r.settledRounds().Add(before, made)
	}
	return made, err
}

func (r *Reporter) stateOf(ctx context.Context, e experiments.Experiment, of reading) (_ roundState, linkedLater bool, err error) {
	planned, audit, leave, err := r.begin(ctx, e, of)
	if err != nil {
		return roundState{}, false, err
	}
	defer leave()
	events, err := audit.events.Fingerprint(ctx, join.New(planned).Query())
	if err != nil {
		return roundState{}, false, err
	}
	losses, err := r.losses(ctx, audit, of.inherited)
	if err != nil {
		return roundState{}, false, err
	}
	state, err := json.Marshal([]any{planned.Experiment, of.phase, planned.Feeds, events, losses})
	return sha256.Sum256(state), events.LaterLinks > 0, err
}
