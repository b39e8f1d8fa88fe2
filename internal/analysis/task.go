package analysis

import (
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// task lays one kind of prediction out as rows, and measures them.
type task interface {
	// encode returns a row's own columns, in the part's scratch space. Without a label, t is empty.
	encode(p *Part, o *plan.Output, t *plan.Truth) []float64
	// models takes each arm's labelled rows.
	models(arms []accumulate.Table) func(arm int) model
}

// model is one arm's labelled rows. Its functions may run side by side.
type model struct {
	fit func(known.Choice) accumulate.Fit
	// describe, if set, returns the evidence behind the metrics, such as curves.
	describe func() *report.Model
}

// tasks has the computation of each known task whose predictions are rows.
var tasks = map[string]func(*Collection) task{
	known.Binary:     func(c *Collection) task { return binaryTask{maxFPR: c.plan.MaxFPR} },
	known.Multiclass: func(c *Collection) task { return multiclassTask{&c.classes} },
	known.Regression: func(*Collection) task { return regressionTask{} },
	known.Ranking:    newRankingTask,
	known.Embedding:  func(*Collection) task { return embeddingTask{} },
}

func byName(fit func(name string) accumulate.Fit) func(known.Choice) accumulate.Fit {
	return func(metric known.Choice) accumulate.Fit { return fit(metric.Name) }
}

// ownColumns returns the given values in the part's scratch space.
func (p *Part) ownColumns(values ...float64) []float64 {
	p.own = append(p.own[:0], values...)
	return p.own
}

type regressionTask struct{}

func (regressionTask) encode(p *Part, o *plan.Output, t *plan.Truth) []float64 {
	return p.ownColumns(o.Score, t.Value)
}

func (regressionTask) models(arms []accumulate.Table) func(int) model {
	const trimmedShare = 0.01
	limit := sync.OnceValue(func() float64 { return accumulate.TrimLimit(accumulate.Concat(arms...), trimmedShare) })
	return func(arm int) model {
		return model{fit: byName(accumulate.Regression{Table: arms[arm], TrimLimit: limit}.Fit)}
	}
}

// embeddingTask takes each output reduced: its Score is its cosine with the label, and Distance the Euclidean one.
type embeddingTask struct{}

func (embeddingTask) encode(p *Part, o *plan.Output, _ *plan.Truth) []float64 {
	return p.ownColumns(o.Score, o.Distance)
}

func (embeddingTask) models(arms []accumulate.Table) func(int) model {
	return func(arm int) model { return model{fit: byName(accumulate.Embeddings{Table: arms[arm]}.Fit)} }
}
