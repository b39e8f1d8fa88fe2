package accumulate

import (
	"maps"
	"math"
	"slices"
)

// Where clusters were randomised, a cluster's units lie in many blocks of a table. Their influence and their shares are
// therefore added up by cluster, and only then squared. Memory grows with the number of clusters, and not with their size.

// stake is a cluster's part in one of a metric's denominators.
type stake struct {
	cluster     uint64
	denominator int
}

type heldShare struct {
	stake
	share float64
}

// clusterTotals is a metric's terms, by cluster.
type clusterTotals struct {
	influence map[uint64]float64
	shares    map[stake]float64
}

func newClusterTotals() clusterTotals {
	return clusterTotals{map[uint64]float64{}, map[stake]float64{}}
}

func (t Table) isClustered() bool { return len(t.blocks) > 0 && t.blocks[0].store.ByCluster }

func addUpByCluster(t Table, termsOf func(*Block) unitTerms) *clusterTotals {
	return reduceInFewRuns(t, func(totals *clusterTotals, b *Block) {
		if totals.influence == nil {
			*totals = newClusterTotals()
		}
		terms := termsOf(b)
		for unit, influence := range terms.influence {
			if influence != 0 && !math.IsNaN(influence) {
				totals.influence[b.cluster(unit)] += influence
			}
		}
		for _, held := range terms.held {
			totals.shares[held.stake] += held.share
		}
	}, func(into, from *clusterTotals) {
		for cluster, influence := range from.influence {
			into.influence[cluster] += influence
		}
		for stake, share := range from.shares {
			into.shares[stake] += share
		}
	})
}

// clusters lists those that have any part in the metric.
func (c *clusterTotals) clusters() []uint64 {
	all := slices.Collect(maps.Keys(c.influence))
	for stake := range c.shares {
		all = append(all, stake.cluster)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// terms takes each of some clusters, in rising order, as a unit.
func (c *clusterTotals) terms(clusters []uint64) unitTerms {
	t := unitTerms{influence: make([]float64, len(clusters)), largestShare: make([]float64, len(clusters))}
	for i, cluster := range clusters {
		t.influence[i] = c.influence[cluster]
	}
	var squares sums
	for stake, share := range c.shares {
		if i, found := slices.BinarySearch(clusters, stake.cluster); found {
			t.largestShare[i] = max(t.largestShare[i], share)
			squares.add(stake.denominator, share*share)
		}
	}
	for _, total := range squares {
		t.shareSquares = append(t.shareSquares, total.value())
	}
	t.allowForLeverage()
	return t
}

// clusterSpread is the spread of f over clusters, and their number. beside may be nil.
func (f *Fit) clusterSpread(beside *Fit, keepTerms bool) (*spread, int) {
	totals, s := addUpByCluster(f.table, f.rawTerms), new(spread)
	clusters := totals.clusters()
	terms := totals.terms(clusters)
	s.add(terms, slices.Repeat([]float64{1}, len(clusters)), func(i int) uint64 { return clusters[i] })
	if beside != nil {
		s.addBeside(terms.influence, addUpByCluster(beside.table, beside.rawTerms).terms(clusters).influence)
	}
	if keepTerms {
		s.terms = terms.influence
	}
	return s, len(clusters)
}

// Quotient is a cluster's part in a ratio of sums.
type Quotient struct{ Above, Below float64 }

// Plus adds another.
func (q Quotient) Plus(other Quotient) Quotient {
	return Quotient{q.Above + other.Above, q.Below + other.Below}
}

// QuotientsByCluster adds up what Ratio does, for each cluster.
func QuotientsByCluster(t Table, above, below Values) map[uint64]Quotient {
	return *reduceInFewRuns(t, func(totals *map[uint64]Quotient, b *Block) {
		if *totals == nil {
			*totals = map[uint64]Quotient{}
		}
		as, bs, weights := above(b), below(b), b.Weights()
		for unit, rows := range b.units() {
			var own Quotient
			for row := rows.from; row < rows.to; row++ {
				if !math.IsNaN(as[row]) {
					own = own.Plus(Quotient{weights[row] * as[row], weights[row] * bs[row]})
				}
			}
			if own != (Quotient{}) {
				(*totals)[b.cluster(unit)] = own.Plus((*totals)[b.cluster(unit)])
			}
		}
	}, func(into, from *map[uint64]Quotient) {
		for cluster, q := range *from {
			(*into)[cluster] = q.Plus((*into)[cluster])
		}
	})
}

// SplitClusters is Split by each row's cluster.
func SplitClusters(t Table, into *Store, groups int, groupOf func(cluster uint64) int) []Table {
	return split(t, into, groups, func(b *Block) []float64 {
		groups := b.scratch(b.stored.rows)
		for unit, rows := range b.units() {
			group := float64(groupOf(b.cluster(unit)))
			for row := rows.from; row < rows.to; row++ {
				groups[row] = group
			}
		}
		return groups
	}, func(group float64) int { return int(group) })
}
