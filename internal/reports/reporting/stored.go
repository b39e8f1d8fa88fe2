package reporting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Latest stands for the date of the newest report.
const Latest = "latest"

func folder(key string) string { return "reports/" + key }

// withheldFolder holds, by experiment, the latest report that was not stored because it had lost events.
const withheldFolder = "withheld-reports"

// Freshest is Stored, but prefers a later report of that date which was withheld for its lost events. It is the one to act on.
func (r *Reporter) Freshest(ctx context.Context, key, date string) (*report.Report, error) {
	stored, err := r.Stored(ctx, key, date)
	if err != nil {
		return nil, err
	}
	withheld, err := store.GetJSON[report.Report](ctx, r.Store, withheldFolder, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return nil, err
	case withheld.Date == stored.Date && withheld.AsOf.After(stored.AsOf):
		return &withheld, nil
	}
	return stored, nil
}

// Dates lists the dates of an experiment's stored reports, oldest first.
func (r *Reporter) Dates(ctx context.Context, key string) ([]string, error) {
	return r.Store.Names(ctx, folder(key))
}

// Stored returns the report of a date, or of Latest. The error wraps store.ErrNotFound if there is none.
func (r *Reporter) Stored(ctx context.Context, key, date string) (*report.Report, error) {
	if date == Latest {
		dates, err := r.Dates(ctx, key)
		if err != nil {
			return nil, err
		}
		if len(dates) > 0 {
			date = dates[len(dates)-1]
		}
	}
	document, err := r.Store.Get(ctx, folder(key), date)
	if err != nil {
		return nil, fmt.Errorf("report %.40s of %s: %w", date, key, err)
	}
	return report.Parse(document)
}

// Summary is a stored report in a list.
type Summary struct {
	Date    string         `json:"date"`
	AsOf    time.Time      `json:"as_of"`
	Phase   int            `json:"phase"`
	Units   int            `json:"units"`
	Verdict report.Verdict `json:"verdict"`
}

// Summaries lists an experiment's stored reports, newest first.
func (r *Reporter) Summaries(ctx context.Context, key string) ([]Summary, error) {
	dates, err := r.Dates(ctx, key)
	if err != nil {
		return nil, err
	}
	summaries := []Summary{}
	for _, date := range slices.Backward(dates) {
		stored, err := r.Stored(ctx, key, date)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, Summary{date, stored.AsOf, stored.Phase, stored.Units(), stored.Verdict})
	}
	return summaries, nil
}
