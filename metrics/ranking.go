package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// List is one request's ranking, judged. An item is relevant if its gain is over 0.
type List struct {
	judged accumulate.List
	length int
}

// NewList takes the gains of the served items in served order, and those of any items that were not served.
func NewList(served, unserved []float64) List {
	return List{accumulate.NewList(served, unserved, 0), len(served)}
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

func (r Rankings) table(layout *accumulate.Ranking) accumulate.Table {
	return r.Units.table(len(r.Lists), layout.Columns(), func(row int, values []float64) { layout.Encode(values, &r.Lists[row].judged) })
}

func (r Rankings) measure(metric string, k int) Estimate {
	layout := &accumulate.Ranking{Metrics: []accumulate.Cutoff{{Metric: metric, K: k}}, CountEmpty: r.CountEmpty}
	return estimate(layout.Fit(r.table(layout), 0))
}

// Precision is the relevant items in the top k, over k, however short the list.
func (r Rankings) Precision(k int) Estimate { return r.measure("precision@K", k) }

// HitRate is the share of lists with a relevant item in the top k.
func (r Rankings) HitRate(k int) Estimate { return r.measure("hit_rate@K", k) }

// Recall is the share of the relevant items that are in the top k.
func (r Rankings) Recall(k int) Estimate { return r.measure("recall@K", k) }

// F1 is the harmonic mean of each list's precision and recall at k.
func (r Rankings) F1(k int) Estimate { return r.measure("f1@K", k) }

// NDCG is the sum of gain / log2(rank+1) over the top k, as a share of the best possible.
func (r Rankings) NDCG(k int) Estimate { return r.measure("ndcg@K", k) }

// MAP is the mean, over each list's relevant items, of the precision at their rank; 0 for one not served.
func (r Rankings) MAP() Estimate { return r.measure("map", 0) }

// MRR is the mean of 1 / the rank of the first relevant item.
func (r Rankings) MRR() Estimate { return r.measure("mrr", 0) }

// PrecisionRecall returns (Recall(k), Precision(k)) for k from 1 to n, or to the longest list.
func (r Rankings) PrecisionRecall(n int) (curve []Point) {
	layout := &accumulate.Ranking{CountEmpty: r.CountEmpty}
	for _, l := range r.Lists {
		layout.CurveRanks = min(n, max(layout.CurveRanks, l.length))
	}
	return layout.PrecisionRecall(r.table(layout))
}
