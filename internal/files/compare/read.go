package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// maxRows is what the columns can number.
const maxRows = 2_000_000_000

// file holds a table's rows in compact columns, because a unit's rows may lie anywhere in it.
type file struct {
	columns
	// model and truth may be nil.
	model *model
	truth *truth

	variants                     names
	unitIDs, requestIDs, itemIDs dictionary.Dictionary
	segments                     []*segment
	where                        *where

	// By unit. unitWeights is nil without such a column.
	arms                    []int32
	crossed                 []bool
	covariates, unitWeights []float64

	// By row. values has one entry for each metric column, NaN where a cell is missing.
	units  []int32
	values []float64
	dates  dates
	// These are by row too, or nil where there is no such column.
	rowArms                            []uint8
	amounts, probabilities, judgements []float64
	// requests and items are by row, if there is a model or a request.
	requests, items []int32
	// origins is by row too, if errors are to be listed.
	origins []origin
	// contents has each row's hash, where identical ones are looked for.
	contents []uint64
	// dropped is nil, or marks the rows that count for nothing. These two count such repeats.
	dropped                     []bool
	identicalRows, repeatedRows int

	unplaced             int
	nesting, unitNesting nesting
	// against is the first value of an export's column of that name.
	against string
}

func readAll(ctx context.Context, in *inputs, o *Options, specs []metricSpec) (f *file, err error) {
	f = new(file)
	if f.where, err = newWhere(o.Where); err != nil {
		return nil, err
	}
	for _, name := range o.Segments {
		f.segments = append(f.segments, &segment{name: name, keys: map[string]int32{}})
	}
	if looksForIdenticalRows(in, o) {
		f.contents = []uint64{}
	}
	if o.hasModel() {
		if f.model, err = newModel(f, o); err != nil {
			return nil, err
		}
	}
	for i, t := range in.tables {
		var keys []*table.Column
		if f.contents != nil {
			t.NeedContents()
		}
		f.columns, err = in.columns(t, o, specs, f.where)
		if err == nil && in.truth != nil && f.truth == nil {
			err = f.readTruth(ctx, in, o)
		}
		if err == nil && f.truth != nil {
			keys, err = f.truth.keysIn(t)
		}
		name, before := "", len(f.units)
		if len(in.tables) > 1 && o.Variant == "" && !o.sideBySide() {
			name = in.names[i]
		}
		if err == nil {
			err = t.Each(ctx, func(row *table.Row) error {
				err := f.add(row, name, keys, o)
				if o.Errors != nil && len(f.origins) < len(f.units) {
					f.origins = append(f.origins, origin{t, row.Line()})
				}
				return err
			})
		}
		if err == nil && len(f.units) == before && (name != "" || before == 0 && i == len(in.tables)-1) {
			err = fmt.Errorf("%s has no rows to compare", t.Name())
			if f.where.failed > 0 {
				err = fmt.Errorf("no row of %s passes --where; text is compared as it is spelled, in quotes", t.Name())
			}
		}
		if err != nil {
			return nil, err
		}
	}
	f.markCrossed()
	err = f.markIdentical(o)
	f.dropRepeatedRequests()
	return f, err
}

// add takes the variant of the row's whole table, or "", and the columns that join it to the truth.
func (f *file) add(row *table.Row, variant string, keys []*table.Column, o *Options) (err error) {
	f.expectIDs(row)
	var entry *truthEntry
	if f.truth != nil {
		if entry, err = f.truth.join(row, keys); err != nil {
			return err
		}
	}
	if admitted, err := f.admit(row); !admitted {
		return err
	}
	if f.variant != nil && row.Category(f.variant) == "" || f.unit != nil && row.Missing(f.unit) {
		f.unplaced++
		return nil
	}
	if len(f.units) == maxRows {
		return row.Errorf(nil, "a file may have %s rows; for more, use analyzer import and report", report.Count(maxRows))
	}
	var arm int32
	if f.variant != nil {
		variant = row.Text(f.variant)
	}
	if variant != "" {
		if arm, err = f.arm(row, variant); err != nil {
			return err
		}
		f.rowArms = push(f.rowArms, uint8(arm))
	}
	if f.likelyCluster != nil {
		f.nesting.add(row, f.likelyCluster, arm)
	}
	if f.likelyUnit != nil {
		f.unitNesting.add(row, f.likelyUnit, arm)
	}
	unit, err := f.unitOf(row, arm)
	if err != nil {
		return err
	}
	f.units = push(f.units, unit)
	if err := f.addIdentity(row, arm); err != nil {
		return err
	}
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
		f.values = push(f.values, value)
	}
	if f.model != nil {
		err = f.model.add(row, entry)
	}
	if err == nil && entry != nil {
		err = f.truth.useOnce(row, entry, arm, f.metrics)
	}
	return cmp.Or(err, f.addWeighing(row, o))
}

func (f *file) expectIDs(row *table.Row) {
	if !row.BeginsBatch() {
		return
	}
	for ids, column := range map[*dictionary.Dictionary]*table.Column{
		&f.unitIDs: f.unit, &f.requestIDs: f.request, &f.itemIDs: f.item,
	} {
		if column != nil {
			ids.Expect(row.Coming(column))
		}
	}
}

// markCrossed finds the units that have rows in an arm other than their first.
func (f *file) markCrossed() {
	f.crossed = make([]bool, len(f.arms))
	for row, arm := range f.rowArms {
		if unit := f.units[row]; f.arms[unit] != int32(arm) {
			f.crossed[unit] = true
		}
	}
}

// admit reports whether a row is to be compared.
func (f *file) admit(row *table.Row) (passes bool, err error) {
	passes, err = f.where.passes(row, f.whereColumns)
	if passes && f.exportAgainst != nil {
		err = f.requireOneControl(row)
	}
	if passes && f.exportWeight != nil && err == nil {
		err = f.requireUnweighted(row)
	}
	return passes && err == nil, err
}

// addIdentity reads what tells a row from its unit's others.
func (f *file) addIdentity(row *table.Row, arm int32) error {
	if f.contents != nil {
		f.contents = push(f.contents, row.Contents()+uint64(arm))
	}
	if f.model == nil && f.request == nil {
		return nil
	}
	request, requestErr := f.subjectCode(&f.requestIDs, row, f.request)
	item, itemErr := f.subjectCode(&f.itemIDs, row, f.item)
	f.requests = push(f.requests, request)
	f.items = push(f.items, item)
	return cmp.Or(requestErr, itemErr)
}

// noID is the request or item of a row that has none, as that of a unit which ordered nothing.
const noID = -1

func (f *file) subjectCode(ids *dictionary.Dictionary, row *table.Row, column *table.Column) (int32, error) {
	if f.model == nil && column != nil && row.Missing(column) {
		return noID, nil
	}
	return idCode(ids, row, column)
}

// addWeighing reads the row's amount, probability and judgement.
func (f *file) addWeighing(row *table.Row, o *Options) (err error) {
	if f.amount == nil && f.probability == nil && f.judge == nil {
		return nil
	}
	read := func(c *table.Column, into *[]float64, fault func(x float64) string) {
		if c == nil || err != nil {
			return
		}
		var x float64
		if x, err = number(row, c); err == nil && fault(x) != "" {
			err = row.Errorf(c, "%s", fault(x))
		}
		*into = append(*into, x)
	}
	read(f.amount, &f.amounts, func(x float64) (fault string) {
		if x < 0 {
			fault = fmt.Sprintf("%g is negative, and an amount is a weight", x)
		}
		return fault
	})
	read(f.probability, &f.probabilities, func(x float64) (fault string) {
		if err := event.CheckProbability(x); err != nil && !math.IsNaN(x) {
			fault = "the chance of a label " + event.AsError(err).Message + "; nothing can be said of rows that had none"
		}
		return fault
	})
	read(f.judge, &f.judgements, func(x float64) (fault string) {
		if math.IsNaN(x) {
			fault = "has no value, and the judge must give every row one"
		} else if allowed := o.task().Judgements(); f.model != nil && !allowed.Has(x) {
			fault = fmt.Sprintf("%g is not %s, as the judge's chance of a positive label must be", x, allowed.Words)
		}
		return fault
	})
	return err
}

// at is NaN without the column.
func at(byRow []float64, row int32) float64 {
	if byRow == nil {
		return math.NaN()
	}
	return byRow[row]
}

func (f *file) probabilityAt(row int32) plan.Probability {
	if p := at(f.probabilities, row); p > 0 {
		return plan.Probability(p)
	}
	return 0
}

func (f *file) hasSampledLabel() bool {
	for row, p := range f.probabilities {
		if p > 0 && (f.model != nil && f.model.isLabelled(int32(row)) || f.model == nil && !math.IsNaN(f.values[row*len(f.metrics)])) {
			return true
		}
	}
	return false
}

func (f *file) arm(row *table.Row, variant string) (int32, error) {
	arm, err := f.variants.code(row, f.variant, variant)
	if arm >= maxVariants {
		return 0, row.Errorf(f.variant, "there are more than %d variants; is this the right column for --variant?", maxVariants)
	}
	return arm, err
}

// unitOf finds or adds the row's unit. A unit keeps the variant of its first row.
func (f *file) unitOf(row *table.Row, arm int32) (int32, error) {
	unit, seen := int32(len(f.arms)), false
	if f.unit != nil {
		id, err := row.ID(f.unit)
		if err != nil {
			return 0, err
		}
		unit, seen = f.unitIDs.Code(id)
	}
	if !seen {
		f.arms = push(f.arms, arm)
		for range f.covariateColumns {
			f.covariates = append(f.covariates, math.NaN())
		}
	}
	for i, column := range f.segmentColumns {
		f.segments[i].add(row, column, unit)
	}
	if f.unitWeight != nil {
		if err := f.addUnitWeight(row, unit); err != nil {
			return 0, err
		}
	}
	return unit, f.addCovariates(row, f.covariatesOf(int(unit)))
}

// covariatesOf has NaN for each that the unit lacks.
func (f *file) covariatesOf(unit int) []float64 {
	return f.covariates[unit*len(f.covariateColumns):][:len(f.covariateColumns)]
}

func (f *file) addCovariates(row *table.Row, known []float64) error {
	for i, column := range f.covariateColumns {
		covariate, err := number(row, column)
		switch {
		case err != nil:
			return err
		case math.IsNaN(known[i]):
			known[i] = covariate
		case !math.IsNaN(covariate) && covariate != known[i]:
			return row.Errorf(column, "is %g here and %g in an earlier row of the same unit; a covariate must be "+
				"constant within a unit", covariate, known[i])
		}
	}
	return nil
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
	for row, unit := range f.units {
		if !f.isDropped(row) {
			starts[unit+2]++
		}
	}
	for unit := range f.arms {
		starts[unit+2] += starts[unit+1]
	}
	for row, unit := range f.units {
		if !f.isDropped(row) {
			rows[starts[unit+1]] = int32(row)
			starts[unit+1]++
		}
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
