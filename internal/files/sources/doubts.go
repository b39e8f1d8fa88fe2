package sources

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ErrSharpDrop marks a load that has so few rows that the source is probably being rebuilt, or no longer filled.
var ErrSharpDrop = errors.New("that is a sharp drop")

// fewRows may go without anyone's consent, unless they were all.
const fewRows = 10

// refuseSharpDrop compares each name's rows in the range that was read.
func (l *load) refuseSharpDrop(made *synced.Load) error {
	if l.last == nil {
		return nil
	}
	read := l.unexpired()
	isEmptied := made.Rows.Within(read) == 0
	if !l.from.IsZero() {
		read.From = max(read.From, warehouse.Day(l.from.UnixNano()))
	}
	for _, name := range l.last.Rows.Names() {
		read.Names = []string{name}
		if had, has := l.last.Rows.Within(read), made.Rows.Within(read); had > 2*has && (had-has > fewRows || isEmptied) {
			return fmt.Errorf("it gave %s of %s, where the last sync had %s, and %w. If it is meant, run: analyzer sync %s --accept-drop",
				report.Plural(has, "row"), name, report.Count(had), ErrSharpDrop, l.Name)
		}
	}
	return nil
}

// warnings looks for what would make a report wrong although the load is whole.
func (l *load) warnings(ctx context.Context, made *synced.Load) (warnings []string, err error) {
	if len(made.Rows) == 0 {
		return []string{"It gave no events."}, nil
	}
	t := l.Request.Type
	if t != event.Outcome && t != event.Prediction { // the others mean the same however often they come
		return nil, nil
	}
	if l.tables > 1 && !made.Layout.AllHave("id") {
		twins, err := l.syncer.Warehouse.TwinsAmongFiles(ctx, l.generation, t, made.Rows)
		if err != nil {
			return nil, err
		}
		if twins > 0 {
			warnings = append(warnings, fmt.Sprintf("%s each time. If the files overlap, give them all an id column, or remove the older files.", report.Agreeing(twins, "row is in more than one of its files, and counts", "rows are in more than one of its files, and count")))
		}
	}
	others, err := synced.Open(ctx, l.syncer.Store, l.syncer.Warehouse, func(s synced.State) bool { return s.Name != l.Name })
	if err != nil {
		return nil, err
	}
	defer others.Release()
	twins, err := others.Twins(ctx, l.generation, t, made.Rows, t == event.Outcome && made.Layout.AllHave("request"))
	if twins > 0 {
		warnings = append(warnings, fmt.Sprintf("%s of its events also seem to have been sent, imported or read from another source: they have the same unit, value and minute, but another id, so they count twice. Give both the same id, or take the others back with analyzer retract or forget-source; then sync again.", report.Count(twins)))
	}
	return warnings, err
}
