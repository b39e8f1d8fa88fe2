package archive

import (
	"context"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// AddDaily carries on the series of the stored report before this one.
func (a *Archive) AddDaily(ctx context.Context, made *report.Report) error {
	at := slices.IndexFunc(made.Metrics, func(m report.Metric) bool { return m.Role == report.Primary })
	if at < 0 || made.Watch != nil {
		return nil
	}
	made.Daily = &report.Daily{Metric: made.Metrics[at].Name}
	before, err := a.Before(ctx, made.Experiment, NameOf(made))
	if err != nil {
		return err
	}
	if before != nil && before.Daily != nil && before.Daily.Metric == made.Daily.Metric {
		made.Daily.Days = before.Daily.Days
	}
	today := report.Day{Date: made.Date, Comparisons: map[string]report.Difference{}}
	for treatment, c := range made.Metrics[at].Comparisons {
		today.Comparisons[treatment] = c.Difference
	}
	made.Daily.Days = append(made.Daily.Days, today)
	return nil
}

// Before returns the latest stored report of a phase from before a date, or nil.
func (a *Archive) Before(ctx context.Context, key string, name Name) (*report.Report, error) {
	names, err := a.Names(ctx, key, name.Phase)
	names = slices.DeleteFunc(names, func(n Name) bool { return n.Date >= name.Date })
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return a.Read(ctx, key, names[len(names)-1])
}
