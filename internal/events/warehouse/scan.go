package warehouse

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"runtime"
	"sync"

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
func (r Reader) Scan(ctx context.Context, q scan.Query, read func(part int, units iter.Seq[scan.Unit])) (scan.Ownership, error) {
	before, err := r.allPushed(ctx)
	if err != nil {
		return scan.Ownership{}, err
	}
	size, err := r.estimate(ctx, q, before)
	if err != nil {
		return scan.Ownership{}, err
	}
	in, err := r.optionalIn(ctx, q)
	if err != nil {
		return scan.Ownership{}, err
	}
	found, err := r.scan(ctx, q, size, in, read)
	if err != nil || in == everyColumn {
		return found, err
	}
	if after, err := r.allPushed(ctx); err != nil || after == before {
		return found, err
	}
	since, err := r.optionalIn(ctx, q)
	if err == nil && (since.item && !in.item || since.period && !in.period || since.probability && !in.probability) {
		err = fmt.Errorf("the first events of %s with an item, a period or a probability came while it was being read; try again", q.Experiment)
	}
	return found, err
}

func (r Reader) scan(ctx context.Context, q scan.Query, size extent, in optional, read func(part int, units iter.Seq[scan.Unit])) (scan.Ownership, error) {
	owners, err := r.findOwners(ctx, q)
	if err != nil {
		return scan.Ownership{}, err
	}
	how, rows := sifting{sql: notLater + onlyExposed, byIndex: size.isSparse()}, size.kept
	if size.keepsMost() {
		if how, rows = (sifting{}), size.rows; owners.unitless > 0 {
			how.sql = " AND NOT " + withoutUnit // they would all come in one slice
		}
	}
	readers := min((size.rows+owners.unitless)/rowsPerSlice+1, uint64(max(2, runtime.GOMAXPROCS(0))), maxReaders)
	slices := max(readers, (rows+owners.unitless)/rowsPerSlice+1)
	group, ctx := errgroup.WithContext(ctx)
	nextMoved, stop := iter.Pull2(owners.slices(ctx, slices))
	defer stop()
	var (
		taking sync.Mutex
		taken  uint64
	)
	take := func() (n uint64, moved *slice, err error) {
		taking.Lock()
		defer taking.Unlock()
		moved, err, _ = nextMoved()
		taken++
		return taken - 1, moved, err
	}
	for range readers {
		group.Go(func() error {
			return guard.Run(func() error {
				for s := newSlice(rows / slices); ctx.Err() == nil; {
					n, moved, err := take()
					if n >= slices {
						break
					}
					low, high := sliceBounds(n, slices)
					if err == nil {
						err = r.readSlice(ctx, q, in, how, low, high, s)
					}
					if err != nil {
						return fmt.Errorf("read the events of %s: %w", q.Experiment, err)
					}
					s.take(moved)
					s.group(low, high)
					read(int(n), s.units(ctx))
				}
				return ctx.Err()
			})
		})
	}
	err = group.Wait()
	return owners.found, err
}

func sliceBounds(n, slices uint64) (low, high uint64) {
	low, _ = bits.Div64(n, 0, slices)
	if n+1 == slices {
		return low, math.MaxUint64
	}
	next, _ := bits.Div64(n+1, 0, slices)
	return low, next - 1
}
