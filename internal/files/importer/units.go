package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// owner is the unit that a request was made for. A rival is a second one.
type owner struct{ unit, rival string }

// findUnits looks up each of the file's requests among the predictions.
func (f *file) findUnits(ctx context.Context, to Destination) error {
	f.units = map[string]owner{}
	err := f.table.Each(ctx, func(row *table.Row) error {
		c := cells{row: row, columns: f.columns}
		if request := c.id("request"); request != "" {
			f.units[strings.Clone(request)] = owner{} // a clone, or the whole line would stay in memory
		}
		return c.err
	})
	if err != nil {
		return fmt.Errorf("%w; nothing was imported", err)
	}
	if err := f.awaitNodes(ctx, to); err != nil {
		return err
	}
	return ofStorage(to.Ledger.Read(ctx, func(s *ledger.Snapshot) error {
		return s.UnitsOf(ctx, f.Experiment, slices.Collect(maps.Keys(f.units)), f.noteOwner)
	}))
}

func (f *file) noteOwner(request, unit string) {
	if known := f.units[request].unit; known == "" {
		f.units[request] = owner{unit: unit}
	} else {
		f.units[request] = owner{min(known, unit), max(known, unit)}
	}
}

func (f *file) awaitNodes(ctx context.Context, to Destination) error {
	behind, err := to.Settle(ctx, f.now)
	if len(behind) > 0 {
		f.warn("Some nodes have not shipped their latest events: %v. Import the file again once they have.", behind)
	}
	return ofStorage(err)
}

func (f *file) takeUnit(c *cells, r *record) {
	switch o := f.units[r.Request]; {
	case r.Request == "":
		c.fail("request", "has no request id, and the file has no unit column")
	case o.unit == "":
		r.fate = noPrediction
	case o.rival != "" && f.Experiment == "":
		c.fail("request", "%q has predictions for several units, such as %q and %q; give --experiment, or add a unit column", r.Request, o.unit, o.rival)
	case o.rival != "":
		c.fail("request", "%q has predictions for several units, such as %q and %q; add a unit column", r.Request, o.unit, o.rival)
	default:
		r.Unit = o.unit
	}
}
