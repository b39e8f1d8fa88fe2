package compare

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// truth is the table of --truth, by the ids that it shares with the predictions.
type truth struct {
	table *table.Table
	// keys names the columns of those ids. A ranking is joined a whole list at a time.
	keys []string
	// entries goes by the codes of ids.
	ids     dictionary.Dictionary
	entries []*truthEntry
	none    *truthEntry
	// unmatched has the ids of the predictions that found nothing.
	unmatched map[string]bool
	// gains has those of all lists, while the table is being read.
	gains map[listedItem]float64
	// Of the ranked items in those lists, found counts the ones that it has.
	ranked, found int
}

type listedItem struct {
	list *truthEntry
	item int32
}

type truthEntry struct {
	row     *table.Row
	matched bool
	// arms has those that have taken its metrics.
	arms []int32
	// gains has those of a list's items, in the end by item.
	gains []plan.Gain
}

func (f *file) readTruth(ctx context.Context, in *inputs, o *Options) error {
	t := &truth{
		table: in.truth, none: &truthEntry{row: in.truth.EmptyRow()},
		unmatched: map[string]bool{}, gains: map[listedItem]float64{},
	}
	if o.Request == "" || in.truth.Has(o.Unit) && in.tables[0].Has(o.Unit) {
		t.keys = append(t.keys, o.Unit)
	}
	if t.keys = append(t.keys, o.Request); !o.ranks() {
		t.keys = append(t.keys, o.Item)
	}
	t.keys, f.truth = slices.DeleteFunc(t.keys, func(name string) bool { return name == "" }), t
	keys, err := t.keysIn(t.table)
	var item *table.Column
	if err == nil && o.ranks() {
		item, err = columnFor(t.table, "item", o.Item)
	}
	if err != nil {
		return err
	}
	defer t.sortGains()
	return t.table.Each(ctx, func(row *table.Row) error {
		key, err := t.keyOf(row, keys)
		if err != nil {
			return err
		}
		code, repeated := t.ids.Code(key)
		if !repeated {
			t.entries = append(t.entries, &truthEntry{row: row.Keep()})
		}
		entry := t.entries[code]
		if item != nil {
			return f.model.addGain(row, item, entry)
		}
		if c := t.metricAmong(f.metrics); c != nil && repeated {
			return row.Errorf(c, "line %d has the same %q; add up each one's values first, or give --request to tell them apart", entry.row.Line(), t.keys)
		}
		for _, c := range f.labels {
			if repeated && row.Text(c) != entry.row.Text(c) {
				return row.Errorf(c, "is %q here and %q on line %d, for the same %q; keep one of them, or give --request and --item that tell them apart", row.Text(c), entry.row.Text(c), entry.row.Line(), t.keys)
			}
		}
		return nil
	})
}

func (m *model) addGain(row *table.Row, item *table.Column, into *truthEntry) error {
	code, err := idCode(&m.itemIDs, row, item)
	if err != nil {
		return err
	}
	gain, err := m.readLabel(row)
	gains, key := m.truth.gains, listedItem{into, code}
	switch earlier, repeated := gains[key]; {
	case err != nil || math.IsNaN(gain) || repeated && earlier == gain:
		return err
	case repeated:
		return row.Errorf(m.labels[0], "is %g here and %g in an earlier row for the same item; keep one of them", gain, earlier)
	}
	gains[key], into.gains = gain, append(into.gains, plan.Gain{Item: uint64(code), Value: gain})
	return nil
}

func byItem(a, b plan.Gain) int { return cmp.Compare(a.Item, b.Item) }

func (t *truth) sortGains() {
	t.gains = nil
	for _, list := range t.entries {
		slices.SortFunc(list.gains, byItem)
	}
}

// gainOf is NaN for an item that is not in the truth.
func (t *truth) gainOf(list *truthEntry, item int32) float64 {
	at, found := slices.BinarySearchFunc(list.gains, plan.Gain{Item: uint64(item)}, byItem)
	if list != t.none {
		t.ranked++
	}
	if !found {
		return math.NaN()
	}
	t.found++
	return list.gains[at].Value
}

// metricAmong returns one that lies in the truth, or nil.
func (t *truth) metricAmong(metrics []*table.Column) *table.Column {
	if i := slices.IndexFunc(metrics, func(c *table.Column) bool { return c.In(t.table) }); i >= 0 {
		return metrics[i]
	}
	return nil
}

// useOnce refuses a row that would add a metric of the truth to its arm for a second time.
func (t *truth) useOnce(row *table.Row, entry *truthEntry, arm int32, metrics []*table.Column) error {
	c := t.metricAmong(metrics)
	if c == nil || entry == t.none {
		return nil
	}
	if slices.Contains(entry.arms, arm) {
		return row.Errorf(nil, "an earlier row has the same %q, so the %s of the truth would count twice; keep one row for each", t.keys, c.Name())
	}
	entry.arms = append(entry.arms, arm)
	return nil
}

func (t *truth) keysIn(holder *table.Table) (columns []*table.Column, err error) {
	for _, name := range t.keys {
		column, err := holder.Column(name)
		if err != nil {
			return nil, fmt.Errorf("%w; --truth is joined on it, so both tables need it under that name", err)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

const keySeparator = "\t"

func (t *truth) keyOf(row *table.Row, columns []*table.Column) (key string, err error) {
	if row.BeginsBatch() && len(columns) == 1 {
		t.fetchEntries(row.Coming(columns[0]))
	}
	for i, c := range columns {
		id, err := requiredID(row, c)
		if err != nil {
			return "", err
		}
		if i > 0 {
			key += keySeparator
		}
		key += id
	}
	return key, nil
}

// join gives a row of predictions its row of the truth.
func (t *truth) join(row *table.Row, keys []*table.Column) (*truthEntry, error) {
	key, err := t.keyOf(row, keys)
	entry := t.none
	if code, found := t.ids.Find(key); found {
		entry = t.entries[code]
	} else {
		t.unmatched[key] = true
	}
	entry.matched, row.Joined = true, entry.row
	return entry, err
}

// unmatchedIDs takes whether some predictions are meant to have no label.
func (t *truth) unmatchedIDs(sparse bool) (*analysis.Gaps, error) {
	unused := 0
	for _, entry := range t.entries {
		if !entry.matched {
			unused++
		}
	}
	if unused == len(t.entries) && len(t.unmatched) > 0 {
		return nil, fmt.Errorf("no row of %s matches a prediction on %q: it has such ids as %q, and the "+
			"predictions such as %q",
			t.table.Name(), t.keys, t.lastID(), slices.Min(slices.Collect(maps.Keys(t.unmatched))))
	}
	counts := fmt.Sprintf("Ids with a prediction and no row in the truth: %s. Ids in the truth with no prediction, which are left out: %s.", report.Count(len(t.unmatched)), report.Count(unused))
	if t.ranked > 0 && t.found == 0 {
		return nil, fmt.Errorf("none of the ranked items is in %s; see that both spell them alike", t.table.Name())
	} else if t.ranked > 0 {
		counts += fmt.Sprintf(" It has %s of the ranked items, and the rest count as not relevant.", report.Percent(float64(t.found)/float64(t.ranked)))
	}
	if !sparse {
		unused += len(t.unmatched)
	}
	return &analysis.Gaps{Count: unused, Sentences: []string{counts}}, nil
}

func (t *truth) lastID() string {
	if len(t.ids.Texts) == 0 {
		return ""
	}
	return t.ids.Texts[len(t.ids.Texts)-1]
}
