package accumulate

import (
	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// Total adds up a column, whatever the weights.
func Total(t Table, c Column) float64 {
	return Reduce(t, func(total *sum, b *Block) {
		switch column := &b.stored.columns[ownColumns+int(c)]; column.bytesEach {
		case 0:
			total.add(column.constant * float64(b.stored.rows))
		case 1: // whole numbers, which add up exactly
			total.add(floats.Sum(b.Column(c)))
		default:
			total.addAll(b.Column(c))
		}
	}, func(into, from *sum) { into.merge(*from) }).value()
}

func sumOver(t Table, values Values) float64 {
	return Reduce(t, func(total *sum, b *Block) { total.addAll(values(b)) }, func(into, from *sum) { into.merge(*from) }).value()
}

// Counts counts rows by a whole number from 0. It ends with the largest that occurs.
type Counts []int

// Add counts so many more rows of a number.
func (c *Counts) Add(number, rows int) {
	if number >= len(*c) {
		*c = padded(*c, number+1)
	}
	(*c)[number] += rows
}

// Merge adds other's rows.
func (c *Counts) Merge(other *Counts) {
	for number, rows := range *other {
		c.Add(number, rows)
	}
}

// Reaching returns the least number by which a share of all rows has been counted.
func (c *Counts) Reaching(share float64) int {
	all, soFar := 0, 0
	for _, rows := range *c {
		all += rows
	}
	for number, rows := range *c {
		soFar += rows
		if float64(soFar) >= share*float64(all) {
			return number
		}
	}
	return 0
}

// CountWhere is Count for only the rows in which some values are not 0.
func CountWhere(t Table, c Column, where Values) Counts {
	return *Reduce(t, func(counts *Counts, b *Block) {
		wanted := where(b)
		for row, x := range b.Column(c) {
			counts.Add(int(x), bit(wanted[row] != 0))
		}
	}, (*Counts).Merge)
}

// Count counts rows by their value in a column of whole numbers from 0.
func Count(t Table, c Column) Counts { return count(t, Of(c)) }

func count(t Table, numbers Values) Counts {
	return *Reduce(t, func(counts *Counts, b *Block) {
		for _, x := range numbers(b) {
			counts.Add(int(x), 1)
		}
	}, (*Counts).Merge)
}

// Grid counts rows by two whole numbers from 0. A first number with no rows has nil.
type Grid []Counts

// Add counts one row.
func (g *Grid) Add(first, second int) {
	if first >= len(*g) {
		*g = padded(*g, first+1)
	}
	(*g)[first].Add(second, 1)
}

// Merge adds other's rows.
func (g *Grid) Merge(other *Grid) {
	*g = padded(*g, len(*other))
	for first := range *other {
		(*g)[first].Merge(&(*other)[first])
	}
}

// CountBoth counts rows by their values in two columns.
func CountBoth(t Table, first, second Column) Grid {
	return *Reduce(t, func(grid *Grid, b *Block) {
		seconds := b.Column(second)
		for row, x := range b.Column(first) {
			grid.Add(int(x), int(seconds[row]))
		}
	}, (*Grid).Merge)
}

// Sum counts all the rows.
func (c Counts) Sum() (rows int) {
	for _, n := range c {
		rows += n
	}
	return rows
}

// perUnit returns a table with a row for each unit, which holds so many sums that add makes of its rows. Metrics
// that are functions of these need no further pass over the rows. Its blocks line up with those of t, and its rows weigh 1.
func perUnit(t Table, columns int, add func(b *Block, sums [][]float64)) Table {
	sums := Table{make([]*storedBlock, len(t.blocks))}
	Reduce(t, func(_ *struct{}, b *Block) {
		s, one := b.stored, packed{constant: 1}
		summed := &storedBlock{s.store, s.units, s.units, []packed{unitIDs: s.columns[unitIDs], unitClusters: s.columns[unitClusters], unitWeights: s.columns[unitWeights], unitRows: one, rowWeights: one}}
		totals := make([][]float64, columns)
		for c := range totals {
			totals[c] = b.scratch(s.units)
			clear(totals[c])
		}
		add(b, totals)
		for _, column := range totals {
			summed.columns = s.store.pack(summed.columns, column, 1)
		}
		sums.blocks[b.place] = summed
	}, func(_, _ *struct{}) {})
	return sums
}

// Split copies each row to the table of its group, which groupOf finds from one column. A negative group is left out.
func Split(t Table, into *Store, groups int, by Column, groupOf func(value float64) int) []Table {
	return split(t, into, groups, Of(by), groupOf)
}

func split(t Table, into *Store, groups int, by Values, groupOf func(value float64) int) []Table {
	runs := reduceInFewRuns(t, func(runs *[][]*Writer, b *Block) {
		if *runs == nil {
			*runs = [][]*Writer{make([]*Writer, groups)}
			for group := range groups {
				(*runs)[0][group] = into.NewWriter()
			}
		}
		splitBlock(b, (*runs)[0], by(b), groupOf)
	}, func(into, from *[][]*Writer) { *into = append(*into, *from...) })
	tables := make([]Table, groups)
	for _, writers := range *runs {
		for group, w := range writers {
			tables[group] = Concat(tables[group], w.Table())
		}
	}
	if err := into.Err(); err != nil {
		guard.Abort(err)
	}
	return tables
}

func splitBlock(b *Block, writers []*Writer, keys []float64, groupOf func(float64) int) {
	columns := make([][]float64, len(b.unpacked)-ownColumns)
	for c := range columns {
		columns[c] = b.Column(Column(c))
	}
	// lastUnit holds, for each group, one more than the unit that it was last given.
	weights, lastUnit := b.Weights(), make([]int, len(writers))
	for unit, rows := range b.units() {
		for row := rows.from; row < rows.to; row++ {
			group := groupOf(keys[row])
			if group < 0 {
				continue
			}
			if lastUnit[group] <= unit {
				lastUnit[group] = unit + 1
				writers[group].Unit(b.id(unit), b.unitWeights()[unit])
				writers[group].Cluster = b.cluster(unit)
			}
			values := writers[group].NewRow(weights[row], len(columns))
			for c, column := range columns {
				values[c] = column[row]
			}
		}
	}
}
