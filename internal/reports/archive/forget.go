package archive

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ForgetUnits takes their ids out of the one check that shows some, wherever a report is kept.
func (a *Archive) ForgetUnits(ctx context.Context, units []string) error {
	folders := []string{withheldFolder, roundsFolder}
	for _, e := range a.Catalog.View().All {
		folders = append(folders, folder(e.Key))
		if err := a.forgetInHarmCheck(ctx, e.Key, units); err != nil {
			return fmt.Errorf("take the unit out of the harm check of %s: %w", e.Key, err)
		}
	}
	for _, in := range folders {
		names, err := a.Store.Names(ctx, in)
		for i := 0; i < len(names) && err == nil; i++ {
			err = a.forgetInReport(ctx, in, names[i], units)
		}
		if err != nil {
			return fmt.Errorf("take the unit out of %s: %w", in, err)
		}
	}
	return nil
}

func (a *Archive) forgetInReport(ctx context.Context, in, name string, units []string) error {
	document, err := a.Store.Get(ctx, in, name)
	if err != nil || !bytes.Contains(document, []byte(report.UnmatchedOutcomes)) {
		return err
	}
	stored, err := report.Parse(document)
	if err != nil || !forget(stored, units) {
		return err
	}
	return store.PutJSON(ctx, a.Store, in, name, stored)
}

func (a *Archive) forgetInHarmCheck(ctx context.Context, key string, units []string) error {
	check, err := a.LastHarmCheck(ctx, key)
	if err != nil || check.Report == nil || !forget(check.Report, units) {
		return err
	}
	return store.PutJSON(ctx, a.Store, harmFolder, key, check)
}

// forget reports whether it changed the report.
func forget(r *report.Report, units []string) (changed bool) {
	for i, c := range r.Health {
		if c.Check != report.UnmatchedOutcomes {
			continue
		}
		for _, unit := range units {
			r.Health[i].Message = strings.ReplaceAll(r.Health[i].Message, strconv.Quote(unit), "(erased)")
		}
		changed = changed || r.Health[i].Message != c.Message
	}
	return changed
}
