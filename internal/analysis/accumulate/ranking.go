package accumulate

import "math/bits"

// Cutoff names a metric of lists, such as "ndcg@K", with its k if it takes one.
type Cutoff struct {
	Metric string
	K      int
}

// Ranking lays lists out as rows: their sizes, a score for each metric, and which ranks hold a hit.
type Ranking struct {
	Metrics []Cutoff
	// CurveRanks is how far down the curve goes.
	CurveRanks int
	// CountEmpty scores a list with nothing relevant as 0 in every metric. Set it
	// when only clicks are logged, or losing clicks would look like a gain.
	CountEmpty bool
}

const (
	listLength Column = iota
	listRelevant
	firstListScore
)

// ranksAColumn is how many bits a float64 holds exactly, rounded down.
const ranksAColumn = 50

func (r *Ranking) hitsColumn(rank int) Column {
	return firstListScore + Column(len(r.Metrics)+(rank-1)/ranksAColumn)
}

// Columns is the width of a row.
func (r *Ranking) Columns() int { return int(r.hitsColumn(max(1, r.CurveRanks))) + 1 }

// Encode fills in a row.
func (r *Ranking) Encode(row []float64, l *List) {
	clear(row)
	if row[listLength], row[listRelevant] = float64(l.length), float64(l.relevant); len(l.hits) == 0 {
		return
	}
	for i, m := range r.Metrics {
		row[firstListScore+Column(i)] = listMetrics[m.Metric].score(l, m.K)
	}
	for _, h := range l.top(r.CurveRanks) {
		row[r.hitsColumn(h.rank)] += float64(uint64(1) << ((h.rank - 1) % ranksAColumn))
	}
}

func (r *Ranking) judged() Values {
	return Of(listRelevant).Map(func(relevant float64) float64 { return Indicator(r.CountEmpty || relevant > 0) })
}

// Fit works out one of the Metrics, by its place.
func (r *Ranking) Fit(t Table, metric int) Fit {
	scores := Of(firstListScore + Column(metric))
	if !listMetrics[r.Metrics[metric].Metric].needsRelevant {
		return Mean(t, scores)
	}
	return meanOfSome(t, scores, r.judged(), "no request has a relevant item", "requests with nothing relevant")
}

// PrecisionRecall returns (recall@k, precision@k) for k from 1 to CurveRanks, or to the longest list.
func (r *Ranking) PrecisionRecall(t Table) (curve []Point) {
	// Place 0 has the weights that each is a mean over, and place k what rank k adds.
	type totals struct{ recalled, found sums }
	all := Reduce(t, func(all *totals, b *Block) {
		relevant, weights := b.Column(listRelevant), b.Weights()
		for row, judged := range r.judged()(b) {
			all.recalled.add(0, weights[row]*judged)
			all.found.add(0, weights[row])
		}
		for first := 1; first <= r.CurveRanks; first += ranksAColumn {
			for row, hits := range b.Column(r.hitsColumn(first)) {
				for set := uint64(hits); set != 0; set &= set - 1 {
					rank := first + bits.TrailingZeros64(set)
					all.recalled.add(rank, weights[row]/relevant[row])
					all.found.add(rank, weights[row])
				}
			}
		}
	}, func(into, from *totals) {
		into.recalled.merge(&from.recalled)
		into.found.merge(&from.found)
	})
	var recalled, found float64
	for k, longest := 1, int(ExtentOf(t, Of(listLength)).High); k <= min(r.CurveRanks, longest) && all.recalled.at(0) > 0; k++ {
		recalled, found = recalled+all.recalled.at(k), found+all.found.at(k)
		curve = append(curve, Point{recalled / all.recalled.at(0), found / (float64(k) * all.found.at(0))})
	}
	return curve
}
