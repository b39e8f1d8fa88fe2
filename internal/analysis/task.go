package analysis

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
)

// sample holds one arm's labelled rows for a task. Rows of a unit are adjacent.
type sample interface {
	add(*Output, *Truth)
	pick(rows []int32) sample
	// measure records the task's metrics, always with the same names in the same order.
	measure(*measurement)
}

// newSample is where a task plugs in.
var newSample = map[experiments.Task]func() sample{
	experiments.Binary:     func() sample { return new(binarySample) },
	experiments.Multiclass: func() sample { return &multiclassSample{names: new(dictionary.Dictionary)} },
	experiments.Regression: func() sample { return new(regressionSample) },
	experiments.Ranking:    func() sample { return new(rankingSample) },
	Embedding:              func() sample { return new(embeddingSample) },
}
