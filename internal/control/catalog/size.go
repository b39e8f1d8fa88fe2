package catalog

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// maxReportValues keeps a report under about 80 MB of JSON.
const maxReportValues = 100_000

// reportValues is about the most metric values that a report can hold.
func reportValues(d experiments.Definition) int {
	const modelMetrics, metricsPerK = 15, 5
	metrics := len(d.Metrics)
	if d.Model != nil {
		metrics += modelMetrics + metricsPerK*len(d.Model.K)
	}
	return len(d.Variants) * metrics * (1 + len(d.Segments)*(report.MaxSegmentValues+1))
}

// checkSize lets an experiment that was stored over the limit go on, as long as it does not grow.
func checkSize(old *experiments.Experiment, next experiments.Experiment) error {
	values := reportValues(next.Definition)
	if values <= maxReportValues || old != nil && values <= reportValues(old.Definition) {
		return nil
	}
	return &experiments.Error{Field: "segments", Message: fmt.Sprintf(
		"a report would hold up to %s values, one for each variant, metric and segment value, and the limit is %s; use fewer segments, metrics or variants",
		report.Count(values), report.Count(maxReportValues))}
}
