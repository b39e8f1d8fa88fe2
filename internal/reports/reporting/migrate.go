package reporting

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// FileReportsByPhase is a migration. It copies the first release's reports, which that stored by date alone, to their
// phases.
func FileReportsByPhase(ctx context.Context, s store.Store) error {
	_, experiments, err := s.Load(ctx)
	if err != nil {
		return err
	}
	for key := range experiments {
		if err := fileByPhase(ctx, s, key); err != nil {
			return fmt.Errorf("copy the reports of %s: %w", key, err)
		}
	}
	return nil
}

func fileByPhase(ctx context.Context, s store.Store, key string) error {
	byDate := "reports/" + key
	dates, err := s.Names(ctx, byDate)
	if err != nil || len(dates) == 0 {
		return err
	}
	names, err := s.Names(ctx, folder(key))
	if err != nil {
		return err
	}
	filed := map[string]bool{}
	for _, name := range names {
		_, date, _ := strings.Cut(name, "/")
		filed[date] = true
	}
	for _, date := range dates {
		if filed[date] { // a later release has copied that report, or made it again
			continue
		}
		document, err := s.Get(ctx, byDate, date)
		if err != nil {
			return err
		}
		old, err := report.Parse(document)
		if err != nil {
			slog.Warn("a stored report cannot be read, and is not listed",
				"experiment", key, "date", date, "error", err)
			continue
		}
		// Swap keeps a newer report that another process has stored meanwhile.
		err = s.Swap(ctx, folder(key), Name{old.Phase, date}.stored(), nil, document)
		if err != nil && !errors.Is(err, store.ErrStale) {
			return err
		}
	}
	return nil
}
