package metrics

import (
	"context"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
)

// Units gives each row's unit, numbered from 0 without gaps. With nil Units,
// every row is a unit of its own.
type Units []int32

// UnitsOf numbers ids in the order in which they first appear.
func UnitsOf[ID comparable](ids []ID) Units {
	numbers := map[ID]int32{}
	units := make(Units, len(ids))
	for i, id := range ids {
		n, seen := numbers[id]
		if !seen {
			n = int32(len(numbers))
			numbers[id] = n
		}
		units[i] = n
	}
	return units
}

func (u Units) of(row int) int32 {
	if u == nil {
		return int32(row)
	}
	return u[row]
}

func (u Units) count(rows int) int {
	if u == nil {
		return rows
	}
	requireSameLength(len(u), rows)
	if rows == 0 {
		return 0
	}
	return int(slices.Max(u)) + 1
}

// table brings each unit's rows together. fill writes one row's values over zeros.
func (u Units) table(rows, columns int, fill func(row int, values []float64)) accumulate.Table {
	// first and next link each unit's rows, counted from 1.
	first, next := make([]int32, u.count(rows)), make([]int32, rows)
	for row := rows - 1; row >= 0; row-- {
		first[u.of(row)], next[row] = int32(row+1), first[u.of(row)]
	}
	w, values := accumulate.NewStore(context.Background(), accumulate.Unlimited).NewWriter(), make([]float64, columns)
	for unit, row := range first {
		for w.Unit(uint64(unit), 1); row > 0; row = next[row-1] {
			clear(values)
			fill(int(row-1), values)
			w.Row(1, values...)
		}
	}
	return w.Table()
}

// columns is the table of some slices.
func (u Units) columns(columns ...[]float64) accumulate.Table {
	for _, column := range columns {
		requireSameLength(len(column), len(columns[0]))
	}
	return u.table(len(columns[0]), len(columns), func(row int, values []float64) {
		for c, column := range columns {
			values[c] = column[row]
		}
	})
}

func estimate(f accumulate.Fit) Estimate { return Estimate(f.EstimateWithTerms()) }

func requireSameLength(a, b int) {
	if a != b {
		panic("metrics: slices that describe the same rows differ in length")
	}
}
