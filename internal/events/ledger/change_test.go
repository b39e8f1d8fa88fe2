package ledger_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

func TestALoadCountsOnlyForThoseWhoBeginAfterItIsPublished(t *testing.T) {
	b := open(t)
	c := b.write(orders("order", 30))
	b.requireOnDisk(30)
	earlier := b.snapshot()
	b.requireWhole(rows{})

	b.publish(c)
	b.requireWhole(rows{"order": 30})
	require.Equal(t, view{rows: rows{}}, b.viewOf(earlier))
}

func TestALoadOfSeveralBatchesIsCountedWhole(t *testing.T) {
	b := open(t)
	long := orders("ranking", 60)
	for i := range long { // a megabyte each, so a batch ends at 24
		long[i].Items = []string{string(make([]byte, 1<<20))}
	}
	c := b.write(long)
	b.publish(c)
	require.EqualValues(t, 3, c.Batches)
	b.requireWhole(rows{"ranking": 60})
}

func TestALoadThatIsGivenUpLeavesNothing(t *testing.T) {
	b := open(t)
	b.write(orders("order", 30)).Close(t.Context())
	b.requireOnDisk(0)
	b.requireWhole(rows{})
}

func TestALoadThatLostRowsAsItWasWrittenIsNotPublished(t *testing.T) {
	b := open(t)
	c := b.write(orders("order", 30))
	defer c.Close(t.Context())
	b.lose("unit = 'u7'")
	_, err := c.Publish(t.Context())
	require.ErrorContains(t, err, "has only 29 of the 30 rows")
	b.requireWhole(rows{})
}

func TestASweepSparesALiveChangeAndRefusesOneThatItTookForDead(t *testing.T) {
	b := open(t)
	c := b.write(orders("order", 30))
	require.NoError(t, b.Sweep(t.Context()))
	b.requireOnDisk(30)

	b.endPins()
	require.NoError(t, b.Sweep(t.Context()))
	b.requireOnDisk(0)

	require.NoError(t, c.Add(t.Context(), &orders("late", 1)[0]))
	_, err := c.Publish(t.Context())
	require.ErrorContains(t, err, "given up")
	b.requireWhole(rows{})
	c.Close(t.Context())
	b.requireOnDisk(0)
}

func TestWhatAWriterAddsAfterItWasGivenUpIsHiddenAndThenDeleted(t *testing.T) {
	b := open(t)
	c := b.write(nil)
	b.endPins()
	require.NoError(t, b.Sweep(t.Context()))

	require.NoError(t, c.Add(t.Context(), &orders("late", 1)[0]))
	require.NoError(t, c.Read(t.Context(), func(*ledger.Snapshot) error { return nil }))
	require.NoError(t, b.Enter(t.Context(), &c.Entry)) // as Publish does, just before it is killed
	b.requireOnDisk(1)
	b.requireWhole(rows{})

	b.Now = func() time.Time { return time.Now().Add(25 * time.Hour) }
	require.NoError(t, b.Sweep(t.Context()))
	b.requireOnDisk(0)
	b.requireWhole(rows{})
}

// resendingStore stands for a client that sends a write again when its answer is lost, after another process's write.
type resendingStore struct {
	store.Store
	// meanwhile is that other write. It is nil once it has been made.
	meanwhile func()
}

func (s *resendingStore) Swap(ctx context.Context, folder, name string, old, document []byte) error {
	err := s.Store.Swap(ctx, folder, name, old, document)
	if meanwhile := s.meanwhile; err == nil && meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
		return s.Store.Swap(ctx, folder, name, old, document)
	}
	return err
}

func TestAChangeThatMissedTheAnswerToItsPublicationStaysPublished(t *testing.T) {
	b := open(t)
	events := orders("order", 30)
	b.ship(events[:10]...)
	resending := &resendingStore{Store: b.Store}
	c, err := write(t.Context(), &ledger.Ledger{Store: resending, Warehouse: b.Warehouse, Now: b.Now}, events)
	require.NoError(t, err)
	resending.meanwhile = func() { b.publish(b.write(orders("other", 5))) }

	taken, err := replacing(c, events).Publish(t.Context())
	require.NoError(t, err)
	require.Equal(t, 10, taken.Rows)
	c.Close(t.Context())
	b.requireWhole(rows{"order": 30, "other": 5})
	b.requireOnDisk(35)
}

// replacing has a change's events take the place of the stored ones with their ids.
func replacing(c *ledger.Change, events []event.Event) *ledger.Change {
	var identities []warehouse.Identity
	for i := range events {
		identities = append(identities, warehouse.IdentityOf(&events[i]))
	}
	c.Replace(warehouse.OfIdentities(event.Outcome, identities, c.ID, 0))
	return c
}

func TestOfTwoReplacementsAtOnceTheSecondChangesNothing(t *testing.T) {
	b := open(t)
	events := orders("order", 30)
	b.ship(events...)
	first := replacing(b.write(events), events)
	second := replacing(b.write(events), events)
	b.publish(first)

	_, err := second.Publish(t.Context())
	require.ErrorIs(t, err, ledger.ErrOvertaken)
	second.Close(t.Context())
	b.requireWhole(rows{"order": 30})
	b.requireOnDisk(30)
}
