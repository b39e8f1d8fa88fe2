package reporting

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/audit"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

// analyseSearch reports on a round. That rests on the earlier ones, whose losses bear on it as well.
func (r *Reporter) analyseSearch(ctx context.Context, e experiments.Experiment, of analysisOf) (*report.Report, error) {
	events, err := r.Ledger.Snapshot(ctx, ledger.AllTime)
	if err != nil {
		return nil, err
	}
	defer events.Release()
	of.events = events
	var rounds []*report.Report
	for phase := 1; phase < of.phase; phase++ {
		asked := analysisOf{phase: phase, asOf: of.asOf, inherited: of.inherited, events: events}
		earlier, err := r.earlierRound(ctx, e, asked)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, earlier)
		// A loss that is only suspected is each round's own to find.
		isSuspected := func(l report.Loss) bool { return l.Check != "" }
		of.inherited = slices.DeleteFunc(slices.Clone(earlier.Losses), isSuspected)
	}
	made, err := r.analysePhase(ctx, e, of)
	if err != nil {
		return nil, err
	}
	return made, search.Review(e, append(rounds, made))
}

// earlierRound reports on a round of a search that is over, with its late outcomes. Once all its windows have closed it
// is analysed as of then, which gives the same figures, and again only when its inputs change.
func (r *Reporter) earlierRound(ctx context.Context, e experiments.Experiment, of analysisOf) (*report.Report, error) {
	round, settled := e.Phases[of.phase-1], of
	d := *cmp.Or(round.Definition, &e.Definition)
	settled.asOf = round.End.Add(plan.LongestWait(d))
	if plan.WaitsWithoutEnd(d) || settled.asOf.After(of.asOf) || len(of.inherited) > 0 {
		return r.analysePhase(ctx, e, of)
	}
	a, err := r.auditOf(ctx, e, of.phase, settled.asOf, of.events.Contents)
	if err != nil {
		return nil, err
	}
	isChanged, err := r.isChangedByLaterEvents(ctx, e, of, a)
	if err != nil {
		return nil, err
	}
	if isChanged {
		return r.analysePhase(ctx, e, of)
	}
	kept, err := r.Archive.SettledRound(ctx, e.Key, of.phase)
	if err != nil {
		return nil, err
	}
	if kept != nil && kept.AsOf.Equal(settled.asOf) {
		changes, err := r.changesUnder(ctx, e, kept, a)
		if err != nil || len(changes) == 0 {
			return kept, err
		}
	}
	made, err := r.analysePhase(ctx, e, settled)
	if err != nil {
		return nil, err
	}
	// A loss may yet grow, or be mended or accepted, and a source synced.
	if len(made.Losses) > 0 || slices.ContainsFunc(made.Sources, awaitedBy(made)) {
		return r.analysePhase(ctx, e, of)
	}
	return made, r.Archive.KeepSettledRound(ctx, made)
}

// isChangedByLaterEvents reports whether a round's figures may have changed since its windows closed.
func (r *Reporter) isChangedByLaterEvents(
	ctx context.Context, e experiments.Experiment, of analysisOf, settled *audit.Audit,
) (bool, error) {
	if settled.HasLaterLinks() {
		return true, nil
	}
	earlier, err := r.Archive.SearchedAfter(ctx, e.Key, of.phase)
	if err != nil {
		return false, err
	}
	found, searched, err := settled.HasLaterCopies(ctx, of.events, earlier)
	if err != nil || found || maps.Equal(searched, earlier) {
		return found, err
	}
	return false, r.Archive.KeepSearchedAfter(ctx, e.Key, of.phase, searched)
}
