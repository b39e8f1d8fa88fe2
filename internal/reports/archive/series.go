package archive

import (
	"context"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// AddDaily carries on the series of the stored report before this one.
func (a *Archive) AddDaily(ctx context.Context, made *report.Report) error {
	at := slices.IndexFunc(made.Metrics, func(m report.Metric) bool { return m.Role == report.Primary })
	if at < 0 {
		return nil
	}
	made.Daily = &report.Daily{Metric: made.Metrics[at].Name}
	names, err := a.Names(ctx, made.Experiment, made.Phase)
	if err != nil {
		return err
	}
	if names = slices.DeleteFunc(names, func(n Name) bool { return n.Date >= made.Date }); len(names) > 0 {
		before, err := a.Read(ctx, made.Experiment, names[len(names)-1])
		if err != nil {
			return err
		}
		if before.Daily != nil && before.Daily.Metric == made.Daily.Metric {
			made.Daily.Days = before.Daily.Days
		}
	}
	today := report.Day{Date: made.Date, Comparisons: map[string]report.Difference{}}
	for treatment, c := range made.Metrics[at].Comparisons {
		today.Comparisons[treatment] = c.Difference
	}
	made.Daily.Days = append(made.Daily.Days, today)
	return nil
}
