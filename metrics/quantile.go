package metrics

import (
	"slices"
	"sort"
)

const z95 = 1.959963984540054

// Quantile returns the q-quantile of x over rows. It interpolates the
// mid-distribution F(x-) + P(x)/2 between distinct values, so it moves smoothly
// even when values are whole milliseconds.
//
// The standard error maps the 95% interval of the share below the quantile back
// to values, and divides its width by 3.92.
func Quantile(x []float64, q float64, units Units) Estimate {
	if len(x) == 0 {
		return undefined(0, noRows)
	}
	mid := newMidDistribution(x)
	low, high, along := mid.locate(q)
	below := func(value, limit float64) float64 { return (indicator(value < limit) + indicator(value <= limit)) / 2 }
	share := units.mean(len(x), func(i int) float64 { return (1-along)*below(x[i], low) + along*below(x[i], high) })
	share.Events = int(float64(len(x)) * min(q, 1-q))
	slope := 0.0
	if reach := z95 * share.SE; reach > 0 {
		slope = -(mid.at(q+reach) - mid.at(q-reach)) / (2 * reach)
	}
	return share.transformed(mid.at(q), slope)
}

type midDistribution struct{ values, shares []float64 }

func newMidDistribution(x []float64) midDistribution {
	sorted := slices.Clone(x)
	slices.Sort(sorted)
	mid := midDistribution{values: sorted[:0]}
	for from, to := 0, 0; from < len(sorted); from = to {
		for to++; to < len(sorted) && sorted[to] == sorted[from]; {
			to++
		}
		mid.values = append(mid.values, sorted[from])
		mid.shares = append(mid.shares, float64(from+to)/float64(2*len(sorted)))
	}
	return mid
}

// locate returns the distinct values around the q-quantile, and how far along it lies.
func (m midDistribution) locate(q float64) (low, high, along float64) {
	i := sort.SearchFloat64s(m.shares, q)
	if i == 0 || i == len(m.shares) {
		end := m.values[max(0, i-1)]
		return end, end, 0
	}
	return m.values[i-1], m.values[i], (q - m.shares[i-1]) / (m.shares[i] - m.shares[i-1])
}

func (m midDistribution) at(q float64) float64 {
	low, high, along := m.locate(q)
	return low + along*(high-low)
}

// linearQuantile is NumPy's default quantile. It sorts x in place.
func linearQuantile(x []float64, q float64) float64 {
	slices.Sort(x)
	position := q * float64(len(x)-1)
	i := int(position)
	return x[i] + (position-float64(i))*(x[min(i+1, len(x)-1)]-x[i])
}
