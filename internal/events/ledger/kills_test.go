//go:build long

package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
)

// dyingStore stands for a process that is killed at one of its writes: just before it, or just after it took effect.
type dyingStore struct {
	store.Store
	kill context.CancelFunc
	// halfWrites is how many it has left. A write has two halves, and takes effect between them.
	halfWrites atomic.Int64
}

var errKilled = errors.New("killed")

func (s *dyingStore) isDead() bool { return s.halfWrites.Load() < 0 }

func (s *dyingStore) write(do func() error) (err error) {
	if s.halfWrites.Add(-1) >= 0 {
		err = do()
	}
	if s.halfWrites.Add(-1) < 0 {
		s.kill()
		return errKilled
	}
	return err
}

func (s *dyingStore) Put(ctx context.Context, folder, name string, document []byte) error {
	return s.write(func() error { return s.Store.Put(ctx, folder, name, document) })
}

func (s *dyingStore) Delete(ctx context.Context, folder, name string) error {
	return s.write(func() error { return s.Store.Delete(ctx, folder, name) })
}

func (s *dyingStore) Swap(ctx context.Context, folder, name string, old, document []byte) error {
	return s.write(func() error { return s.Store.Swap(ctx, folder, name, old, document) })
}

// work is done to an installation with 10 sent outcomes, and an import of 20.
type work struct {
	do    func(ctx context.Context, l *ledger.Ledger, batch string) error
	after rows
}

var everyWork = map[string]work{
	"an import that replaces": {
		after: rows{"sent": 15, "imported": 20},
		do: func(ctx context.Context, l *ledger.Ledger, _ string) error {
			events := orders("sent", 15)
			c, err := write(ctx, l, events)
			if c != nil {
				defer c.Close(ctx)
			}
			if err == nil {
				_, err = replacing(c, events).Publish(ctx)
			}
			return err
		},
	},
	"the retraction of an import": {
		after: rows{"sent": 10},
		do: func(ctx context.Context, l *ledger.Ledger, batch string) error {
			_, err := l.RetractImport(ctx, batch, false, asTest)
			return err
		},
	},
	"the retraction of an outcome": {
		after: rows{"imported": 20},
		do: func(ctx context.Context, l *ledger.Ledger, _ string) error {
			_, err := l.RetractOutcome(ctx, "sent", time.Unix(0, 0), time.Now(), asTest)
			return err
		},
	},
	"an erasure": {
		after: rows{"sent": 9, "imported": 18},
		do: func(ctx context.Context, l *ledger.Ledger, _ string) error {
			units := []string{"u1", "u15"}
			if err := l.KeepOut(ctx, units); err != nil {
				return err
			}
			_, err := l.Erase(ctx, units, asTest)
			return err
		},
	},
}

func TestEveryChangeCanBeKilledAtEveryWriteAndRunAgain(t *testing.T) {
	for name, w := range everyWork {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for halfWrites, wasKilled := 0, true; wasKilled && !t.Failed(); halfWrites++ {
				t.Run(fmt.Sprint(halfWrites), func(t *testing.T) { wasKilled = killAndRunAgain(t, w, halfWrites) })
			}
		})
	}
}

func killAndRunAgain(t *testing.T, w work, halfWrites int) (wasKilled bool) {
	b := openInTurn(t)
	b.ship(orders("sent", 10)...)
	batch := b.publish(b.write(orders("imported", 20)))
	before := b.view()

	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	dying := &dyingStore{Store: b.Store, kill: kill}
	dying.halfWrites.Store(int64(halfWrites))
	err := w.do(ctx, &ledger.Ledger{Store: dying, Warehouse: b.Warehouse, Now: b.Now}, batch)
	require.True(t, err == nil || dying.isDead(), "%v", err)
	require.Contains(t, []view{before, {rows: w.after}}, b.view())

	b.endPins()
	require.NoError(t, w.do(t.Context(), b.Ledger, batch))
	b.requireWhole(w.after)
	b.requireOnDisk(w.after["sent"] + w.after["imported"])
	b.lose("unit = 'u2'")
	require.Equal(t, len(w.after), b.view().missing, "one row of each name")
	return dying.isDead()
}
