package accumulate

import (
	"cmp"
	"math"
	"slices"
)

// List is one request's ranking, judged. An item is relevant if its gain is over 0.
type List struct {
	length int
	hits   []hit
	// ideal holds the gains of the relevant items, highest first, or at least of the best of them.
	ideal    []float64
	relevant int
}

// hit is a relevant item in a list, at a rank from 1.
type hit struct {
	rank int
	gain float64
}

// NewList takes the gains of the served items in served order, and those of items that were
// not served. Of these, more relevant ones may be left out, if none is among the k best for ndcg@k.
func NewList(served, unserved []float64, more int) List {
	l := List{length: len(served)}
	for i, gain := range served {
		if gain > 0 {
			l.hits, l.ideal = append(l.hits, hit{i + 1, gain}), append(l.ideal, gain)
		}
	}
	for _, gain := range unserved {
		if gain > 0 {
			l.ideal = append(l.ideal, gain)
		}
	}
	slices.SortFunc(l.ideal, func(a, b float64) int { return cmp.Compare(b, a) })
	l.relevant = len(l.ideal) + more
	return l
}

func (l *List) top(k int) []hit {
	n := 0
	for n < len(l.hits) && l.hits[n].rank <= k {
		n++
	}
	return l.hits[:n]
}

// listMetric is the mean of a score over lists. One with no hit scores 0.
type listMetric struct {
	// needsRelevant is set where a list with nothing relevant has no score.
	needsRelevant bool
	score         func(l *List, k int) float64
}

var listMetrics = map[string]listMetric{
	"precision@K": {false, func(l *List, k int) float64 { return float64(len(l.top(k))) / float64(k) }},
	"hit_rate@K":  {false, func(l *List, k int) float64 { return Indicator(len(l.top(k)) > 0) }},
	"recall@K":    {true, func(l *List, k int) float64 { return float64(len(l.top(k))) / float64(l.relevant) }},
	"f1@K":        {true, func(l *List, k int) float64 { return 2 * float64(len(l.top(k))) / (float64(k) + float64(l.relevant)) }},
	"ndcg@K":      {true, (*List).ndcg},
	RawGain:       {false, (*List).dcg},
	"map":         {true, (*List).averagePrecision},
	"mrr":         {true, func(l *List, _ int) float64 { return 1 / float64(l.hits[0].rank) }},
}

// RawGain names DCG, which only a view measures.
const RawGain = "dcg@K"

// dcg is the sum of gain / log2(rank+1) over the top k.
func (l *List) dcg(k int) (got float64) {
	for _, h := range l.top(k) {
		got += h.gain / math.Log2(float64(h.rank+1))
	}
	return got
}

// ndcg is dcg as a share of the best possible.
func (l *List) ndcg(k int) float64 {
	best := 0.0
	for i, gain := range l.ideal[:min(k, len(l.ideal))] {
		best += gain / math.Log2(float64(i+2))
	}
	return l.dcg(k) / best
}

// averagePrecision is the mean, over the relevant items, of the precision at their rank; 0 for one not served.
func (l *List) averagePrecision(int) (total float64) {
	for i, h := range l.hits {
		total += float64(i+1) / float64(h.rank)
	}
	return total / float64(l.relevant)
}
