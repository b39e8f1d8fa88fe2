// Package accumulate measures metrics over weighted rows, in bounded memory and on all cores.
//
// Rows lie in a Table, in blocks of whole units. A metric makes a pass over the
// blocks to add up its totals, which gives a Fit, and the Fit another to add up
// its units' influence, which gives an Estimate. Every pass is a Reduce: runs of
// blocks are added up side by side, and then merged in order.
package accumulate

import (
	"fmt"
	"math"
	"slices"
	"sync"
)

// Column is a place in a table's rows.
type Column int

// Table is weighted rows of numbers, by unit. It never changes. The zero value is empty.
type Table struct {
	blocks []*storedBlock
}

// A block's columns begin with four that have a value for each unit, and the rows' weights.
const (
	unitIDs = iota
	unitClusters
	unitWeights
	unitRows
	rowWeights
	ownColumns
)

type storedBlock struct {
	store       *Store
	units, rows int
	columns     []packed
}

// Concat returns the rows of all the tables, which must have the same columns.
func Concat(tables ...Table) (all Table) {
	for _, t := range tables {
		all.blocks = append(all.blocks, t.blocks...)
	}
	return all
}

// Without returns the table, less some columns. It copies no values.
func (t Table) Without(isLeftOut func(Column) bool) (narrow Table) {
	for _, b := range t.blocks {
		kept := *b
		kept.columns = slices.Clone(b.columns[:ownColumns])
		for c, column := range b.columns[ownColumns:] {
			if !isLeftOut(Column(c)) {
				kept.columns = append(kept.columns, column)
			}
		}
		narrow.blocks = append(narrow.blocks, &kept)
	}
	return narrow
}

// Units counts the units, each of which has a row.
func (t Table) Units() (units int) {
	for _, b := range t.blocks {
		units += b.units
	}
	return units
}

// Rows counts the rows.
func (t Table) Rows() (rows int) {
	for _, b := range t.blocks {
		rows += b.rows
	}
	return rows
}

// Width counts the columns. It is 0 for an empty table.
func (t Table) Width() int {
	if len(t.blocks) == 0 {
		return 0
	}
	return len(t.blocks[0].columns) - ownColumns
}

func (t Table) fitsSorting() bool {
	return len(t.blocks) == 0 || t.Rows() <= t.blocks[0].store.limits.ExactRows
}

func (t Table) isWeighted() bool {
	return slices.ContainsFunc(t.blocks, func(b *storedBlock) bool { return b.rows > 0 && b.columns[rowWeights].constant != 1 })
}

// blockValues keeps a block within a core's cache.
const blockValues = 1 << 15

// Writer fills a table, for one goroutine. Its faults come from the store's Err.
// Writers that are given the same units and rows make blocks that line up, as a paired comparison needs.
type Writer struct {
	// Cluster is the hash of that of the unit at hand, in a store that goes by them.
	Cluster uint64

	store *Store
	table Table
	buffers
	width int

	id      uint64
	weight  float64
	hasRows bool
}

// buffers hold the four values of each unit so far, and each row's weight and values.
type buffers struct{ units, rows []float64 }

// spareBuffers has the empty ones of writers that have ended, since a breakdown makes thousands of writers in turn.
var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// NewWriter returns a writer of a table in s.
func (s *Store) NewWriter() *Writer { return &Writer{store: s} }

// Unit begins a unit. Its id should be a hash: resampling goes by it.
func (w *Writer) Unit(id uint64, weight float64) {
	if len(w.rows) >= blockValues {
		w.flush()
	}
	w.id, w.weight, w.hasRows = id, weight, false
}

// NewRow adds a row to the unit, and returns its values to be filled in, all of them. Its
// weight is the whole of it, with the unit's; at 0 the row is left out.
func (w *Writer) NewRow(weight float64, columns int) []float64 {
	if !(weight > 0 && w.weight > 0 && weight+w.weight <= math.MaxFloat64) {
		if !(weight == 0 && w.weight >= 0) {
			w.store.fail(fmt.Errorf("a row has the weight %g in a unit of the weight %g; weights must be finite and not negative", weight, w.weight))
		}
		return make([]float64, columns)
	}
	if !w.hasRows {
		if w.units == nil {
			w.buffers = *spareBuffers.Get().(*buffers)
		}
		// A unit's four values are its id, its cluster, its weight and its count of rows. Every column holds floats, so
		// the two hashes are kept as their bits.
		w.units = append(w.units, math.Float64frombits(w.id), math.Float64frombits(w.Cluster), w.weight, 0)
		w.hasRows = true
		w.width = 1 + columns
	}
	w.units[len(w.units)-1]++
	start := len(w.rows)
	if start+w.width > cap(w.rows) { // few steps reach a block's size
		w.rows = slices.Grow(w.rows, max(w.width, min(7*start, blockValues-start+blockValues/16)))
	}
	w.rows = w.rows[:start+w.width]
	w.rows[start] = weight
	return w.rows[start+1:]
}

// Row is NewRow with its values.
func (w *Writer) Row(weight float64, values ...float64) { copy(w.NewRow(weight, len(values)), values) }

func (w *Writer) flush() {
	if len(w.rows) == 0 {
		return
	}
	b := &storedBlock{store: w.store, units: len(w.units) / rowWeights, rows: len(w.rows) / w.width}
	b.columns = w.store.pack(w.store.pack(nil, w.units, rowWeights), w.rows, w.width)
	w.table.blocks, w.units, w.rows = append(w.table.blocks, b), w.units[:0], w.rows[:0]
}

// Table ends the last unit, and returns all that has been written.
func (w *Writer) Table() Table {
	w.flush()
	if w.units != nil {
		spareBuffers.Put(new(w.buffers))
	}
	w.buffers = buffers{}
	return Table{slices.Clip(w.table.blocks)}
}
