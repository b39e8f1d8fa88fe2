package analysis

import (
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// wholeClusterDesign is clusterDesign for a file, which gives each cluster as one unit. A cluster is then one row of
// unitsTable, so the rule on rare events has to count the file's own rows.
type wholeClusterDesign struct{ clusterDesign }

func (d wholeClusterDesign) enrol(p *Part, u *plan.Unit) {
	d.clusterDesign.enrol(p, u)
	c := p.clusters[p.cluster]
	c.rows = kindsOfRows(u, p.plan.Metrics)
	rows := max(1, len(u.Requests))
	for _, kinds := range c.rows {
		rows = max(rows, int(kinds.all))
	}
	c.size += rows - 1 // it has been counted as one unit
}

func (d wholeClusterDesign) fitMean(s *study, q quotients, arm accumulate.Table) accumulate.Fit {
	fit := d.clusterDesign.fitMean(s, q, arm)
	if m := s.plan.Metrics[q.metric]; m.HasRows() || m.Kind == experiments.Conversion {
		return fit
	}
	counted := accumulate.QuotientsByCluster(arm, q.above, q.below)
	return fit.WithEvents(s.clusters.eventsOverRows(q.metric, counted)...)
}

// rowKinds counts a cluster's rows of one metric.
type rowKinds struct {
	all, nonZero float64
	// misses is what a rate lacks of its whole. It is infinite for a metric that is no rate.
	misses float64
}

// kindsOfRows returns a rowKinds for each metric.
func kindsOfRows(u *plan.Unit, metrics []plan.Metric) []rowKinds {
	kinds := make([]rowKinds, len(metrics))
	for i, m := range metrics {
		v, k := &u.Values[i], &kinds[i]
		total := 0.0
		isRate := true
		for _, row := range v.Rows {
			k.all++
			k.nonZero += accumulate.Indicator(row.Value != 0)
			total += row.Value
			isRate = isRate && row.Value >= 0 && row.Value == math.Trunc(row.Value)
		}
		k.misses = k.all - total
		if m.Kind == experiments.Ratio {
			k.misses = v.X - total
		}
		if !isRate || k.misses < 0 {
			k.misses = math.Inf(1)
		}
	}
	return kinds
}

// eventsOverRows adds up the rows of the clusters that one arm has counted.
func (all clusters) eventsOverRows(metric int, counted map[uint64]accumulate.Quotient) []inference.EventKind {
	var total rowKinds
	for hash := range counted {
		own := all[hash].rows[metric]
		total.all += own.all
		total.nonZero += own.nonZero
		total.misses += own.misses
	}
	if total.nonZero == total.all { // where no row is 0, rows that are not are no rarity, however few they are
		total.nonZero = math.MaxInt32
	}
	return inference.HitsAndMisses(total.nonZero, total.misses, total.all)
}
