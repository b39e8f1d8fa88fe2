package accumulate

// Ties describes how often values are equal.
type Ties struct {
	// Chance is that of two rows having the same value.
	Chance   float64
	Distinct int
}

// TiesOf goes by a sample of a column.
func TiesOf(t Table, c Column) (ties Ties) {
	const sampled = 2000
	sample := Sample(t, Of(c), sampled/float64(t.Rows()))
	equalBefore, pairs := 0, 0
	for i, value := range sample {
		if i == 0 || value != sample[i-1] {
			ties.Distinct++
			equalBefore = 0
		}
		pairs += equalBefore
		equalBefore++
	}
	ties.Chance = 2 * float64(pairs) / float64(max(1, len(sample)*(len(sample)-1)))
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
