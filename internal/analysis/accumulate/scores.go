package accumulate

import (
	"fmt"
	"math"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// FirstScore and the columns after it have a classifier's probability of each class, or NaN in a row without them.
const FirstScore = Truth + 1

var scoredMetrics = map[string]func(c *Classes, at float64) Fit{
	"log_loss": func(c *Classes, _ float64) Fit {
		const least = 1e-15
		return Mean(c.table, c.ofTruth(func(own float64, _ [][]float64, _ int) float64 { return -math.Log(max(own, least)) }))
	},
	"accuracy@N": func(c *Classes, top float64) Fit {
		hits := c.ofTruth(func(own float64, scores [][]float64, row int) float64 {
			var higher, tied float64
			for _, class := range scores {
				higher, tied = higher+Indicator(class[row] > own), tied+Indicator(class[row] == own)
			}
			return min(max((top-higher)/tied, 0), 1)
		})
		found, rows := sumOver(c.table, hits), float64(c.table.Rows())
		return Mean(c.table, hits).WithEvents(inference.HitsAndMisses(found, rows-found, rows)...)
	},
	"macro_auc": func(c *Classes, _ float64) Fit {
		return meanOfFits(c.table, len(c.Declared), func(class int) Fit {
			if class >= len(c.Rows) || c.Rows[class].Labelled == 0 {
				return undefined(c.table.Units(), fmt.Sprintf("no label is %.40q", c.Declared[class]))
			}
			return NewBinary(derive(c.table, 3, func(b *Block) func(*deriver, int, int) {
				scores, labels, weights := b.Column(FirstScore+Column(class)), b.Column(Truth), b.Weights()
				return func(d *deriver, unit, row int) {
					d.row(unit, weights[row], scores[row], Indicator(int(labels[row]) == class), 0)
				}
			})).sweep().auc()
		})
	},
}

// ofTruth returns a function of the true class's score, and of all the scores by class and row.
func (c *Classes) ofTruth(f func(own float64, scores [][]float64, row int) float64) Values {
	return func(b *Block) []float64 {
		scores, values := make([][]float64, len(c.Declared)), b.scratch(b.stored.rows)
		for class := range scores {
			scores[class] = b.Column(FirstScore + Column(class))
		}
		for row, label := range b.Column(Truth) {
			values[row] = f(scores[int(label)][row], scores, row)
		}
		return values
	}
}

// fitScored measures the rows that have scores.
func (c *Classes) fitScored(metric func(*Classes, float64) Fit, at float64) Fit {
	scored := c.scored()
	if scored == c {
		return metric(c, at)
	}
	if scored.table.Rows() == 0 {
		return undefined(c.table.Units(), "no prediction has scores")
	}
	return metric(scored, at).On(c.table).without(float64(c.table.Rows()-scored.table.Rows()), float64(c.table.Rows()), "predictions that have no scores")
}

// WithScores declares the classes that have a column each. They must have the numbers from 0, and every label must be one of them.
func (c *Classes) WithScores(declared []string) *Classes {
	c.Declared, c.scored = declared, sync.OnceValue(func() *Classes {
		if ExtentOf(c.table, Of(FirstScore)).Rows == c.table.Rows() {
			return c
		}
		return NewClasses(rowsWhere(c.table, Of(FirstScore), (*Block).Weights)).WithScores(declared)
	})
	return c
}
