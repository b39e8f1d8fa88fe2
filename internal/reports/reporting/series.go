package reporting

import (
	"context"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// addDaily carries on the series of the stored report before this one.
func (r *Reporter) addDaily(ctx context.Context, made *report.Report) error {
	at := slices.IndexFunc(made.Metrics, func(m report.Metric) bool { return m.Role == report.Primary })
	if at < 0 {
		return nil
	}
	made.Daily = &report.Daily{Metric: made.Metrics[at].Name}
	dates, err := r.Dates(ctx, made.Experiment)
	if err != nil {
		return err
	}
	earlier, _ := slices.BinarySearch(dates, made.Date)
	for _, date := range slices.Backward(dates[:earlier]) {
		before, err := r.Stored(ctx, made.Experiment, date)
		if err != nil {
			return err
		}
		if before.Phase == made.Phase && before.Daily != nil && before.Daily.Metric == made.Daily.Metric {
			made.Daily.Days = before.Daily.Days
		}
		if before.Phase <= made.Phase {
			break
		}
	}
	today := report.Day{Date: made.Date, Comparisons: map[string]report.Difference{}}
	for treatment, c := range made.Metrics[at].Comparisons {
		today.Comparisons[treatment] = c.Difference
	}
	made.Daily.Days = append(made.Daily.Days, today)
	return nil
}
