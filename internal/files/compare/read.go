package compare

import (
	"math"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// columns are the file's columns by role; nil where a role is not used.
type columns struct {
	variant, unit, covariate, date, label, request, item *table.Column
	scores, segments, metrics                            []*table.Column
}

func (o *Options) columns(t *table.Table, specs []metricSpec) (c columns, err error) {
	find := func(name string) (column *table.Column) {
		if name != "" && err == nil {
			column, err = t.Column(name)
		}
		return column
	}
	c.variant, c.unit, c.covariate, c.date = find(o.Variant), find(o.Unit), find(o.Covariate), find(o.Date)
	c.label, c.request, c.item = find(o.Label), find(o.Request), find(o.Item)
	if c.unit == nil && o.ranks() {
		c.unit = c.request // the rows of one list cannot be units apart
	}
	for _, name := range o.Scores {
		c.scores = append(c.scores, find(name))
	}
	for _, name := range o.Segments {
		c.segments = append(c.segments, find(name))
	}
	for _, spec := range specs {
		c.metrics = append(c.metrics, find(spec.column))
	}
	return c, err
}

// maxRows is what the columns can number.
const maxRows = 2_000_000_000

// file holds a table's rows in compact columns, because a unit's rows may lie anywhere in it.
type file struct {
	columns
	model *model

	variants               names
	unitIDs, segmentValues dictionary.Dictionary
	// By unit. segments has one entry for each segment column.
	arms       []int32
	crossed    []bool
	covariates []float64
	segments   []int32
	// By row. values has one entry for each metric column, NaN where a cell is missing.
	units  []int32
	values []float64
	dates  dates

	unplaced, wrongModel int
}

func (f *file) add(row *table.Row) error {
	if f.variant != nil && row.Category(f.variant) == "" || f.unit != nil && row.Missing(f.unit) {
		f.unplaced++
		return nil
	}
	if len(f.units) == maxRows {
		return row.Errorf(nil, "a file may have %s rows; for more, use analyzer import and report", report.Count(maxRows))
	}
	var arm int32
	if f.variant != nil {
		var err error
		if arm, err = f.arm(row); err != nil {
			return err
		}
	}
	unit, err := f.unitOf(row, arm)
	if err != nil {
		return err
	}
	f.units = append(f.units, unit)
	if f.date != nil {
		if err := f.dates.add(row, f.date); err != nil {
			return err
		}
	}
	for _, column := range f.metrics {
		value, err := number(row, column)
		if err != nil {
			return err
		}
		f.values = append(f.values, value)
	}
	ownArm := f.arms[unit] == arm
	f.crossed[unit] = f.crossed[unit] || !ownArm
	if f.model == nil {
		return nil
	}
	if !ownArm {
		f.wrongModel++
	}
	return f.model.add(row, ownArm)
}

func (f *file) arm(row *table.Row) (int32, error) {
	arm, err := f.variants.code(row, f.variant, row.Text(f.variant))
	if arm >= maxVariants {
		return 0, row.Errorf(f.variant, "there are more than %d variants; is this the right column for --variant?", maxVariants)
	}
	return arm, err
}

// unitOf finds or adds the row's unit. A unit keeps the variant and segments of its first row.
func (f *file) unitOf(row *table.Row, arm int32) (int32, error) {
	unit, seen, covariate := int32(len(f.arms)), false, math.NaN()
	if f.unit != nil {
		id, err := row.ID(f.unit)
		if err != nil {
			return 0, err
		}
		unit, seen = f.unitIDs.Code(id)
	}
	if !seen {
		f.arms, f.crossed, f.covariates = append(f.arms, arm), append(f.crossed, false), append(f.covariates, covariate)
		for _, column := range f.columns.segments {
			code, _ := f.segmentValues.Code(event.SegmentValue(row.Text(column)))
			f.segments = append(f.segments, code)
		}
	}
	if f.covariate == nil {
		return unit, nil
	}
	covariate, err := number(row, f.covariate)
	if known := f.covariates[unit]; math.IsNaN(known) {
		f.covariates[unit] = covariate
	} else if !math.IsNaN(covariate) && covariate != known {
		return 0, row.Errorf(f.covariate, "is %g here and %g in an earlier row of the same unit; a covariate must be constant within a unit", covariate, known)
	}
	return unit, err
}

// number is NaN for a missing cell.
func number(row *table.Row, column *table.Column) (float64, error) {
	x, present, err := row.Number(column)
	if err == nil && math.Abs(x) > event.MaxMagnitude {
		err = row.Errorf(column, "%g is larger than the limit of %g", x, event.MaxMagnitude)
	}
	if !present {
		x = math.NaN()
	}
	return x, err
}

// rowsByUnit returns the rows grouped by unit. Unit u has rows[starts[u]:starts[u+1]].
func (f *file) rowsByUnit() (rows, starts []int32) {
	rows, starts = make([]int32, len(f.units)), make([]int32, len(f.arms)+2)
	for _, unit := range f.units {
		starts[unit+2]++
	}
	for unit := range f.arms {
		starts[unit+2] += starts[unit+1]
	}
	for row, unit := range f.units {
		rows[starts[unit+1]] = int32(row)
		starts[unit+1]++
	}
	return rows, starts
}

// unitHashes are the warehouse's, so that resampling treats a file and the same events alike. Rows with no unit have their numbers.
func (f *file) unitHashes() []uint64 {
	hashes := make([]uint64, len(f.arms))
	for unit := range hashes {
		if hashes[unit] = uint64(unit); f.unit != nil {
			hashes[unit] = uint64(bucketing.NewUnit(f.unitIDs.Texts[unit]))
		}
	}
	return hashes
}
