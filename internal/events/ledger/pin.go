package ledger

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// pinsFolder says who is at work, so that a Sweep leaves them what they need.
const pinsFolder = "ledger-pins"

// pinTime is for how long a pin outlives a process that was killed.
const pinTime = 30 * time.Second

// noRevision is that of a pin which only shows its Change to be alive.
const noRevision = math.MaxInt64

type pinRecord struct {
	Revision int64 `json:"revision"`
	// Until is by the wall clock.
	Until time.Time `json:"until"`
}

// pin keeps the rows of a revision from being deleted. It renews itself until it is released.
type pin struct {
	store store.Store
	name  string

	mu       sync.Mutex
	revision int64
	renewal  *time.Timer
	released bool
}

// hold moves the pin to a revision.
func (p *pin) hold(ctx context.Context, revision int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.revision = revision
	if p.renewal == nil {
		p.renewal = time.AfterFunc(pinTime/3, p.renew)
	}
	return p.write(ctx)
}

func (p *pin) write(ctx context.Context) error {
	record := pinRecord{Revision: p.revision, Until: time.Now().Add(pinTime)}
	if err := store.PutJSON(ctx, p.store, pinsFolder, p.name, record); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

func (p *pin) renew() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	_ = p.write(ctx) // if it runs out, a proof finds the rows gone, and a change is refused
	p.renewal.Reset(pinTime / 6)
}

func (p *pin) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released || p.renewal == nil {
		return
	}
	p.released = true
	p.renewal.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	_ = p.store.Delete(ctx, pinsFolder, p.name) // otherwise it runs out by itself
}

// livePins returns their revisions by name, and deletes those that have run out.
func livePins(ctx context.Context, s store.Store) (map[string]int64, error) {
	names, err := s.Names(ctx, pinsFolder)
	if err != nil {
		return nil, err
	}
	live := map[string]int64{}
	for _, name := range names {
		record, err := readOrZero[pinRecord](ctx, s, pinsFolder, name)
		if err == nil && time.Now().Before(record.Until) {
			live[name] = record.Revision
		} else if err == nil {
			err = s.Delete(ctx, pinsFolder, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return live, nil
}
