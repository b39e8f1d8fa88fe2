package archive

import (
	"context"
	"errors"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/audit"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// roundsFolder has, for each round of a search, its report as of when its last window closed. It can be made again.
const roundsFolder = "settled-rounds"

// SettledRound returns that of a phase, or nil.
func (a *Archive) SettledRound(ctx context.Context, key string, phase int) (*report.Report, error) {
	document, err := a.Store.Get(ctx, roundsFolder, phaseName(key, phase))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return report.Parse(document)
}

// KeepSettledRound stores one in the place of any other.
func (a *Archive) KeepSettledRound(ctx context.Context, round *report.Report) error {
	return store.PutJSON(ctx, a.Store, roundsFolder, phaseName(round.Experiment, round.Phase), round)
}

// searchesFolder has, for each settled round, what is known to hold no correction of it. It too can be made again.
const searchesFolder = "searched-after-rounds"

// SearchedAfter returns that of a phase, which may be empty.
func (a *Archive) SearchedAfter(ctx context.Context, key string, phase int) (audit.Searched, error) {
	searched, err := store.GetJSON[audit.Searched](ctx, a.Store, searchesFolder, phaseName(key, phase))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return searched, err
}

// KeepSearchedAfter stores it in the place of any other.
func (a *Archive) KeepSearchedAfter(ctx context.Context, key string, phase int, searched audit.Searched) error {
	return store.PutJSON(ctx, a.Store, searchesFolder, phaseName(key, phase), searched)
}
