package archive

import (
	"context"
	"log/slog"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const resultsTimeout = time.Minute

// CopyResults brings the table for dashboards up to date with a stored report that may have changed, and with any
// that it lacks.
// A failure is only logged, since the store has the reports.
func (a *Archive) CopyResults(ctx context.Context, key string, changed Name) {
	ctx, cancel := context.WithTimeout(ctx, resultsTimeout)
	defer cancel()
	names, err := a.Names(ctx, key, 0)
	if err == nil && len(names) > 0 {
		type copiedReports = map[warehouse.ResultsOf]bool
		err = a.Results.Put(ctx, key, func(copied copiedReports) (rows []warehouse.Result, err error) {
			for _, name := range names {
				if name == changed || !copied[warehouse.ResultsOf{Phase: uint32(name.Phase), Date: name.Date}] {
					stored, err := a.Read(ctx, key, name)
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

// resultsOf has the rows that every format shows of the report's own metrics.
func resultsOf(r *report.Report) (results []warehouse.Result) {
	for _, row := range document.OwnRows(r) {
		results = append(results, warehouse.Result{
			Experiment:   r.Experiment,
			Phase:        uint32(r.Phase),
			Date:         r.Date,
			AsOf:         r.AsOf,
			Decision:     string(r.Verdict.Decision),
			Health:       string(r.HealthStatus()),
			Metric:       row.Metric,
			Role:         row.Role,
			Variant:      row.Variant,
			IsControl:    row.IsControl,
			Units:        uint64(row.Units.Number()),
			Value:        nullable(row.Value),
			SE:           nullable(row.SE),
			ControlValue: nullable(row.ControlValue),
			Diff:         nullable(row.Diff),
			Lift:         nullable(row.Lift),
			Low:          nullable(row.Shown.Interval.Low()),
			High:         nullable(row.Shown.Interval.High()),
			P:            nullable(row.Shown.P),
			Signal:       row.Signal.String(),
		})
	}
	return results
}

func nullable(cell document.Cell) *float64 {
	if !cell.Defined() {
		return nil
	}
	return new(cell.Number())
}
