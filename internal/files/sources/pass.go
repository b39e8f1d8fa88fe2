package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

// maxNames bounds a source's state, which counts its rows by name.
const maxNames = 2000

// pass is one reading of a source, for a sync or a dry run.
type pass struct {
	*Source
	importer.Reading
	// load is that of the sync. A dry run makes one up.
	load warehouse.LoadID
	// Rows from before from are those of the last load. It is zero in a full pass.
	from time.Time
	// Rows from before expired, and those of erased units, stay out.
	expired  time.Time
	isErased func(*event.Event) bool
	// keep takes each event that is to be stored.
	keep func(*event.Event) error

	secrets secrets
	// layouts has each set of columns that it has met, after those of the last load.
	layouts            []namedColumns
	tables, emptyFiles int
	// counts has the events that were kept, and sums a sum over their contents.
	counts, sums     warehouse.Counts
	record           []byte
	events           int
	first, last      int64
	tooOld, ofErased int
	sample           sample
}

// read names no secret in its error.
func (p *pass) read(ctx context.Context) error {
	timed, cancel := context.WithTimeout(ctx, p.timeout())
	defer cancel()
	read := p.readDatabase
	if p.Kind == filesKind {
		read = p.readFiles
	}
	deadline, _ := timed.Deadline()
	switch err := read(timed); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !time.Now().Before(deadline):
		return fmt.Errorf("it was not read within %s; raise timeout, or have it give fewer rows", experiments.Duration(p.timeout()))
	default:
		return errors.New(p.secrets.hide(err.Error()))
	}
}

func (p *pass) readTable(ctx context.Context, open importer.Opener) error {
	p.tables++
	p.IDs = p.load.IDs() + strconv.Itoa(p.tables) + "-"
	return p.Read(ctx, open, p.checkColumns, p.take)
}

func (p *pass) take(e *event.Event) error {
	switch at := time.Unix(0, e.Time); {
	case at.Before(p.from.Add(-2 * boundsMargin)):
		return fmt.Errorf("the query: row %d has the time %s, long before @from; compare @from with the column that gives the time", p.Rows, at.UTC().Format(time.RFC3339))
	case at.Before(p.from):
		return nil
	case at.Before(p.expired):
		p.tooOld++
		return nil
	case p.isErased(e):
		p.ofErased++
		return nil
	}
	if p.events++; p.first == 0 || e.Time < p.first {
		p.first = e.Time
	}
	p.last = max(p.last, e.Time)
	p.sample.add(e)
	p.count(e)
	if len(p.counts) > maxNames {
		return fmt.Errorf("its rows have over %d names, such as %.60q; see which column gives the %s",
			maxNames, e.Name, e.Type.NameField())
	}
	return p.keep(e)
}

// count leaves out of an event's contents what differs from one sync to the next.
func (p *pass) count(e *event.Event) {
	contents := *e
	contents.Received = 0
	if strings.HasPrefix(e.ID, p.IDs) {
		contents.ID = ""
	}
	p.record = contents.AppendRecord(p.record[:0])
	stream, day := warehouse.StreamOf(e.Type, e.Name), scan.Day(e.Time)
	rows := 1
	if e.Type == event.Alias { // which is stored under each of its ids
		rows = 2
	}
	p.counts.Add(stream, day, rows)
	p.sums.Add(stream, day, int(xxhash.Sum64(p.record)>>34)) // so that a billion of them add up
}

type namedColumns struct {
	ledger.Columns
	// table is empty for those of the last load.
	table string
}

// maxLayouts bounds the sets of columns that are remembered.
const maxLayouts = 50

// checkColumns refuses a table that has lost a field and gained a column, beside another or the last load. A field that may be left out would otherwise vanish in silence.
func (p *pass) checkColumns(table string, c importer.Columns) error {
	met := namedColumns{ledger.Columns(c), table}
	for _, other := range p.layouts {
		if other.table != "" && slices.Equal(other.Fields, c.Fields) && slices.Equal(other.Unused, c.Unused) {
			return nil
		}
	}
	for _, other := range p.layouts {
		if err := errors.Join(met.renamedFrom(other), other.renamedFrom(met)); err != nil {
			return err
		}
	}
	if len(p.layouts) < maxLayouts {
		p.layouts = append(p.layouts, met)
	}
	return nil
}

func (c namedColumns) renamedFrom(other namedColumns) error {
	lost := slices.IndexFunc(other.Fields, func(field string) bool { return !slices.Contains(c.Fields, field) })
	gained := slices.IndexFunc(c.Unused, func(header string) bool { return !slices.Contains(other.Unused, header) })
	if lost < 0 || c.table == "" {
		return nil
	}
	if gained < 0 {
		return c.withoutValue(other)
	}
	return fmt.Errorf("%s has no column %q, as %s did, but a new one, %q. "+
		"If it was renamed, give it one name everywhere, and say which with %s; to do without it, give %s",
		c.table, other.Fields[lost], cmp.Or(other.table, "the last sync"), c.Unused[gained],
		setting.AsFields.Column(other.Fields[lost], ""), setting.AsFields.NoColumn(other.Fields[lost]))
}

// withoutValue refuses the loss of the one field whose default would pass for data.
func (c namedColumns) withoutValue(other namedColumns) error {
	if slices.Contains(c.Fields, "value") || !slices.Contains(other.Fields, "value") {
		return nil
	}
	return fmt.Errorf("%s has no column \"value\", as %s did, so its rows would have the value 1. "+
		"Bring it back or, if that is meant, give %s",
		c.table, cmp.Or(other.table, "the last sync"), setting.AsFields.NoColumn("value"))
}
