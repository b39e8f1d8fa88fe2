package accumulate

import "math"

// Trim takes a share of some rows away from one end of their values.
type Trim struct {
	Share float64
	// End is 1 for the highest values, and -1 for the lowest.
	End float64
	// Edge is the value at which the trim ends. Of the rows at that value, keptAtEdge stay.
	Edge, keptAtEdge float64
}

// NewTrim takes a table in which some row counts.
func NewTrim(t Table, x Values, share, end float64) Trim {
	d := Distribute(t, x.Map(func(x float64) float64 { return end * x }))
	at := d.holding(1 - share)
	kept := ((1-share)*d.total() - d.below(at)) / (d.through[at] - d.below(at))
	return Trim{Share: share, End: end, Edge: end * d.values[at], keptAtEdge: max(0, min(kept, 1))}
}

// ForMean returns values whose mean over all rows is the trimmed mean of x. Unlike the rows that stay, they also have
// the trimmed mean's variance, which allows for the Edge being an estimate.
func (t Trim) ForMean(x Values) Values {
	return x.Map(func(x float64) float64 { return t.Edge + t.End*min(t.End*(x-t.Edge), 0)/(1-t.Share) })
}

// Rows returns the rows that stay.
func (t Trim) Rows(of Table, x Values) Table {
	weights := x.With((*Block).Weights, func(x, weight float64) float64 {
		switch {
		case x == t.Edge:
			return Only(t.keptAtEdge > 0, t.keptAtEdge*weight)
		case t.End*x < t.End*t.Edge:
			return weight
		}
		return math.NaN()
	})
	return rowsWhere(of, weights, weights)
}
