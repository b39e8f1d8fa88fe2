package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
)

// Syncer brings the warehouse in line with the sources. Any number may run at once, in any processes.
type Syncer struct {
	Sources []Source
	Ledger  *ledger.Ledger
	Catalog *catalog.Catalog
	Now     func() time.Time
	Log     *slog.Logger

	// tried has, by name, the layout that this process last set out to load.
	tried sync.Map
}

// Options are those of one sync.
type Options struct {
	// DryRun reads all of the source, and stores nothing.
	DryRun bool
	// Full reads all of a source that has a look-back.
	Full       bool
	AcceptDrop bool
	// Progress shows a bar, if it is a terminal.
	Progress io.Writer
}

// Failure is a sync that changed nothing, and made its source stale.
type Failure struct {
	Source string
	Cause  error
}

func (f *Failure) Error() string { return fmt.Sprintf("source %s: %v", f.Source, f.Cause) }
func (f *Failure) Unwrap() error { return f.Cause }

// ErrUndeclared means that this process has no source of that name.
var ErrUndeclared = errors.New("is not declared in --sources")

// Find returns a declared source.
func (s *Syncer) Find(name string) (*Source, error) {
	if i := slices.IndexFunc(s.Sources, func(source Source) bool { return source.Name == name }); i >= 0 {
		return &s.Sources[i], nil
	}
	return nil, fmt.Errorf("the source %.70q %w", name, ErrUndeclared)
}

// Declare tells the store of the sources, so that reports miss one that has never been synced.
func (s *Syncer) Declare(ctx context.Context) error {
	for _, source := range s.Sources {
		if err := s.declare(ctx, &source); err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) declare(ctx context.Context, source *Source) error {
	err := synced.Update(ctx, s.Ledger.Store, source.Name, func(state *synced.State) error {
		state.Kind = source.Kind
		state.Type = source.Type
		state.Of = source.of()
		return nil
	})
	if err != nil {
		return fmt.Errorf("record the source %s: %w", source.Name, err)
	}
	return nil
}

func (s *Source) layout(view *catalog.View) ledger.Layout {
	return ledger.Layout{Declared: s.digest(), Experiments: s.experimentsDigest(view.All)}
}

// withLease keeps two processes from working on one source.
func (s *Syncer) withLease(ctx context.Context, name string, work func(context.Context) error) error {
	const noticeable = time.Second
	waiting := time.AfterFunc(noticeable, func() {
		s.Log.Info("waiting for another sync to end, or for up to 30 seconds if it was killed", "source", name)
	})
	defer waiting.Stop()
	return store.WithLease(ctx, s.Ledger.Store, "source/"+name, func(ctx context.Context) error {
		waiting.Stop()
		return work(ctx)
	})
}

// Sync loads one source, and publishes it if all went well.
func (s *Syncer) Sync(ctx context.Context, source *Source, o Options) (summary *Summary, err error) {
	if o.DryRun {
		return s.dryRun(ctx, source, o)
	}
	err = s.withLease(ctx, source.Name, func(ctx context.Context) error {
		summary, err = s.sync(ctx, source, o)
		return err
	})
	return summary, err
}

func (s *Syncer) newPass(ctx context.Context, source *Source, o Options, retention time.Duration) (*pass, error) {
	view, err := s.Catalog.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	p := &pass{Source: source, counts: warehouse.Counts{}, sums: warehouse.Counts{}}
	p.Reading = importer.Reading{View: view, Now: s.Now().UTC(), Unknown: map[string]bool{}}
	if retention > 0 {
		p.expired = p.Now.Add(-retention)
	}
	p.Request, err = source.request()
	p.Request.Table.Progress = o.Progress
	return p, err
}

// sync records a failure only once the store and the warehouse have answered, since before that the source is not at
// fault. One that is interrupted is no failure either.
func (s *Syncer) sync(ctx context.Context, source *Source, o Options) (*Summary, error) {
	l, err := s.begin(ctx, source, o)
	if err != nil {
		return nil, err
	}
	layout := source.layout(l.View)
	if !o.Full {
		if err := l.lookBack(ctx, layout); err != nil {
			l.change.Close(ctx)
			return nil, err
		}
	}
	failure := l.run(ctx, layout, o.AcceptDrop, s.Now)
	l.change.Close(ctx)
	switch {
	case errors.Is(failure, errReadInFull):
		o.Full = true
		return s.sync(ctx, source, o)
	case failure != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	}
	s.tried.Store(source.Name, layout.Digest())
	if failure != nil {
		return nil, s.recordFailure(ctx, l, failure)
	}
	summary := l.summary()
	summary.Events = l.change.Events()
	summary.Warnings = append(summary.Warnings, l.change.Sync.Warnings...)
	if err := s.match(ctx, l.pass, summary); err != nil {
		summary.Notes = append(summary.Notes, fmt.Sprintf("Could not %v.", err))
	}
	return summary, nil
}

// begin returns a load whose change must be closed.
func (s *Syncer) begin(ctx context.Context, source *Source, o Options) (*load, error) {
	retention, err := s.Ledger.Warehouse.RetentionAge(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.newPass(ctx, source, o, retention)
	if err != nil {
		return nil, err
	}
	if err := s.declare(ctx, source); err != nil {
		return nil, err
	}
	state, err := synced.Get(ctx, s.Ledger.Store, source.Name)
	if err != nil {
		return nil, err
	}
	if err := s.Ledger.DiscardStraySources(ctx); err != nil {
		return nil, err
	}
	change, err := s.Ledger.Begin(ctx, warehouse.FromSource, "a sync")
	if err != nil {
		return nil, err
	}
	p.load = change.ID
	p.isErased = change.KeepsOut
	p.remember(state.Published)
	return &load{pass: p, change: change, last: state.Published}, nil
}

// remember has the columns of a load checked against the last one's, unless the declaration has changed.
func (p *pass) remember(last *ledger.Entry) {
	if last != nil && last.Sync.Layout.Declared == p.digest() {
		for _, columns := range last.Sync.Layout.Columns {
			p.layouts = append(p.layouts, namedColumns{Columns: columns})
		}
	}
}

// recordFailure returns a *Failure, unless that cannot be recorded.
func (s *Syncer) recordFailure(ctx context.Context, l *load, cause error) error {
	var kept warehouse.LoadID
	if l.last != nil {
		kept = l.last.SyncID()
	}
	err := synced.Update(ctx, s.Ledger.Store, l.Name, func(state *synced.State) error {
		isSharpDrop := errors.Is(cause, ErrSharpDrop)
		state.Failure = &synced.Failure{Began: l.Now, Error: cause.Error(), SharpDrop: isSharpDrop, Kept: &kept}
		return nil
	})
	if err != nil {
		return err
	}
	return &Failure{Source: l.Name, Cause: cause}
}

func (s *Syncer) match(ctx context.Context, p *pass, into *Summary) error {
	return s.Ledger.Read(ctx, func(all *ledger.Snapshot) error {
		return p.sample.match(ctx, all.Reader, p.Experiment, into)
	})
}

// Forget takes a source and its events away.
func (s *Syncer) Forget(ctx context.Context, name string) error {
	return s.withLease(ctx, name, func(ctx context.Context) error {
		if _, err := synced.Get(ctx, s.Ledger.Store, name); errors.Is(err, store.ErrNotFound) {
			return s.noSuchSource(ctx, name)
		} else if err != nil {
			return fmt.Errorf("look for the source %.70q: %w", name, err)
		}
		if err := synced.Forget(ctx, s.Ledger, name); err != nil {
			return err
		}
		return s.Ledger.Sweep(ctx)
	})
}

func (s *Syncer) noSuchSource(ctx context.Context, name string) error {
	states, err := synced.States(ctx, s.Ledger.Store)
	if err != nil {
		return err
	}
	var names []string
	for _, state := range states {
		names = append(names, state.Name)
	}
	return fmt.Errorf("there is no source %.70q; the store has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
