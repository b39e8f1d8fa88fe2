package metrics

import (
	"cmp"
	"fmt"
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

// NewList takes the gains of the served items in served order, and those of any items that were not served.
func NewList(served, unserved []float64) List {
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
	l.relevant = len(l.ideal)
	return l
}

// WithUnserved adds relevant items that were not served, without their gains.
// NDCG(k) is right only if NewList was given the k highest.
func (l List) WithUnserved(items int) List {
	l.relevant += items
	return l
}

func (l *List) top(k int) []hit {
	n := 0
	for n < len(l.hits) && l.hits[n].rank <= k {
		n++
	}
	return l.hits[:n]
}

// Rankings are a ranker's lists. Every metric is a mean over them.
type Rankings struct {
	Units Units
	Lists []List
	// CountEmpty scores a list with nothing relevant as 0 in every metric. Set it
	// when only clicks are logged, or losing clicks would look like a gain.
	// Otherwise such a list counts only for precision and hit rate.
	CountEmpty bool
}

func (r Rankings) meanOfAll(score func(*List) float64) Estimate {
	return r.Units.mean(len(r.Lists), func(i int) float64 { return score(&r.Lists[i]) })
}

// meanOfJudged is for scores that need something relevant.
func (r Rankings) meanOfJudged(score func(*List) float64) Estimate {
	counts := func(i int) float64 { return indicator(r.CountEmpty || r.Lists[i].relevant > 0) }
	e := r.Units.ratio(len(r.Lists), "no request has a relevant item", func(i int) float64 {
		if len(r.Lists[i].hits) == 0 {
			return 0
		}
		return score(&r.Lists[i])
	}, counts)
	if empty := len(r.Lists) - int(sum(len(r.Lists), counts)); empty > 0 && e.Note == "" {
		e.Note = fmt.Sprintf("leaves out %d requests with nothing relevant", empty)
	}
	return e
}

// Precision is the relevant items in the top k, over k, however short the list.
func (r Rankings) Precision(k int) Estimate {
	return r.meanOfAll(func(l *List) float64 { return float64(len(l.top(k))) / float64(k) })
}

// HitRate is the share of lists with a relevant item in the top k.
func (r Rankings) HitRate(k int) Estimate {
	return r.meanOfAll(func(l *List) float64 { return indicator(len(l.top(k)) > 0) })
}

// Recall is the share of the relevant items that are in the top k.
func (r Rankings) Recall(k int) Estimate {
	return r.meanOfJudged(func(l *List) float64 { return float64(len(l.top(k))) / float64(l.relevant) })
}

// F1 is the harmonic mean of each list's precision and recall at k.
func (r Rankings) F1(k int) Estimate {
	return r.meanOfJudged(func(l *List) float64 { return 2 * float64(len(l.top(k))) / (float64(k) + float64(l.relevant)) })
}

// NDCG is the sum of gain / log2(rank+1) over the top k, as a share of the best possible.
func (r Rankings) NDCG(k int) Estimate {
	return r.meanOfJudged(func(l *List) float64 {
		var got, best float64
		for _, h := range l.top(k) {
			got += h.gain / math.Log2(float64(h.rank+1))
		}
		for i, gain := range l.ideal[:min(k, len(l.ideal))] {
			best += gain / math.Log2(float64(i+2))
		}
		return got / best
	})
}

// MAP is the mean, over each list's relevant items, of the precision at their rank; 0 for one not served.
func (r Rankings) MAP() Estimate {
	return r.meanOfJudged(func(l *List) (total float64) {
		for i, h := range l.hits {
			total += float64(i+1) / float64(h.rank)
		}
		return total / float64(l.relevant)
	})
}

// MRR is the mean of 1 / the rank of the first relevant item.
func (r Rankings) MRR() Estimate {
	return r.meanOfJudged(func(l *List) float64 { return 1 / float64(l.hits[0].rank) })
}

// PrecisionRecall returns (Recall(k), Precision(k)) for k from 1 to n, or to the longest list.
func (r Rankings) PrecisionRecall(n int) (curve []Point) {
	gained, longest, judged := make([]Point, n), 0, 0.0
	for _, l := range r.Lists {
		longest, judged = max(longest, l.length), judged+indicator(r.CountEmpty || l.relevant > 0)
		for _, h := range l.top(n) {
			gained[h.rank-1][0] += 1 / float64(l.relevant)
			gained[h.rank-1][1]++
		}
	}
	var recalled, found float64
	for k := 1; k <= min(n, longest) && judged > 0; k++ {
		recalled, found = recalled+gained[k-1][0], found+gained[k-1][1]
		curve = append(curve, Point{recalled / judged, found / float64(k*len(r.Lists))})
	}
	return curve
}
