package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// LongestWait is for how long after a phase has ended its report can still change.
func LongestWait(d experiments.Definition) time.Duration {
	return time.Duration(d.LongestWindow() + d.OutcomeDelay)
}

// WaitsWithoutEnd reports whether an outcome can count however long after the phase it happens, as a label with no
// window does.
func WaitsWithoutEnd(d experiments.Definition) bool {
	if m := d.Model; m != nil && (m.Judge != "" || m.Label.Window == 0 && m.LabelOutcomes() != nil) {
		return true
	}
	return slices.ContainsFunc(d.Metrics, func(m experiments.Metric) bool {
		return m.Judge != "" || m.By == experiments.ByRequest && m.Window == 0
	})
}
