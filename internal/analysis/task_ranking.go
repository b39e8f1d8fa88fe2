package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const longestRankingCurve = 100

type rankingTask struct{ layout *accumulate.Ranking }

func newRankingTask(c *Collection) task {
	layout := &accumulate.Ranking{CurveRanks: longestRankingCurve, CountEmpty: c.plan.EmptyRankingsCount}
	for _, m := range c.plan.ModelMetrics {
		if !m.Traits.Has(known.LabelFree) {
			layout.Metrics = append(layout.Metrics, cutoffOf(m))
		}
		if raw, isNormalised := rawGainOf(m); isNormalised && c.plan.IsLive() && c.plan.Role(m.String()) != "" {
			layout.Metrics = append(layout.Metrics, cutoffOf(raw))
		}
	}
	return rankingTask{layout}
}

// rawGainOf returns the DCG that stands for a metric which is divided by what there was to find.
func rawGainOf(m known.Choice) (raw known.Choice, isNormalised bool) {
	raw.Name = accumulate.RawGain
	raw.At = cmp.Or(m.At, math.MaxInt32)
	return raw, slices.Contains([]string{"ndcg@K", "recall@K", "f1@K", "map"}, m.Name)
}

func cutoffOf(m known.Choice) accumulate.Cutoff {
	return accumulate.Cutoff{Metric: m.Name, K: int(m.At)}
}

func (r rankingTask) columns() int { return r.layout.Columns() }

func (r rankingTask) encode(row []float64, _ *Part, o *plan.Output, request *plan.Request) {
	t := &request.Truth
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
	list := accumulate.NewList(served, slices.AppendSeq(slices.Clone(t.BestUnranked), maps.Values(unserved)), t.Unranked-len(t.BestUnranked))
	r.layout.Encode(row, &list)
}

func (r rankingTask) models(arms []accumulate.Table) func(int) model {
	return func(arm int) model {
		return model{
			func(m known.Choice) accumulate.Fit {
				return r.layout.Fit(arms[arm], slices.Index(r.layout.Metrics, cutoffOf(m)))
			},
			func() *report.Model { return &report.Model{PrecisionRecall: r.layout.PrecisionRecall(arms[arm])} },
		}
	}
}
