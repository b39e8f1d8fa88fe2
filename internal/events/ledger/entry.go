package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Entry is what the ledger has of one Run or Change.
type Entry struct {
	warehouse.Load
	// Writer names who made it, for people.
	Writer string `json:"writer"`
	// Import is the batch in an import's summary, or empty.
	Import string `json:"import,omitempty"`
	// Sync is nil except in the load of a source.
	Sync *Sync `json:"sync,omitempty"`
	// CopyOf is 0, or the id that a source's load had in the installation which it was moved from.
	CopyOf warehouse.LoadID `json:"copy_of,omitempty"`
	// From and Until are when it was written, by the writer's clock. Latest is the latest time of an event.
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Latest time.Time `json:"latest,omitzero"`
	// Rows counts those of its first so many Batches, all of which were inserted whole.
	Batches uint32           `json:"batches"`
	Rows    warehouse.Counts `json:"rows"`
	// Withdrew counts the rows that it took from any load.
	Withdrew []warehouse.Withdrawn `json:"withdrew,omitempty"`

	// takenBack counts the rows that changes have taken from this one. In Contents, Rows no longer has them.
	takenBack warehouse.Counts
}

// Sync is what a source's load says of itself.
type Sync struct {
	Source string `json:"source"`
	Type   string `json:"type"`
	// Began is when the source was read, and Full when all of it last was.
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	Full  time.Time `json:"full"`
	// Sums follows the entry's Rows, with a sum over their contents. It tells a sync that changed nothing, and is
	// nil in the loads of earlier releases.
	Sums warehouse.Counts `json:"sums,omitzero"`
	// Unknown names the experiments whose rows were left out, because they did not exist.
	Unknown []string `json:"unknown,omitempty"`
	// Warnings say why its events may be counted wrongly.
	Warnings []string `json:"warnings,omitempty"`
	Layout   Layout   `json:"layout"`
}

// Layout is how a source was read.
type Layout struct {
	// Declared and Experiments are digests of the source's declaration, and of what experiments asked of its rows.
	Declared    string    `json:"declared"`
	Experiments string    `json:"experiments,omitempty"`
	Columns     []Columns `json:"columns,omitempty"`
}

// Digest is equal for two loads that read their rows alike.
func (l Layout) Digest() string { return l.Declared + l.Experiments }

// AllHave reports whether every table had a column for a field.
func (l Layout) AllHave(field string) bool {
	return !slices.ContainsFunc(l.Columns, func(c Columns) bool { return !slices.Contains(c.Fields, field) })
}

// Columns has the fields that a table had a column for, and the headers of its other columns.
type Columns struct {
	Fields []string `json:"fields"`
	Unused []string `json:"unused,omitempty"`
}

// SyncID tells a source's load from those of other syncs, wherever it has been moved.
func (e *Entry) SyncID() warehouse.LoadID { return cmp.Or(e.CopyOf, e.ID) }

// Events counts them. An alias has two rows.
func (e *Entry) Events() int {
	links := warehouse.AllRows
	links.Streams = []warehouse.Stream{warehouse.Links}
	return e.Rows.Within(warehouse.AllRows) - e.Rows.Within(links)/2
}

// count adds an event's row.
func (e *Entry) count(added *event.Event) {
	e.Rows.Add(warehouse.StreamOf(added.Type, added.Name), scan.Day(added.Time), 1)
	if e.Latest.IsZero() || added.Time > e.Latest.UnixNano() {
		e.Latest = time.Unix(0, added.Time).UTC()
	}
}

// An entry's name is a shelf, a slash and its id. The shelf is the date on which it was written, so a reader can pass
// over those from before its own time. These two sort after every date.
const agelessShelf, sourcesShelf = "ageless", "source"

// shelf returns the one that an entry belongs on, as it stands.
func (e *Entry) shelf() string {
	switch {
	case e.Origin == warehouse.FromSource:
		return sourcesShelf
	case e.isAgeless():
		return agelessShelf
	}
	return e.Until.UTC().Format(time.DateOnly)
}

// isAgeless reports whether the entry has any part in links or profiles.
func (e *Entry) isAgeless() bool {
	hasIdentities := func(c warehouse.Counts) bool { return c[warehouse.Links] != nil || c[warehouse.Profiles] != nil }
	tookIdentities := func(w warehouse.Withdrawn) bool { return hasIdentities(w.Rows) }
	return hasIdentities(e.Rows) || slices.ContainsFunc(e.Withdrew, tookIdentities)
}

// firstShelf returns the earliest that can have an entry with events from a day on. No event is over a day ahead.
func firstShelf(day int) string {
	return time.Unix(0, 0).UTC().AddDate(0, 0, day-2).Format(time.DateOnly)
}

func entryName(shelf string, id warehouse.LoadID) string { return shelf + "/" + id.String() }

func (e *Entry) name() string { return entryName(e.shelf(), e.ID) }

// Enter stores an entry. It counts at once, unless it is that of a Change which is yet to be published.
func (l *Ledger) Enter(ctx context.Context, e *Entry) error {
	if err := store.PutJSON(ctx, l.Store, entriesFolder, e.name(), e); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return nil
}

// namesOf lists the documents of an entry: one, or none.
func namesOf(ctx context.Context, s store.Store, id warehouse.LoadID) ([]string, error) {
	names, err := s.Names(ctx, entriesFolder)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, "/"+id.String()) }), err
}
