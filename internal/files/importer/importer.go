// Package importer stores the rows of files as events.
package importer

import (
	"context"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	batchEvents = 100_000
	// batchBytes ends a batch of long rankings early.
	batchBytes = 64 << 20
	// A small upload goes in small batches, or one batch would cost the service more memory than all else.
	smallUploadEvents, smallUploadBatch = 500_000, 20_000
)

// Destination is the installation that takes the events.
type Destination struct {
	View   *catalog.View
	Writer *ledger.Writer
	// Settle waits for nodes to ship what they had received by then, and returns those that have not.
	Settle func(context.Context, time.Time) ([]ingest.Behind, error)
}

// StorageError is one that is no fault of a file or a flag.
type StorageError struct{ error }

func (e StorageError) Unwrap() error { return e.error }

func ofStorage(err error) error {
	if err == nil {
		return nil
	}
	return StorageError{err}
}

// Input is a file to import.
type Input struct {
	// Path is "-" for standard input.
	Path string
	// Name is what messages call it.
	Name string
}

// Import is ImportAll for files that messages call by their paths.
func Import(ctx context.Context, to Destination, request Request, paths ...string) (*Summary, error) {
	var inputs []Input
	for _, path := range paths {
		inputs = append(inputs, Input{Path: path, Name: table.NameOf(path)})
	}
	return ImportAll(ctx, to, request, inputs)
}

// ImportAll checks every row, and then stores those that are not stored yet, as one batch.
// A bad row means that nothing is written.
// Files go in one after the other, so a row that an earlier one had is already stored.
func ImportAll(ctx context.Context, to Destination, request Request, inputs []Input) (*Summary, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	for i := 0; i < len(inputs) && len(inputs) > 1; i++ { // one alone is checked as it is imported
		err := withFile(ctx, to, request, inputs[i], func(f *file) error {
			if f.Replace && !f.has("id") {
				return fmt.Errorf("%s has no id column, so under --replace its rows could take the place of another file's", f.table.Name())
			}
			return f.each(ctx, func(*record) error { return nil })
		})
		if err != nil {
			return nil, fmt.Errorf("%w; nothing was imported", err)
		}
	}
	to.Writer.Import = ledger.NewImportID()
	total := &Summary{Type: request.Type.String(), Notes: []string{}, Warnings: []string{}}
	for _, input := range inputs {
		err := withFile(ctx, to, request, input, func(f *file) error {
			summary, err := f.importInto(ctx, to.Writer)
			if err == nil {
				total.add(summary, input.Name, len(inputs) > 1)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if total.Imported+total.Replaced > 0 {
		total.Batch = to.Writer.Import
	}
	return total, nil
}

func withFile(ctx context.Context, to Destination, request Request, input Input, use func(*file) error) error {
	f := newFile(request, to.View, to.Writer.Now())
	open := func(o table.Options) (*table.Table, error) { return table.OpenAs(input.Name, input.Path, o) }
	if err := f.open(open); err != nil {
		return err
	}
	defer f.table.Close()
	if err := f.findAttributeTypes(ctx); err != nil {
		return err
	}
	if f.needsUnits() {
		if err := f.findUnits(ctx, to); err != nil {
			return err
		}
	} else if f.Replace { // what waits in a spool could not be replaced
		if err := f.awaitNodes(ctx, to); err != nil {
			return err
		}
	}
	return use(f)
}

func (f *file) importInto(ctx context.Context, w *ledger.Writer) (*Summary, error) {
	events, err := newStaged()
	if err != nil {
		return nil, err
	}
	defer events.file.Close()
	rows, summary, err := f.check(ctx, w.Warehouse, events)
	if err != nil || summary.Imported+summary.Replaced == 0 {
		return summary, err
	}
	// The new rows go in first, so that a failure leaves both, and the same command then finishes.
	began := w.Now().UnixNano()
	isNew := func(e *event.Event) bool {
		if summary.Imported == len(rows) {
			return true
		}
		state := rows[warehouse.IdentityOf(e)].state
		return state == unstored || state == differing && f.Replace
	}
	err = f.write(ctx, w, events, isNew, began)
	if err == nil && summary.Replaced > 0 {
		cause := ledger.Cause{Kind: ledger.Replaced, Import: w.Import}
		_, err = w.Correct(ctx, cause, false, warehouse.OfIdentities(f.Type, rows.differing(), began)...)
	} else if err == nil {
		err = w.NoteRefill(ctx, warehouse.Removal{Rows: uint64(summary.Imported), Names: f.names, First: summary.First, Last: summary.Last})
	}
	if err != nil {
		return nil, StorageError{fmt.Errorf("%w; some rows may be stored, in the batch %s, and importing the file again adds only the rest", err, w.Import)}
	}
	return summary, nil
}

// write stores rows that share an id too: readers count them once.
func (f *file) write(
	ctx context.Context, w *ledger.Writer, events *staged, isNew func(*event.Event) bool, received int64,
) error {
	mostEvents := batchEvents
	if f.Table.Uploaded && events.events <= smallUploadEvents {
		mostEvents = smallUploadBatch
	}
	batch, size := make([]event.Event, 0, min(events.events, mostEvents)), 0
	err := events.each(func(e *event.Event, bytes int) error {
		// Of two labels with one time, the one further down the file is then the later.
		if e.Received, received = received, received+1; !isNew(e) {
			return nil
		}
		if batch, size = append(batch, *e), size+bytes; e.Type == event.Alias {
			batch = append(batch, e.Mirrored())
		}
		if len(batch) < mostEvents && size < batchBytes {
			return nil
		}
		full := batch
		batch, size = batch[:0], 0
		return w.Write(ctx, full)
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return w.Write(ctx, batch)
}
