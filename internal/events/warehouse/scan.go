package warehouse

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// rowsPerSlice bounds the memory of a report, in ClickHouse and here: the range
// of unit hashes is read in slices of about this many rows.
var rowsPerSlice uint64 = 700_000

// maxReaders bounds that memory on a large machine.
const maxReaders = 8

// Scan implements scan.Source. Each core reads a slice and hands it on, so ClickHouse works on one slice while another
// is being joined.
func (r Reader) Scan(
	ctx context.Context, q scan.Query, read func(part int, units iter.Seq[scan.Unit]),
) (scan.Ownership, error) {
	ofSlices, size, err := r.sizeOf(ctx, q)
	if err != nil {
		return scan.Ownership{}, err
	}
	owners, err := r.during(q).findOwners(ctx, q)
	if err != nil {
		return scan.Ownership{}, err
	}
	division := divide(size, owners.unitless, len(q.OfPredictions))

	// One goroutine lists the slices in order, each with the outcomes that move to its units. The others read them.
	group, ctx := errgroup.WithContext(ctx)
	unread := make(chan unreadSlice)
	group.Go(func() error {
		defer close(unread)
		return owners.listSlices(ctx, division.slices, unread)
	})
	readSlices := func() error {
		s := newSlice(division.rows / division.slices)
		for next := range unread {
			low, high := sliceBounds(next.number, division.slices)
			if bound := (sliceBound{low, high}); !r.memory.recall(bound, s) {
				if err := r.during(ofSlices).readSlice(ctx, ofSlices, division.sifting, low, high, s); err != nil {
					return err
				}
				r.memory.keep(bound, s)
			}
			s.take(next.moved)
			s.group(low, high)
			read(int(next.number), s.units(ctx))
		}
		return ctx.Err()
	}
	for range division.readers {
		group.Go(func() error { return guard.Run(readSlices) })
	}
	if err := group.Wait(); err != nil {
		return scan.Ownership{}, fmt.Errorf("read the events of %s: %w", q.Experiment, err)
	}
	return owners.found, nil
}

// unreadSlice is a slice that a reader is yet to fetch.
type unreadSlice struct {
	number uint64
	// moved has the outcomes that belong to its units although they name another, or none.
	moved *slice
}

// division says how a scan is divided.
type division struct {
	sifting sifting
	// rows is about how many ClickHouse will send, in so many slices, of which so many readers each take one at a time.
	rows, slices, readers uint64
}

// attributesARow is about how many attributes take as much memory as the rest of a row.
const attributesARow = 8

// divide takes a scan's size, the number of outcomes that name no unit, and that of the attributes of a prediction.
func divide(size scanSize, unitless uint64, attributes int) division {
	d := division{sifting: sifting{sql: notLater + onlyExposed, byIndex: size.isSparse()}, rows: size.kept}
	if size.keepsMost() {
		d = division{rows: size.rows}
		if unitless > 0 {
			d.sifting.sql = " AND NOT " + withoutUnit // they would all come in one slice
		}
	}
	cores := uint64(max(2, runtime.GOMAXPROCS(0)))
	d.readers = min((size.rows+unitless)/rowsPerSlice+1, cores, maxReaders)
	d.slices = max(d.readers, (d.rows+unitless)*uint64(1+attributes/attributesARow)/rowsPerSlice+1)
	return d
}

// sliceBounds returns the lowest and highest unit hash of one of so many slices.
func sliceBounds(n, slices uint64) (low, high uint64) {
	low, _ = bits.Div64(n, 0, slices)
	if n+1 == slices {
		return low, math.MaxUint64
	}
	next, _ := bits.Div64(n+1, 0, slices)
	return low, next - 1
}
