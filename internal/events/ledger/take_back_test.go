package ledger_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestRetractedRowsStayForASnapshotThatBeganBefore(t *testing.T) {
	b := open(t)
	b.ship(orders("sent", 10)...)
	batch := b.publish(b.write(orders("imported", 20)))
	earlier := b.snapshot()

	_, err := b.RetractImport(t.Context(), batch, false, asTest)
	require.NoError(t, err)
	_, err = b.RetractOutcome(t.Context(), "sent", time.Unix(0, 0), time.Now(), asTest)
	require.NoError(t, err)
	b.requireWhole(rows{})
	require.Equal(t, view{rows: rows{"sent": 10, "imported": 20}}, b.viewOf(earlier))

	earlier.Release()
	require.NoError(t, b.Sweep(t.Context()))
	b.requireOnDisk(0)
	b.requireWhole(rows{})
}

func TestRetractionsAtOnceTakeEachRowOnceAndHideNoLaterLoss(t *testing.T) {
	b := open(t)
	events := orders("order", 50)
	for i := range events[:20] {
		events[i].Received = yesterday - 1
	}
	b.ship(events...)
	var retractions errgroup.Group
	var taken [3]int
	for i := range taken {
		retractions.Go(func() error {
			extent, err := b.RetractOutcome(t.Context(), "order", time.Unix(0, 0), time.Unix(0, yesterday), asTest)
			taken[i] = extent.Rows
			return err
		})
	}
	require.NoError(t, retractions.Wait())
	require.ElementsMatch(t, []int{20, 0, 0}, taken)
	b.requireWhole(rows{"order": 30})

	b.lose("unit IN ('u30', 'u31')")
	require.Equal(t, view{rows: rows{"order": 28}, missing: 2}, b.view())
}

func (b books) erase(units ...string) {
	b.t.Helper()
	require.NoError(b.t, b.KeepOut(b.t.Context(), units))
	_, err := b.Erase(b.t.Context(), units, asTest)
	require.NoError(b.t, err)
}

func TestWhatAnErasedUnitDidBeforeStaysOutByEveryWay(t *testing.T) {
	b := open(t)
	b.ship(orders("sent", 5)...)
	underWay := b.write(orders("under way", 5))
	require.NoError(t, b.KeepOut(t.Context(), []string{"u1"}))
	var erasure errgroup.Group
	erasure.Go(func() error {
		_, err := b.Erase(t.Context(), []string{"u1"}, asTest)
		return err
	})
	testkit.Eventually(t, func() bool { return b.view().rows["sent"] == 4 })
	b.publish(underWay)
	require.NoError(t, erasure.Wait())
	b.requireOnDisk(8)

	b.publish(b.write(orders("imported", 5)))
	b.ship(orders("sent again", 5)...)
	later := orders("later", 5)[1]
	later.Time = time.Now().Add(time.Second).UnixNano()
	b.ship(later)
	b.requireWhole(rows{"sent": 4, "under way": 4, "imported": 4, "sent again": 4, "later": 1})
	b.requireOnDisk(17)
}

func TestAnErasureTakesBothRowsOfALinkAndNobodyElses(t *testing.T) {
	b := open(t)
	link := event.Event{Type: event.Alias, Unit: "u1", Alias: "account", Time: yesterday, Received: yesterday}
	withoutUnit := orders("label", 1)[0]
	withoutUnit.Unit = ""
	withoutUnit.Request = "r1"
	b.ship(append(orders("(aliases)", 3), link, link.Mirrored(), withoutUnit)...)
	b.requireWhole(rows{"(aliases)": 3, "alias": 2, "label": 1})

	b.erase("u1")
	b.requireWhole(rows{"(aliases)": 2, "label": 1})
}

func TestAnErasureDoesNotEndWhileAnotherLoadHasTheUnit(t *testing.T) {
	b := open(t)
	defer b.write(orders("under way", 5)).Close(t.Context())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := b.Erase(ctx, []string{"u1"}, asTest)
	require.Error(t, err)
}

// failingStore cannot change one entry.
type failingStore struct {
	store.Store
	load string
}

func (s failingStore) Swap(ctx context.Context, folder, name string, old, document []byte) error {
	if strings.HasSuffix(name, s.load) {
		return errors.New("out of order")
	}
	return s.Store.Swap(ctx, folder, name, old, document)
}

func TestADeletionThatFailsHoldsUpNoOther(t *testing.T) {
	b := open(t)
	first := b.publish(b.write(orders("first", 5)))
	second := b.publish(b.write(orders("second", 5)))
	reading := b.snapshot()
	for _, batch := range []string{first, second} {
		_, err := b.RetractImport(t.Context(), batch, false, asTest)
		require.NoError(t, err)
	}
	reading.Release()
	failing := &ledger.Ledger{Store: failingStore{Store: b.Store, load: first}, Warehouse: b.Warehouse, Now: b.Now}
	require.ErrorContains(t, failing.Sweep(t.Context()), "out of order")
	b.requireOnDisk(0)
}
