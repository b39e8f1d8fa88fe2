package analysis

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// arm is one cohort's tables. The rows of each end with the same columns: their segments, their
// marks, and their day. So one Split divides any of them.
type arm []accumulate.Table

const (
	// unitsTable has a row for each unit, on the day of its entry.
	unitsTable = iota
	// labelledTable has the served predictions that have a label, and unlabelledTable the others, for drift.
	labelledTable
	unlabelledTable
	// judgedTable has, with a judge, all that could have a label: the task's columns, the judge's value and the label's weight.
	judgedTable
	// entriesTable has the period of every unit that entered, even one that is left out. It is empty while there is one period.
	entriesTable
	// blocksTable has a row like unitsTable's for each block of a switchback, in which every sum is 0 and every denominator 1. So an empty block counts too.
	blocksTable
	// lateTable is labelledTable as it would be if late labels counted, but only for the units that have some.
	lateTable
	// firstMetricTable and those after it are each business metric's rowsTable and ratedTable.
	firstMetricTable
)

// rowsTable has the single values of a metric that has such: of a Rated one, its labels.
func rowsTable(metric int) int { return firstMetricTable + 2*metric }

// ratedTable has the sums that judge.go makes of a Rated metric's requests.
func ratedTable(metric int) int { return rowsTable(metric) + 1 }

// The columns of unitsTable count a unit's served predictions. Those that are counted leave out the pending ones.
// A sampled label counts with its weight in labelledColumn, relevantColumn and labelSumColumn.
const (
	servedColumn accumulate.Column = iota
	countedColumn
	labelledColumn
	censoredColumn
	positiveColumn
	// relevantColumn counts the rankings that had something to find, and emptyColumn those with no item.
	relevantColumn
	emptyColumn
	firstCountedColumn
	firstPositiveColumn
	// These three are of its labels: their sum, how many are not 0, and how many of those equal the one before.
	labelSumColumn
	nonZeroLabelsColumn
	repeatedLabelsColumn
	fallbackColumn
	firstFallbackColumn
	firstServedColumn
	// linkedColumn is 1 for a unit with a second id.
	linkedColumn
	// These two are labelSumColumn and labelledColumn for its first prediction alone.
	firstLabelSumColumn
	firstLabelledColumn
	// labelFirstColumn counts the predictions whose label is dated before them.
	labelFirstColumn
	// labelledPositiveColumn is labelledColumn for the predictions that positiveColumn counts.
	labelledPositiveColumn
	// These have its plan.Signs. firstDelayColumn is NaN for a unit with no request.
	requestsServedColumn
	firstDelayColumn
	linkedFreelyColumn
	triggeredColumn
	veteranColumn
	actedBeforeColumn
	outcomesColumn
	repeatsColumn
	linkedOutcomesColumn
	firstMetricColumn
)

// Each business metric has three columns of unitsTable, which are NaN where the unit does not count.
// yColumn has the unit's value, or a ratio's numerator. xColumn has a ratio's denominator, or else its value before.
// For a metric that has rows, they count those: all, with their weights, and those that name a request.
// A fourth is NaN only while its window is open, and otherwise 1 if it lacks a funnel's first step.
const (
	yColumn accumulate.Column = iota
	xColumn
	daysServedColumn
	stoppedColumn
	columnsAMetric
	// rowsSumColumn adds up the rows of a metric that has such. That one is not adjusted for its days served.
	rowsSumColumn = daysServedColumn
)

func metricColumn(metric int, which accumulate.Column) accumulate.Column {
	return firstMetricColumn + accumulate.Column(metric)*columnsAMetric + which
}

// shared is one of the columns that every table ends with, counted back from the end.
type shared int

const (
	dayColumn shared = 1 + iota
	marksColumn
	firstSegmentColumn
)

func (s shared) in(t accumulate.Table) accumulate.Column {
	return accumulate.Column(t.Width() - int(s))
}

// marks say which views take a row, and how its answer went wrong.
type marks int

const (
	// ofFirstPrediction is of its unit.
	ofFirstPrediction marks = 1 << iota
	// sinceEdit is on the rows of a unit that entered after the last edit of a payload or threshold.
	sinceEdit
	// withLateLabels is on the rows of lateTable, and on those of labelledTable whose unit is not in lateTable.
	withLateLabels
	// These are on the rows of labelledTable, and say what its plan.Mistake does.
	firstKindOfError
	secondKindOfError
	mended
	broke
)

// sort is a groupOf for Split: 0 for a row that has the mark, and 1 for another.
func (m marks) sort(ofRow float64) int {
	if marks(ofRow)&m != 0 {
		return 0
	}
	return 1
}

// pick is a groupOf that leaves out the rows without the mark.
func (m marks) pick(ofRow float64) int { return -m.sort(ofRow) }

// arms has the control first, then the treatments, and then any further cohorts of the control.
type arms []arm

func newArms(count, metrics int) arms {
	a := make(arms, count)
	for i := range a {
		a[i] = make(arm, rowsTable(metrics))
	}
	return a
}

func (a arms) add(writers []*armWriter) {
	for i, w := range writers {
		for table, rows := range w.tables {
			a[i][table] = accumulate.Concat(a[i][table], rows.Table())
		}
	}
}

// tables returns one table of each arm.
func (a arms) tables(table int) []accumulate.Table {
	tables := make([]accumulate.Table, len(a))
	for i, arm := range a {
		tables[i] = arm[table]
	}
	return tables
}

// only leaves all other tables empty.
func (a arms) only(tables ...int) arms {
	kept := make(arms, len(a))
	for i, whole := range a {
		kept[i] = make(arm, len(whole))
		for _, table := range tables {
			kept[i][table] = whole[table]
		}
	}
	return kept
}

// split returns the arms of each group. It leaves out unlabelledTable, which only the whole needs.
func (a arms) split(into *accumulate.Store, groups int, by shared, groupOf func(value float64) int) []arms {
	return a.splitEach(groups, func(_ int, rows accumulate.Table) []accumulate.Table {
		return accumulate.Split(rows, into, groups, by.in(rows), groupOf)
	})
}

// splitEach is split, with a function that splits one table.
func (a arms) splitEach(groups int, splitTable func(table int, rows accumulate.Table) []accumulate.Table) []arms {
	split := make([]arms, groups)
	for _, whole := range a {
		for group := range split {
			split[group] = append(split[group], make(arm, len(whole)))
		}
		for table, rows := range whole {
			if table == unlabelledTable || rows.Rows() == 0 {
				continue
			}
			for group, part := range splitTable(table, rows) {
				split[group][len(split[group])-1][table] = part
			}
		}
	}
	return split
}

func (a arms) units() []int {
	units := make([]int, len(a))
	for i, t := range a.tables(unitsTable) {
		units[i] = t.Units()
	}
	return units
}

// entries counts the units that entered, by period and then by day.
func (a arm) entries() accumulate.Grid {
	if t := a[entriesTable]; t.Rows() > 0 {
		return accumulate.CountBoth(t, 0, dayColumn.in(t))
	}
	return accumulate.Grid{accumulate.Count(a[unitsTable], dayColumn.in(a[unitsTable]))}
}

// total adds up a column of an arm's units.
func (a arm) total(c accumulate.Column) int { return int(accumulate.Total(a[unitsTable], c)) }

func (a arms) total(c accumulate.Column) (total int) {
	for _, arm := range a {
		total += arm.total(c)
	}
	return total
}
