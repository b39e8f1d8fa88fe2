package ledger

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Snapshot is an installation's events as they were at one moment, and the nodes' as they come. It must be released.
type Snapshot struct {
	*Contents
	warehouse.Reader
	ledger *Ledger
	since  int
	pin    *pin
}

// Snapshot takes one, with the events from a day on, and all links and profiles.
func (l *Ledger) Snapshot(ctx context.Context, since int) (*Snapshot, error) {
	if err := l.Warehouse.Ready(ctx); err != nil { // which may add to the ledger
		return nil, err
	}
	s := &Snapshot{ledger: l, since: since, pin: &pin{store: l.Store, name: rand.Text()}}
	var err error
	s.Contents, err = l.readContents(ctx, firstShelf(since), func(revision int64) error {
		return s.pin.hold(ctx, revision)
	})
	if err == nil {
		s.Reader, err = l.Warehouse.Reader(ctx, s.view())
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (s *Snapshot) view() warehouse.View {
	view := warehouse.View{Withdrawals: s.manifest.withdrawals(), Rows: s.Within(warehouse.AllRows.Since(s.since))}
	for _, e := range s.Entries {
		if e.Origin.NeedsPublishing() && len(e.Rows) > 0 {
			view.Published = append(view.Published, e.ID)
		}
	}
	return view
}

// showStrays has the snapshot see the imports that the store has no record of.
func (s *Snapshot) showStrays(ctx context.Context) error {
	strays, err := s.ledger.strays(ctx, warehouse.FromImport)
	s.Reader = s.With(strays...)
	return err
}

// Release lets a Sweep delete what only this snapshot reads.
func (s *Snapshot) Release() { s.pin.release() }

// Read calls use with a Snapshot of all time.
func (l *Ledger) Read(ctx context.Context, use func(*Snapshot) error) error {
	s, err := l.Snapshot(ctx, AllTime)
	if err != nil {
		return err
	}
	defer s.Release()
	return use(s)
}

// FeedHistory is for how many days before a query's start Feeds tells an outcome's rhythm. A snapshot for a report
// should reach back so far.
const FeedHistory = 98

// Feeds implements scan.Source. The days before the query's own come from the ledger, which has counted them.
func (s *Snapshot) Feeds(ctx context.Context, q scan.Query) ([]scan.Feed, error) {
	feeds, err := s.Reader.Feeds(ctx, q)
	if err != nil {
		return nil, err
	}
	allTime := sync.OnceValues(func() (*Contents, error) { return s.ledger.Contents(ctx, AllTime) })
	for i, name := range q.Outcomes {
		earlier := warehouse.Range{Streams: []warehouse.Stream{warehouse.Named(name)}, Through: scan.Day(q.Since) - 1}
		s.addTo(&feeds[i], earlier.Since(scan.Day(q.From)-FeedHistory))
		if len(feeds[i].ByDay) > 0 {
			continue
		}
		contents, err := allTime() // to tell an outcome that is rare from one that has never come
		if err != nil {
			return nil, err
		}
		contents.addTo(&feeds[i], earlier)
	}
	return feeds, nil
}

func (c *Contents) addTo(feed *scan.Feed, r warehouse.Range) {
	for _, e := range c.Entries {
		e.Rows.Each(r, func(_ warehouse.Stream, day, rows int) { feed.AddOn(day, rows) })
	}
}
