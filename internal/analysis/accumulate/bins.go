package accumulate

import (
	"math"
	"slices"
)

// Extent is of the rows that count. Without any, Low and High are 0.
type Extent struct {
	Rows      int
	Low, High float64
}

func (e *Extent) merge(other *Extent) {
	if e.Rows == 0 {
		*e = *other
	} else if other.Rows > 0 {
		e.Rows, e.Low, e.High = e.Rows+other.Rows, min(e.Low, other.Low), max(e.High, other.High)
	}
}

// ExtentOf counts the rows that have a value, and finds the least and the greatest.
func ExtentOf(t Table, x Values) Extent {
	return *Reduce(t, func(all *Extent, b *Block) {
		e := Extent{Low: math.Inf(1), High: math.Inf(-1)}
		for _, value := range x(b) {
			e.Rows += bit(!math.IsNaN(value))
			if value < e.Low {
				e.Low = value
			}
			if value > e.High {
				e.High = value
			}
		}
		if e.Rows > 0 {
			all.merge(&e)
		}
	}, (*Extent).merge)
}

// Sample returns, in rising order, the values of a share of the rows. It chooses
// by hash, so it is the same however the table is ordered or divided.
func Sample(t Table, x Values, share float64) []float64 {
	sample := *Reduce(t, func(sample *[]float64, b *Block) {
		values := x(b)
		for unit, rows := range b.units() {
			id := b.id(unit)
			for i, value := range values[rows.from:rows.to] {
				if float64(rowHash(id, i)>>11) < share*(1<<53) && !math.IsNaN(value) {
					*sample = append(*sample, value)
				}
			}
		}
	}, func(into, from *[]float64) { *into = append(*into, *from...) })
	slices.Sort(sample)
	return sample
}

// rowHash is SplitMix64.
func rowHash(unit uint64, row int) uint64 {
	z := unit + uint64(row+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// edgeSample is about how many rows place the edges of bins.
const edgeSample = 65_536

// Edges rise. Each is the least value of a bin.
type Edges []float64

// edgesOf returns the least value, and so many quantiles of a sample. They may repeat.
func edgesOf(t Table, x Values, quantiles int) (edges Edges) {
	extent := ExtentOf(t, x)
	if extent.Rows == 0 {
		return nil
	}
	sample := Sample(t, x, edgeSample/float64(extent.Rows))
	edges, quantiles = Edges{extent.Low}, min(quantiles, len(sample))
	for i := range quantiles {
		edges = append(edges, sample[i*len(sample)/quantiles])
	}
	return edges
}

// Bins returns, for each row, how many edges lie at or below its value. It halves every row's
// range in turn, with no branch, which on a block is several times as fast as a search for each.
func (e Edges) Bins(b *Block, values []float64) []int32 {
	bins := b.wholes.take(len(values))
	clear(bins)
	for left := len(e); left > 0; left /= 2 {
		// Each row's answer lies from its bin to left more.
		step := (left + 1) / 2
		for row, value := range values {
			bins[row] += int32(step & -bit(e[int(bins[row])+step-1] <= value))
		}
	}
	return bins
}
