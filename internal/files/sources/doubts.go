package sources

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ErrSharpDrop marks a load that has so few rows that the source is probably being rebuilt, or no longer filled.
var ErrSharpDrop = errors.New("that is a sharp drop")

// fewRows may go without anyone's consent, unless they were all.
const fewRows = 10

// refuseSharpDrop compares each name's rows in the range that was read.
func (p *pass) refuseSharpDrop(last *ledger.Entry, made warehouse.Counts) error {
	if last == nil {
		return nil
	}
	read := ledger.Unexpired(warehouse.AllRows, p.expired)
	isEmptied := made.Within(read) == 0
	if !p.from.IsZero() {
		read = read.Since(scan.Day(p.from.UnixNano()))
	}
	for _, stream := range last.Rows.Streams() {
		read.Streams = []warehouse.Stream{stream}
		if had, has := last.Rows.Within(read), made.Within(read); had > 2*has && (had-has > fewRows || isEmptied) {
			return fmt.Errorf("it gave %s of %s, where the last sync had %s, and %w. "+
				"If it is meant, run: analyzer sync %s --accept-drop",
				report.Plural(has, "row"), stream, report.Count(had), ErrSharpDrop, p.Name)
		}
	}
	return nil
}

// warnings looks for what would make a report wrong although the load is whole.
func (l *load) warnings(ctx context.Context, s *ledger.Snapshot) (warnings []string, err error) {
	rows, layout := l.change.Rows, l.change.Sync.Layout
	if len(rows) == 0 {
		return []string{"It gave no events."}, nil
	}
	t := l.Request.Type
	if t != event.Outcome && t != event.Prediction { // the others mean the same however often they come
		return nil, nil
	}
	if l.tables > 1 && !layout.AllHave("id") {
		twins, err := s.TwinsAmongFiles(ctx, l.change.ID, rows)
		if err != nil {
			return nil, err
		}
		if twins > 0 {
			warnings = append(warnings, report.Agreeing(twins,
				"row is in more than one of its files, and counts",
				"rows are in more than one of its files, and count")+
				" each time. If the files overlap, give them all an id column, or remove the older files.")
		}
	}
	others := s.Reader
	if last := s.Sources()[l.Name]; last != nil {
		others = others.Without(last.ID)
	}
	twins, err := others.Twins(ctx, l.change.ID, t, rows, t == event.Outcome && layout.AllHave("request"))
	if twins > 0 {
		warnings = append(warnings, report.Count(twins)+" of its events also seem to have been sent, imported or "+
			"read from another source: they have the same unit, value and minute, but another id, so they count "+
			"twice. "+
			"Give both the same id, or take the others back with analyzer retract or forget-source; then sync again.")
	}
	return warnings, err
}
