package reporting

import (
	"context"
	"log/slog"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const resultsTimeout = time.Minute

// CopyResults brings the table for dashboards up to date with a stored report that may have changed, and with any that it lacks.
// A failure is only logged, since the store has the reports.
func (r *Reporter) CopyResults(ctx context.Context, key string, changed Name) {
	ctx, cancel := context.WithTimeout(ctx, resultsTimeout)
	defer cancel()
	names, err := r.Names(ctx, key, 0)
	if err == nil && len(names) > 0 {
		err = r.Warehouse.PutResults(ctx, key, func(held map[warehouse.ResultsOf]bool) (rows []warehouse.Result, err error) {
			for _, name := range names {
				if name == changed || !held[warehouse.ResultsOf{Phase: uint32(name.Phase), Date: name.Date}] {
					stored, err := r.Read(ctx, key, name)
					if err != nil {
						return nil, err
					}
					rows = append(rows, resultsOf(stored)...)
				}
			}
			return rows, nil
		})
	}
	if err != nil {
		slog.Warn("the table of results is behind the stored reports", "experiment", key, "error", err)
	}
}

func resultsOf(r *report.Report) (rows []warehouse.Result) {
	health := r.HealthStatus()
	for _, m := range r.Metrics {
		for _, variant := range r.Variants {
			v := m.Values[variant.Key]
			row := warehouse.Result{
				Experiment: r.Experiment, Phase: uint32(r.Phase), Date: r.Date, AsOf: r.AsOf, Decision: string(r.Verdict.Decision), Health: string(health),
				Metric: m.Name, Role: m.Role, Variant: variant.Key, IsControl: variant.Key == r.Control, Units: uint64(v.Units), Value: defined(v.Value), SE: defined(v.SE),
			}
			if c := m.Comparisons[variant.Key]; c != nil {
				read := r.Reading(c.Difference)
				row.ControlValue, row.Diff, row.Lift, row.Signal = defined(r.ControlValue(m, variant.Key)), defined(c.Diff), defined(c.Lift), c.Signal
				row.Low, row.High, row.P = defined(report.Number(read.CI[0])), defined(report.Number(read.CI[1])), defined(read.P)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func defined(x report.Number) *float64 {
	if !x.Defined() {
		return nil
	}
	return new(float64(x))
}
