package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// labelGroups holds a unit's labels, grouped by modelRules.labelKey, so that each prediction finds its own at once.
type labelGroups struct {
	// keys numbers the keys. Key k has two runs in rows: run 2k of the labels that fit the task, and run 2k+1 of those
	// that do not. Run i is rows[starts[i]:starts[i+1]], and is in time order.
	keys   index
	rows   []*scan.Row
	starts []int
	// runOf is scratch space, with the run of each label.
	runOf []int
}

// groupLabels fills the model's labelGroups. It is a counting sort, which keeps the labels' order in time.
func (j *Joiner) groupLabels(labels []*scan.Row) {
	g := &j.model.labels
	g.keys.reset()
	g.runOf = g.runOf[:0]
	g.starts = g.starts[:0]

	// First, starts counts each run's labels.
	for _, label := range labels {
		key, known := g.keys.getOrAdd(j.model.labelKey(label), len(g.starts)/2)
		if !known {
			g.starts = append(g.starts, 0, 0)
		}
		run := 2 * key
		if !j.labelFits(label) {
			run++
		}
		g.runOf = append(g.runOf, run)
		g.starts[run]++
	}
	// Adding those up gives each run's end. Filling the runs from the back then moves each end to the run's start.
	g.starts = append(g.starts, 0)
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	g.rows = slices.Grow(g.rows[:0], len(labels))[:len(labels)]
	for i, label := range slices.Backward(labels) {
		run := g.runOf[i]
		g.starts[run]--
		g.rows[g.starts[run]] = label
	}
}

// of returns the labels with a key: those that fit the task, and those that do not.
func (g *labelGroups) of(key uint64) (fitting, unfit []*scan.Row) {
	k, found := g.keys.get(key)
	if !found {
		return nil, nil
	}
	return g.rows[g.starts[2*k]:g.starts[2*k+1]], g.rows[g.starts[2*k+1]:g.starts[2*k+2]]
}
