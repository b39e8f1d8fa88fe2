package archive

import (
	"context"
	"encoding/json"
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

// DropOutdatedWithheld is a migration. An earlier release kept a withheld report after it had stored a whole one for
// the same time, and passed over it. Today a withheld report that is still there counts as the later of the two.
func DropOutdatedWithheld(ctx context.Context, s store.Store) error {
	names, err := s.Names(ctx, withheldFolder)
	if err != nil {
		return err
	}
	for _, name := range names {
		err := dropIfOutdated(ctx, s, name)
		if errors.Is(err, errUnreadable) { // which must not keep the service from deciding
			slog.Warn("a withheld report cannot be checked, and is kept", "name", name, "error", err)
			continue
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("check the withheld report of %s: %w", name, err)
		}
	}
	return nil
}

func dropIfOutdated(ctx context.Context, s store.Store, name string) error {
	withheld, err := readReport(ctx, s, withheldFolder, name)
	if err != nil {
		return err
	}
	storedName := Name{Phase: withheld.Phase, Date: withheld.Date}.stored()
	stored, err := readReport(ctx, s, folder(withheld.Experiment), storedName)
	if err != nil || withheld.AsOf.After(stored.AsOf) {
		return err
	}
	return s.Delete(ctx, withheldFolder, name)
}

var errUnreadable = errors.New("the stored report cannot be read")

// readReport tells a damaged document, with errUnreadable, from a store that is away.
func readReport(ctx context.Context, s store.Store, folder, name string) (*report.Report, error) {
	document, err := s.Get(ctx, folder, name)
	if err != nil {
		return nil, err
	}
	var r report.Report
	if err := json.Unmarshal(document, &r); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return &r, nil
}
