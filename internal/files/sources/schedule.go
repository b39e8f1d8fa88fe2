package sources

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/synced"
)

// retryAfter spares a database that is in trouble.
const retryAfter = 15 * time.Minute

// SyncDue syncs the sources whose time has come, and those that have not been tried since a time. It logs a Failure, and returns any other error.
func (s *Syncer) SyncDue(ctx context.Context, since time.Time) error {
	if len(s.Sources) == 0 {
		return nil
	}
	_, err := s.Catalog.Refresh(ctx)
	if err == nil {
		err = s.Declare(ctx)
	}
	for i := 0; i < len(s.Sources) && err == nil; i++ {
		source := &s.Sources[i]
		// Most minutes there is nothing to do, and that should take no lease. Under it, another process may turn out to have done the work.
		err = s.ifDue(ctx, source, since, func() error {
			return s.withLease(ctx, source.Name, func(ctx context.Context) error {
				return s.ifDue(ctx, source, since, func() error { return s.syncAndLog(ctx, source) })
			})
		})
	}
	return err
}

func (s *Syncer) ifDue(ctx context.Context, source *Source, since time.Time, work func() error) error {
	state, err := synced.Get(ctx, s.Ledger.Store, source.Name)
	if err != nil {
		return err
	}
	wait := cmp.Or(time.Duration(source.Every), day)
	if state.Failure != nil && !state.Failure.SharpDrop {
		wait = min(wait, retryAfter)
	}
	if tried := state.Tried(); tried.Before(since) || s.Now().Sub(tried) >= wait || s.hasChanged(source, state) {
		return work()
	}
	return nil
}

// hasChanged holds once in a process for each change, so that two with different files do not sync by turns for ever.
func (s *Syncer) hasChanged(source *Source, state synced.State) bool {
	layout := source.layout(s.Catalog.View())
	tried, _ := s.tried.Load(source.Name)
	isPublished := state.Published != nil && state.Published.Sync.Layout.Digest() == layout.Digest()
	return tried != layout.Digest() && !isPublished
}

func (s *Syncer) syncAndLog(ctx context.Context, source *Source) error {
	summary, err := s.sync(ctx, source, Options{})
	if failure, failed := errors.AsType[*Failure](err); failed {
		s.Log.Error("a sync failed, so its source is stale", "source", source.Name, "error", failure.Cause)
		return nil
	}
	if err == nil {
		s.Log.Info("synced", "source", source.Name, "events", summary.Events)
	}
	return err
}
