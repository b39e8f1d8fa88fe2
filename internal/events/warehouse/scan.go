package warehouse

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// rowsPerSlice bounds the memory of a report, in ClickHouse and here: the range
// of unit hashes is read in slices of about this many rows.
var rowsPerSlice uint64 = 700_000

// Scan joins exposures, predictions and outcomes on the unit, and calls each
// with the hash and the rows of every exposed unit, in the order of their hashes. It must not keep them.
func (w *Warehouse) Scan(ctx context.Context, q join.Query, each func(unit uint64, rows []join.Row, extras []join.Extra)) error {
	surveyed, err := w.survey(ctx, q, wanted)
	if err != nil {
		return err
	}
	slices := surveyed.rows/rowsPerSlice + 1

	// Readers take slices in turn, so ClickHouse works on one while each reduces another.
	const readers = 2
	group, ctx := errgroup.WithContext(ctx)
	turns := make([]chan struct{}, readers)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	for reader := range uint64(readers) {
		group.Go(func() error {
			s := newSlice(surveyed.rows / slices)
			for n := reader; n < slices; n += readers {
				low, high := sliceBounds(n, slices)
				if err := w.readSlice(ctx, q, surveyed.anyItem, low, high, s); err != nil {
					return fmt.Errorf("read the events of %s: %w", q.Experiment, err)
				}
				select {
				case <-turns[reader]:
				case <-ctx.Done():
					return ctx.Err()
				}
				if err := guard.Run(func() error { return s.eachUnit(ctx, each) }); err != nil {
					return err
				}
				turns[(reader+1)%readers] <- struct{}{}
			}
			return nil
		})
	}
	return group.Wait()
}

func sliceBounds(n, slices uint64) (low, high uint64) {
	low, _ = bits.Div64(n, 0, slices)
	if n+1 == slices {
		return low, math.MaxUint64
	}
	next, _ := bits.Div64(n+1, 0, slices)
	return low, next - 1
}
