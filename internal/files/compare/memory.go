package compare

import (
	"iter"
	"runtime"
	"slices"
)

// push is append for a column that may grow to millions of rows. Go's own copies one five times over on its way there.
func push[T any](column []T, value T) []T {
	if len(column) == cap(column) {
		column = slices.Grow(column, len(column)+1)
	}
	return append(column, value)
}

// unitsFetchedTogether have rows that fit in the processor's cache.
const unitsFetchedTogether = 128

// rowsToFetch returns those of a unit and the next few, for every so many units. For the others it returns none.
func rowsToFetch(unit int, rows, starts []int32) []int32 {
	if unit%unitsFetchedTogether != 0 {
		return nil
	}
	return rows[starts[unit]:starts[min(unit+unitsFetchedTogether, len(starts)-1)]]
}

// fetch brings some rows of a column into that cache. A unit's rows lie anywhere in the file, and reads that depend on
// nothing wait for memory side by side.
func fetch[T int32 | int64 | uint8 | uint64 | float64](column []T, width int, rows []int32) {
	if len(column) == 0 {
		return
	}
	var sum T
	for _, row := range rows {
		sum += column[int(row)*width]
	}
	runtime.KeepAlive(sum)
}

func (f *file) fetchRows(rows []int32) {
	if len(rows) == 0 {
		return
	}
	fetch(f.values, len(f.metrics), rows)
	fetch(f.dates.days, 1, rows)
	fetch(f.dates.micros, 1, rows)
	if f.request != nil || f.item != nil {
		fetch(f.requests, 1, rows)
		fetch(f.items, 1, rows)
	}
	if f.model != nil {
		fetch(f.model.cells, 1+len(f.scores), rows)
	}
}

// fetchEntries does as fetch for the truth's entries of some ids, and then for their gains.
func (t *truth) fetchEntries(ids iter.Seq[string]) {
	t.ids.Expect(ids)
	var codes []int32
	for id := range ids {
		if code, found := t.ids.Find(id); found {
			codes = append(codes, code)
		}
	}
	var sum float64
	for _, code := range codes {
		if gains := t.entries[code].gains; len(gains) > 0 {
			sum += gains[0].Value
		}
	}
	runtime.KeepAlive(sum)
}
