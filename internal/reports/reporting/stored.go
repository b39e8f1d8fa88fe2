package reporting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Latest stands for the date of the newest report.
const Latest = "latest"

func shelf(key string) string { return "reports/" + key }

// withheldShelf holds, by experiment, the latest report that was not stored because it had lost events.
const withheldShelf = "withheld-reports"

// Publish makes a report and stores it under its date. It does not displace one that reaches later
// into that day or had events that have since vanished, and a look back at an earlier phase is not stored.
func (r *Reporter) Publish(ctx context.Context, e experiments.Experiment, s Scope) (*report.Report, error) {
	made, err := r.Analyse(ctx, e, s)
	if err != nil {
		return nil, err
	}
	stored, err := r.Stored(ctx, e.Key, made.Date)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if made.Phase != PhaseAt(e, made.AsOf) || stored != nil && stored.AsOf.After(made.AsOf) {
		return made, nil
	}
	onShelf, name := shelf(e.Key), made.Date
	if stored != nil && made.Vanished() > stored.Vanished() {
		made.Notes = append(made.Notes, "This report is not stored: the stored one of "+made.Date+" has events that have since been lost.")
		onShelf, name = withheldShelf, e.Key
	}
	if err := store.PutJSON(ctx, r.Store, onShelf, name, made); err != nil {
		return nil, fmt.Errorf("store the report: %w", err)
	}
	return made, nil
}

// Freshest is Stored, but prefers a later report of that date which was withheld for its lost events. It is the one to act on.
func (r *Reporter) Freshest(ctx context.Context, key, date string) (*report.Report, error) {
	stored, err := r.Stored(ctx, key, date)
	if err != nil {
		return nil, err
	}
	withheld, err := store.GetJSON[report.Report](ctx, r.Store, withheldShelf, key)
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
	return r.Store.Names(ctx, shelf(key))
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
	document, err := r.Store.Get(ctx, shelf(key), date)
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

// Advance returns the step that opens the tuning round that the latest report proposes.
func (r *Reporter) Advance(ctx context.Context) func(experiments.Experiment, time.Time) (experiments.Experiment, error) {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		latest, err := r.Stored(ctx, e.Key, Latest)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return e, err
		}
		return rounds.Advance(e, latest, now)
	}
}
