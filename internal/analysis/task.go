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
	columns() int
	// encode fills in those columns of a row. Without a label, the truth is empty.
	encode(row []float64, p *Part, o *plan.Output, r *plan.Request)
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
	known.Binary:     func(c *Collection) task { return binaryTask{c.plan} },
	known.Multiclass: newMulticlassTask,
	known.Regression: func(*Collection) task { return regressionTask{} },
	known.Ranking:    newRankingTask,
	known.Embedding:  func(*Collection) task { return embeddingTask{} },
}

func byName(fit func(name string, at float64) accumulate.Fit) func(known.Choice) accumulate.Fit {
	return func(metric known.Choice) accumulate.Fit { return fit(metric.Name, metric.At) }
}

type regressionTask struct{}

func (regressionTask) columns() int { return 2 }

func (regressionTask) encode(row []float64, _ *Part, o *plan.Output, r *plan.Request) {
	row[accumulate.Answer], row[accumulate.Truth] = o.Score, r.Truth.Value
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

func (embeddingTask) columns() int { return 2 }

func (embeddingTask) encode(row []float64, _ *Part, o *plan.Output, _ *plan.Request) {
	row[accumulate.Cosine], row[accumulate.Distance] = o.Score, o.Distance
}

func (embeddingTask) models(arms []accumulate.Table) func(int) model {
	return func(arm int) model { return model{fit: byName(accumulate.Embeddings{Table: arms[arm]}.Fit)} }
}
