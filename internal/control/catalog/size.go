package catalog

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// maxReportValues keeps a report under about 80 MB of JSON.
const maxReportValues = 100_000

// ReportValues is about the most metric values that a report can hold.
func ReportValues(d experiments.Definition) int {
	const segmentsEach = known.MaxSegmentValues + 1
	values := len(d.Metrics) * (1 + len(d.Segments)*segmentsEach)
	if m := d.Model; m != nil {
		values += len(known.TaskNamed(m.Task).Chosen(m.K, m.Metrics)) * (1 + (len(d.Segments)+len(m.Segments))*segmentsEach)
	}
	return len(d.Variants) * values
}

// checkSize lets an experiment that was stored over the limit go on, as long as it does not grow.
func checkSize(old *experiments.Experiment, next experiments.Experiment) error {
	values := ReportValues(next.Definition)
	if values <= maxReportValues || old != nil && values <= ReportValues(old.Definition) {
		return nil
	}
	return &experiments.Error{Field: "segments", Message: fmt.Sprintf(
		"a report would hold up to %s values, one for each variant, metric and segment value, and the limit is %s; use fewer segments, metrics or variants",
		humanize.Comma(int64(values)), humanize.Comma(maxReportValues))}
}
