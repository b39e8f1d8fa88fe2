package warehouse

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// rowsPerSlice bounds the memory of a report, in ClickHouse and here: the range
// of unit hashes is read in slices of about this many rows.
var rowsPerSlice uint64 = 700_000

// maxReaders bounds that memory on a large machine.
const maxReaders = 8

// Scan implements scan.Source. Each core reads a slice and hands it on, so ClickHouse works on one while another is reduced.
func (w *Warehouse) Scan(ctx context.Context, q scan.Query, read func(part int, units iter.Seq[scan.Unit])) error {
	rows, err := w.estimate(ctx, q)
	if err != nil {
		return err
	}
	slices := rows/rowsPerSlice + 1
	// Slices are alike, so once one has kept nearly all its rows, the rest are not sifted.
	var (
		taken     atomic.Uint64
		keepsMost atomic.Bool
	)
	group, ctx := errgroup.WithContext(ctx)
	for range min(slices, uint64(max(2, runtime.GOMAXPROCS(0))), maxReaders) {
		group.Go(func() error {
			return guard.Run(func() error {
				s := newSlice(rows / slices)
				for n := taken.Add(1) - 1; n < slices && ctx.Err() == nil; n = taken.Add(1) - 1 {
					low, high := sliceBounds(n, slices)
					if err := w.readSlice(ctx, q, !keepsMost.Load(), low, high, s); err != nil {
						return fmt.Errorf("read the events of %s: %w", q.Experiment, err)
					}
					if uint64(len(s.rows)) > rows/slices/10*9 {
						keepsMost.Store(true)
					}
					read(int(n), s.units(ctx))
				}
				return ctx.Err()
			})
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
