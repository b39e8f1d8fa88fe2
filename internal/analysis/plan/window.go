package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// BusinessMetric returns the definition of the one with that name.
func BusinessMetric(d experiments.Definition, name string) (m experiments.Metric, found bool) {
	if i := slices.IndexFunc(d.Metrics, func(m experiments.Metric) bool { return m.Name == name }); i >= 0 {
		return d.Metrics[i], true
	}
	return m, false
}

// operands lists the metrics that read m's outcomes: m itself, or those that a ratio is of.
func operands(d experiments.Definition, m experiments.Metric) (list []experiments.Metric) {
	if m.Kind != experiments.Ratio {
		return []experiments.Metric{m}
	}
	for _, name := range []string{m.Numerator, m.Denominator} {
		if operand, found := BusinessMetric(d, name); found {
			list = append(list, operand)
		}
	}
	return list
}

func longestWindow(metrics []experiments.Metric) (window experiments.Duration) {
	for _, m := range metrics {
		window = max(window, m.After+m.Window)
	}
	return window
}

// Window is how long a business or model metric waits for its outcomes, or 0.
func Window(d experiments.Definition, metric string) experiments.Duration {
	if m, found := BusinessMetric(d, metric); found {
		return longestWindow(operands(d, m))
	}
	if d.Design.Is(experiments.Interleaving) {
		return d.Design.Window
	}
	if metric == "" || metric == known.FallbackRate || d.Model == nil {
		return 0
	}
	return d.Model.Label.Window
}

// LongestWait is for how long after a phase has ended its report can still change.
func LongestWait(d experiments.Definition) time.Duration {
	window := max(longestWindow(d.Metrics), Window(d, ""))
	if d.Model != nil {
		window = max(window, d.Model.Label.Window)
	}
	return time.Duration(window + d.OutcomeDelay)
}

// WaitsWithoutEnd reports whether an outcome can count however long after the phase it happens, as a label with no window does.
func WaitsWithoutEnd(d experiments.Definition) bool {
	if m := d.Model; m != nil && (m.Judge != "" || m.Label.Window == 0 && LabelOutcomes(m) != nil) {
		return true
	}
	return slices.ContainsFunc(d.Metrics, func(m experiments.Metric) bool {
		return m.Judge != "" || m.By == experiments.ByRequest && m.Window == 0
	})
}
