package reporting

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// roundState is a hash of all that the report of a settled round rests on.
type roundState [sha256.Size]byte

var unsettled roundState

// settledRounds has the reports that were last needed. They must not be changed.
func (r *Reporter) settledRounds() *lru.Cache[roundState, *report.Report] {
	r.roundsMade.Do(func() { r.rounds, _ = lru.New[roundState, *report.Report](256) }) // only a size under 1 fails
	return r.rounds
}

// earlierRound reports on a round of a search that is over, with its late outcomes. Once all its windows
// have closed it is analysed as of then, which gives the same figures, and again only when its events change.
func (r *Reporter) earlierRound(ctx context.Context, e experiments.Experiment, of analysisOf) (*report.Report, error) {
	round, settled := e.Phases[of.phase-1], of
	d := *cmp.Or(round.Definition, &e.Definition)
	if settled.asOf = round.End.Add(plan.LongestWait(d)); plan.WaitsWithoutEnd(d) || settled.asOf.After(of.asOf) {
		return r.analysePhase(ctx, e, of)
	}
	before, err := r.stateOf(ctx, e, of, settled.asOf)
	if err != nil {
		return nil, err
	}
	if before == unsettled {
		return r.analysePhase(ctx, e, of)
	}
	if kept, found := r.settledRounds().Get(before); found {
		return kept, nil
	}
	made, err := r.analysePhase(ctx, e, settled)
	if err != nil {
		return nil, err
	}
	if after, err := r.stateOf(ctx, e, of, settled.asOf); err != nil || after != before || len(made.Losses) > 0 {
		return r.analysePhase(ctx, e, of)
	}
	r.settledRounds().Add(before, made)
	return made, nil
}

// stateOf gives unsettled for a round that reads a source, has ids that were linked since it settled, or has any loss up to the reading's time.
func (r *Reporter) stateOf(
	ctx context.Context, e experiments.Experiment, of analysisOf, settled time.Time,
) (roundState, error) {
	b, err := r.begin(ctx, e, of)
	if err != nil {
		return unsettled, err
	}
	defer b.end()
	if len(b.planned.Feeds) > 0 {
		return unsettled, nil
	}
	events, err := b.audit.events.Fingerprint(ctx, join.New(b.planned.AsOf(settled)).Query())
	if err != nil || events.LaterLinks > 0 {
		return unsettled, err
	}
	if losses, err := r.losses(ctx, b.audit, of.inherited); err != nil || len(losses) > 0 {
		return unsettled, err
	}
	state, err := json.Marshal([]any{b.planned.Experiment, of.phase, events})
	return sha256.Sum256(state), err
}
