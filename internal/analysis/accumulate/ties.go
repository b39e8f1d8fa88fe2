package accumulate

import "math"

// Ties describes how often values are equal.
type Ties struct {
	// Chance is that of two rows having the same value.
	Chance float64
	// LookRounded is set if there are several values, and most lie one last decimal from the next.
	LookRounded bool
}

// TiesOf goes by a sample of a column.
func TiesOf(t Table, c Column) Ties {
	const sampled, severalGaps = 2000, 3
	sample := Sample(t, Of(c), sampled/float64(t.Rows()))
	var equalBefore, pairs, gaps int
	byDecimals := map[float64]int{} // the gaps that are 0.1, 0.01 and so on
	for i := 1; i < len(sample); i++ {
		if sample[i] == sample[i-1] {
			equalBefore++
			pairs += equalBefore
			continue
		}
		equalBefore = 0
		gaps++
		decimals := -math.Log10(sample[i] - sample[i-1])
		if whole := math.Round(decimals); whole >= 1 && math.Abs(decimals-whole) < 1e-4 {
			byDecimals[whole]++
		}
	}
	ties := Ties{Chance: 2 * float64(pairs) / float64(max(1, len(sample)*(len(sample)-1)))}
	for _, count := range byDecimals {
		ties.LookRounded = ties.LookRounded || count >= severalGaps && 2*count > gaps
	}
	return ties
}

// Coarsened returns a table whose column has only the values of another's, each about as often, in the same order.
func Coarsened(t, like Table, c Column) Table {
	fine, coarse := Distribute(t, Of(c)), Distribute(like, Of(c))
	var edges Edges // where each value but the least begins
	for _, through := range coarse.through[:len(coarse.through)-1] {
		edges = append(edges, fine.values[fine.holding(through/coarse.total())])
	}
	return derive(t, t.Width(), func(b *Block) func(*deriver, int, int) {
		levels, weights, values := edges.Bins(b, b.Column(c)), b.Weights(), make([]float64, t.Width())
		return func(d *deriver, unit, row int) {
			b.row(row, values)[c] = coarse.values[levels[row]]
			d.row(unit, weights[row], values...)
		}
	})
}
