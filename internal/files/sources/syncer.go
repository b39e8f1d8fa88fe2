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
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
)

// Syncer brings the warehouse in line with the sources. Any number may run at once, in any processes.
type Syncer struct {
	Sources   []Source
	Store     store.Store
	Warehouse *warehouse.Warehouse
	Catalog   *catalog.Catalog
	Now       func() time.Time
	Log       *slog.Logger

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
		if err := synced.Update(ctx, s.Store, source.Name, func(state *synced.State) error { source.describe(state); return nil }); err != nil {
			return fmt.Errorf("record the source %s: %w", source.Name, err)
		}
	}
	return nil
}

func (s *Source) describe(state *synced.State) {
	state.Kind, state.Type, state.Of = s.Kind, s.Type, s.of()
}

func (s *Source) layout(view *catalog.View) synced.Layout {
	return synced.Layout{Declared: s.digest(), Experiments: s.experimentsDigest(view.All)}
}

// withLease keeps two processes from working on one source.
func (s *Syncer) withLease(ctx context.Context, name string, work func(context.Context) error) error {
	if state, _ := synced.Get(ctx, s.Store, name); state.Loading != 0 {
		s.Log.Info("waiting for another sync to end, or for up to 30 seconds if it was killed", "source", name)
	}
	return store.WithLease(ctx, s.Store, "source/"+name, work)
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
	p := &pass{Source: source, generation: warehouse.NewGeneration(), counts: warehouse.Counts{}, Reading: importer.Reading{View: view, Now: s.Now().UTC(), Unknown: map[string]bool{}}}
	if p.Request, err = source.request(); err != nil {
		return nil, err
	}
	if p.Request.Table.Progress = o.Progress; retention > 0 {
		p.expired = p.Now.Add(-retention)
	}
	p.erased, err = synced.ReadErased(ctx, s.Store)
	return p, err
}

var errOvertaken = errors.New("another sync of it began meanwhile")

// sync records a failure only once the store and the warehouse have answered, since before that the source is not at fault.
func (s *Syncer) sync(ctx context.Context, source *Source, o Options) (*Summary, error) {
	retention, err := s.Warehouse.ShareRetention(ctx)
	if err != nil {
		return nil, err
	}
	l := &load{syncer: s}
	if l.pass, err = s.newPass(ctx, source, o, retention); err != nil {
		return nil, err
	}
	layout := source.layout(l.View)
	err = synced.Update(ctx, s.Store, source.Name, func(state *synced.State) error {
		source.describe(state)
		l.last, state.Loading = state.Published, l.generation
		return nil
	})
	if err == nil && !o.Full {
		err = l.lookBack(ctx, layout)
	}
	if err != nil {
		return nil, err
	}
	l.remember(l.last)
	s.sweep(ctx) // what a killed sync has left
	defer s.sweep(ctx)
	made, failure := l.run(ctx, layout, o.AcceptDrop)
	if errors.Is(failure, errMoved) {
		o.Full = true
		return s.sync(ctx, source, o)
	}
	if err := s.conclude(ctx, l, made, failure); err != nil {
		return nil, err
	}
	s.tried.Store(source.Name, layout.Digest())
	if failure != nil {
		return nil, &Failure{source.Name, failure}
	}
	summary := l.summary()
	summary.Events, summary.Warnings = made.Events(), append(summary.Warnings, made.Warnings...)
	if err := s.match(ctx, l.pass, summary); err != nil {
		summary.Notes = append(summary.Notes, fmt.Sprintf("Could not %v.", err))
	}
	return summary, nil
}

// remember has the columns of a load checked against the last one's, unless the declaration has changed.
func (p *pass) remember(last *synced.Load) {
	if last != nil && last.Layout.Declared == p.digest() {
		for _, columns := range last.Layout.Columns {
			p.layouts = append(p.layouts, namedColumns{Columns: columns})
		}
	}
}

// conclude publishes a load or records its failure. One that was interrupted is neither.
func (s *Syncer) conclude(ctx context.Context, l *load, made *synced.Load, failure error) error {
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	interrupted := ctx.Err()
	err := synced.Update(recording, s.Store, l.Name, func(state *synced.State) error {
		if state.Loading != l.generation { // its lease ran out, and its rows may have been swept away
			return fmt.Errorf("source %s: %w", l.Name, errOvertaken)
		}
		if state.Loading = 0; interrupted == nil {
			s.record(state, l, made, failure)
		}
		return nil
	})
	return cmp.Or(interrupted, err)
}

func (s *Syncer) record(state *synced.State, l *load, made *synced.Load, failure error) {
	if failure != nil {
		state.Failure = &synced.Failure{Began: l.Now, Error: failure.Error(), SharpDrop: errors.Is(failure, ErrSharpDrop)}
		return
	}
	made.Ended = s.Now().UTC()
	state.Published, state.Failure = made, nil
}

func (s *Syncer) sweep(ctx context.Context) {
	if err := synced.Sweep(ctx, s.Store, s.Warehouse); err != nil && ctx.Err() == nil {
		s.Log.Warn("earlier loads stay on disk until the next sync", "error", err)
	}
}

func (s *Syncer) match(ctx context.Context, p *pass, into *Summary) error {
	return synced.Read(ctx, s.Store, s.Warehouse, func(r warehouse.Reader) error { return p.sample.match(ctx, r, p.Experiment, into) })
}

// Forget takes a source and its events away.
func (s *Syncer) Forget(ctx context.Context, name string) error {
	return s.withLease(ctx, name, func(ctx context.Context) error {
		if _, err := synced.Get(ctx, s.Store, name); errors.Is(err, store.ErrNotFound) {
			return s.noSuchSource(ctx, name)
		} else if err != nil {
			return fmt.Errorf("look for the source %.70q: %w", name, err)
		}
		if err := synced.Forget(ctx, s.Store, name); err != nil {
			return err
		}
		return synced.Sweep(ctx, s.Store, s.Warehouse)
	})
}

func (s *Syncer) noSuchSource(ctx context.Context, name string) error {
	states, err := synced.States(ctx, s.Store)
	if err != nil {
		return err
	}
	var names []string
	for _, state := range states {
		names = append(names, state.Name)
	}
	return fmt.Errorf("there is no source %.70q; the store has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
