package analysis

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/metrics"
)

// arm holds one variant's units in columns.
type arm struct {
	tallies []tally
	// sample is nil without a model.
	sample  sample
	columns []column
	// ids and entryWeeks have an entry for each unit, and rowWeeks for each row of sample. A part of an arm has none.
	ids                  []uint64
	entryWeeks, rowWeeks []uint16
}

// tally counts one unit's served predictions. counted leaves out the pending ones,
// and relevant counts the rankings that had something to find.
type tally struct {
	served, counted, labelled, positive, relevant int32
	// firstState and firstPositive are of its first prediction.
	firstState    State
	firstPositive bool
}

// column is one business metric. y and x have an entry for each unit, and y is
// NaN where the unit does not count. For a quantile, y counts the unit's rows.
// Only a view over served time has daysServed.
type column struct{ y, x, daysServed, rows []float64 }

func newArm(plan *Plan, businessMetrics int) *arm {
	a := &arm{columns: make([]column, businessMetrics)}
	if plan.Task != "" {
		a.sample = newSample[plan.Task]()
	}
	return a
}

// count adds one prediction to the tally of the arm's last unit.
func (a *arm) count(o *Output, r *Request) {
	t := &a.tallies[len(a.tallies)-1]
	if t.served++; t.served == 1 {
		t.firstState, t.firstPositive = r.State, o.Positive
	}
	if r.State == Pending {
		return
	}
	t.counted++
	if o.Positive {
		t.positive++
	}
	if r.State == Labelled {
		t.labelled++
		if r.Truth.Unranked > 0 || slices.ContainsFunc(r.Truth.Gains, func(g Gain) bool { return g.Value > 0 }) {
			t.relevant++
		}
		a.sample.add(o, &r.Truth)
		a.rowWeeks = push(a.rowWeeks, weekOf(r.Day))
	}
}

func (c *column) add(m *Metric, v *Value) {
	y := v.Y
	switch {
	case m.Kind == experiments.Quantile && v.Counts:
		y, c.rows = float64(len(v.Rows)), append(c.rows, v.Rows...)
	case m.Kind == experiments.Quantile:
		y = 0
	case !v.Counts:
		y = math.NaN()
	}
	c.y = push(c.y, y)
	if m.CUPED || m.Kind == experiments.Ratio {
		c.x = push(c.x, v.X)
	}
	if m.Span != AllTime {
		c.daysServed = push(c.daysServed, v.DaysServed)
	}
}

// subset returns the arm reduced to some of its units, given in rising order.
func (a *arm) subset(units []int32) *arm {
	sub := &arm{tallies: pick(a.tallies, units)}
	if a.sample != nil {
		sub.sample = a.sample.pick(rowsOf(units, a.labelled))
	}
	for _, c := range a.columns {
		picked := column{y: pick(c.y, units)}
		if c.x != nil {
			picked.x = pick(c.x, units)
		}
		if c.rows != nil {
			picked.rows = pick(c.rows, rowsOf(units, c.rowCount))
		}
		sub.columns = append(sub.columns, picked)
	}
	return sub
}

func (a *arm) labelled(unit int) int   { return int(a.tallies[unit].labelled) }
func (c column) rowCount(unit int) int { return int(c.y[unit]) }

// rowsOf lists the rows of the given units, where each unit's rows follow the previous unit's.
func rowsOf(units []int32, rowCount func(unit int) int) (rows []int32) {
	first, next := 0, 0
	for _, unit := range units {
		for ; next < int(unit); next++ {
			first += rowCount(next)
		}
		for i := range rowCount(int(unit)) {
			rows = append(rows, int32(first+i))
		}
	}
	return rows
}

// rowUnits gives each row its unit, numbering only the units that have rows.
func rowUnits(units int, rowCount func(unit int) int) metrics.Units {
	rows := 0
	for unit := range units {
		rows += rowCount(unit)
	}
	numbered, next := make(metrics.Units, 0, rows), int32(0)
	for unit := range units {
		n := rowCount(unit)
		for range n {
			numbered = append(numbered, next)
		}
		next += int32(min(n, 1))
	}
	return numbered
}

// shareOfCounted is a part of the counted predictions as a share of them all.
func shareOfCounted(tallies []tally, part func(tally) int32) metrics.Estimate {
	parts, wholes := make([]float64, 0, len(tallies)), make([]float64, 0, len(tallies))
	inside, outside := 0, 0
	for _, t := range tallies {
		if t.counted > 0 {
			parts, wholes = append(parts, float64(part(t))), append(wholes, float64(t.counted))
			inside, outside = inside+int(part(t)), outside+int(t.counted-part(t))
		}
	}
	e := metrics.Ratio(parts, wholes, nil)
	if e.Events = min(inside, outside); len(parts) == 0 {
		e.Note = "no prediction counts yet"
	}
	return e
}

// push is append that doubles for longer, which spares copies. Past a few million rows, spare room costs more than they do.
func push[T any](column []T, value T) []T {
	if len(column) == cap(column) && len(column) < 1<<22 {
		column = append(make([]T, 0, 2*len(column)+8), column...)
	}
	return append(column, value)
}

func pick[T any](column []T, rows []int32) []T {
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = column[row]
	}
	return picked
}
