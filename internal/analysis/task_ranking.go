package analysis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const longestRankingCurve = 100

type rankingSample struct{ lists []metrics.List }

func (s *rankingSample) add(o *Output, t *Truth) {
	unserved := map[uint64]float64{}
	for _, g := range t.Gains {
		if g.Value > 0 {
			unserved[g.Item] = g.Value
		}
	}
	served := make([]float64, len(o.Items))
	for rank, item := range o.Items {
		served[rank] = unserved[item]
		delete(unserved, item) // an item that is served twice gains once
	}
	s.lists = append(s.lists, metrics.NewList(served, slices.AppendSeq(slices.Clone(t.BestUnranked), maps.Values(unserved))).WithUnserved(t.Unranked-len(t.BestUnranked)))
}

func (s *rankingSample) pick(rows []int32) sample { return &rankingSample{pick(s.lists, rows)} }

func (s *rankingSample) measure(m *measurement) {
	rankings := metrics.Rankings{Units: m.units, Lists: s.lists, CountEmpty: m.plan.EmptyRankingsCount}
	for _, k := range m.plan.K {
		at := fmt.Sprintf("@%d", k)
		m.record("precision"+at, higher, rankings.Precision(k))
		m.record("recall"+at, higher, rankings.Recall(k))
		m.record("f1"+at, higher, rankings.F1(k))
		m.record("ndcg"+at, higher, rankings.NDCG(k))
		m.record("hit_rate"+at, higher, rankings.HitRate(k))
	}
	m.record("map", higher, rankings.MAP())
	m.record("mrr", higher, rankings.MRR())
	if m.depth == withDetails && len(s.lists) > 0 {
		m.model = &report.Model{PrecisionRecall: rankings.PrecisionRecall(longestRankingCurve)}
	}
}
