package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// receivedField is a column that only a source has: when its row got there.
const receivedField = "received"

// maxUnknown bounds the experiments that a Reading names.
const maxUnknown = 1000

// Reading turns the tables of a source into events, in bounded memory. Each load stands alone,
// so nothing is compared with what is stored: every row counts, and a report finds the unit of a request.
type Reading struct {
	Request Request
	View    *catalog.View
	Now     time.Time
	// IDs begins the id of each row that has none.
	IDs string

	Rows int
	// Unknown has the experiments that rows name, but that do not exist.
	Unknown map[string]bool
	Notes   []string
	byFate  [fates]int
}

// Columns is how a table was matched to fields.
type Columns struct{ Fields, Unused []string }

// Read calls check with a table's columns, and then each with its events. An event may be copied and kept.
func (r *Reading) Read(ctx context.Context, open Opener, check func(name string, c Columns) error, each func(*event.Event) error) error {
	f := newFile(r.Request, r.View, r.Now)
	f.ofSource = true
	if err := f.open(open); err != nil {
		return err
	}
	defer f.table.Close()
	if err := check(f.table.Name(), Columns{slices.Sorted(slices.Values(f.columns.fields())), f.unusedHeaders()}); err != nil {
		return err
	}
	if err := f.findAttributeTypes(ctx); err != nil {
		return err
	}
	var read record
	id := []byte(r.IDs)
	err := f.table.Each(ctx, func(row *table.Row) error {
		read = record{Event: event.Event{Type: f.Type}}
		if err := f.read(row, &read); err != nil {
			return err
		}
		r.Rows++
		if r.byFate[read.fate]++; read.fate == noExperiment && len(r.Unknown) < maxUnknown {
			r.Unknown[read.Name] = true
		}
		if read.fate != kept {
			return nil
		}
		if read.ID == "" {
			id = strconv.AppendInt(id[:len(r.IDs)], int64(r.Rows), 36)
			read.ID = string(id)
		}
		if read.Received == 0 {
			// Nothing tells that it was late. Of two labels with one time, the one further down is the later.
			read.Received = min(read.Time, r.Now.UnixNano()) + int64(r.Rows)
		}
		return each(&read.Event)
	})
	if unused := f.unusedHeaders(); len(unused) > 0 {
		f.warn("Columns not used: %s.", quote(unused))
	}
	for _, note := range slices.Concat(f.table.Notes(), f.warnings) {
		if len(r.Notes) < maxNotes && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
	return err
}

const maxNotes = 20

// LeftOut counts, by a phrase that says why, the rows that gave no event.
func (r *Reading) LeftOut() map[string]int {
	return map[string]int{
		"for an empty unit": r.byFate[noUnit], "for an empty value or score": r.byFate[noValue], "as not enrolled": r.byFate[notEnrolled],
		fmt.Sprintf("for an experiment that does not exist (%s)", quote(slices.Sorted(maps.Keys(r.Unknown)))): r.byFate[noExperiment],
	}
}
