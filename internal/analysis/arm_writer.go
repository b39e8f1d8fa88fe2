package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// armWriter fills the tables of one arm, which arm.go lists. For each unit, call begin, then add for each of its
// predictions, and then end.
type armWriter struct {
	part    *Part
	metrics []plan.Metric
	tables  []*accumulate.Writer
	// inUse leaves out the tables of the metrics that have no rows.
	inUse []*accumulate.Writer
	// samples says how the model's labels were sampled, and then how each metric's outcomes were.
	samples []plan.Sample

	// unit is the row of unitsTable for the unit at hand, which add counts in and end writes.
	unit []float64
	// weight, lastLabel and marks are that unit's too.
	weight, lastLabel float64
	marks             marks
}

func (p *Part) newArmWriter(metrics []plan.Metric) *armWriter {
	w := &armWriter{
		part:    p,
		metrics: metrics,
		samples: make([]plan.Sample, 1+len(metrics)),
		unit:    make([]float64, int(metricColumn(len(metrics), yColumn))+plan.Covariates(metrics)),
	}
	for range rowsTable(len(metrics)) {
		w.tables = append(w.tables, p.store.NewWriter())
	}
	w.inUse = slices.Clone(w.tables[:firstMetricTable])
	for i, m := range metrics {
		if m.HasRows() {
			w.inUse = append(w.inUse, w.tables[rowsTable(i)], w.tables[ratedTable(i)])
		}
	}
	return w
}

func (w *armWriter) flush() {
	for _, table := range w.tables {
		table.Table() // which packs what is left
	}
}

// noteEntry writes a unit's row of entriesTable. It stands alone, outside begin and end.
func (w *armWriter) noteEntry(u *plan.Unit) {
	w.weight = 1
	w.tables[entriesTable].Unit(0, w.weight)
	w.unitRow(entriesTable, 1, 1, u.Day)[0] = float64(u.Period)
}

func (w *armWriter) begin(u *plan.Unit) {
	clear(w.unit)
	w.weight = cmp.Or(u.Weight, 1)
	w.lastLabel = 0
	w.marks = 0
	if u.Signs.SinceEdit {
		w.marks |= sinceEdit
	}
	if !w.part.readsLateLabels || !hasLateLabels(u) {
		w.marks |= withLateLabels
	}
	for _, table := range w.inUse {
		table.Unit(u.ID, w.weight)
		table.Cluster = w.part.cluster
	}
}

func hasLateLabels(u *plan.Unit) bool {
	for i := range u.Requests {
		if u.Requests[i].HasLateTruth {
			return true
		}
	}
	return false
}

// newRow adds a row to a table, and fills in the columns that every table ends with. It returns the table's own
// columns, of which there are so many, to be filled in. The row's weight is multiplied by the unit's.
func (w *armWriter) newRow(table, ownColumns int, weight float64, own marks, day int) []float64 {
	const marksAndDay = 2
	row := w.tables[table].NewRow(w.weight*weight, ownColumns+len(w.part.segments)+marksAndDay)
	for i, code := range w.part.segments {
		row[ownColumns+i] = code
	}
	row[len(row)-int(marksColumn)] = float64(w.marks | own)
	row[len(row)-int(dayColumn)] = float64(day)
	return row[:ownColumns]
}

// unitRow is newRow for a row that is of no prediction.
func (w *armWriter) unitRow(table, ownColumns int, weight float64, day int) []float64 {
	return w.newRow(table, ownColumns, weight, 0, day)
}

// add takes one model's answer to a request.
func (w *armWriter) add(answer *plan.Output, r *plan.Request) {
	p := w.part
	isFirst := w.unit[servedColumn] == 0
	w.countPrediction(answer, r, isFirst)
	var own marks
	if isFirst {
		own = ofFirstPrediction
	}
	if p.plan.Judged && r.State != plan.Pending && !r.Censored {
		w.addJudged(answer, r, own)
	}
	switch {
	case r.State == plan.Labelled:
		own |= marksOf(p.plan.MistakeOf(answer, r))
		w.countLabel(answer, r, w.addLabelled(labelledTable, answer, r, own), isFirst)
	case hasDrift(p.plan):
		p.task.encode(w.newRow(unlabelledTable, p.task.columns(), 1, own, r.Day), p, answer, r)
	}
	switch {
	case w.marks&withLateLabels != 0: // labelledTable serves that view too
	case r.HasLateTruth:
		late := *r
		late.Truth = r.LateTruth
		w.addLabelled(lateTable, answer, &late, withLateLabels)
	case r.State == plan.Labelled:
		w.addLabelled(lateTable, answer, r, withLateLabels)
	}
}

func (w *armWriter) addLabelled(table int, answer *plan.Output, r *plan.Request, own marks) []float64 {
	p := w.part
	p.setRequestSegments(r.Attributes)
	row := w.newRow(table, p.task.columns(), r.Truth.Probability.Weight(), own, r.Day)
	p.task.encode(row, p, answer, r)
	return row
}

// countPrediction counts a prediction in its unit's row.
func (w *armWriter) countPrediction(answer *plan.Output, r *plan.Request, isFirst bool) {
	unit := w.unit
	counted := r.State != plan.Pending
	unit[servedColumn]++
	unit[countedColumn] += accumulate.Indicator(counted)
	unit[censoredColumn] += accumulate.Indicator(r.Censored)
	unit[positiveColumn] += accumulate.Indicator(counted && answer.Positive)
	unit[emptyColumn] += accumulate.Indicator(w.part.plan.Task.Answer == known.Items && len(answer.Items) == 0)
	unit[fallbackColumn] += accumulate.Indicator(answer.Fallback)
	if isFirst {
		unit[firstServedColumn] = 1
		unit[firstCountedColumn] = unit[countedColumn]
		unit[firstPositiveColumn] = unit[positiveColumn]
		unit[firstFallbackColumn] = unit[fallbackColumn]
	}
}

// addJudged writes a row of judgedTable: the task's columns, the judge's value, and the label's weight or NaN.
func (w *armWriter) addJudged(answer *plan.Output, r *plan.Request, own marks) {
	p := w.part
	p.setRequestSegments(r.Attributes)
	ofTask := p.task.columns()
	row := w.newRow(judgedTable, ofTask+2, 1, own, r.Day)
	p.task.encode(row, p, answer, r)
	row[ofTask] = r.Judgement
	row[ofTask+1] = accumulate.Only(r.State == plan.Labelled, r.Truth.Probability.Weight())
}

// countLabel counts a request's label in its unit's row, for the checks. It also takes the request's labelled row.
func (w *armWriter) countLabel(answer *plan.Output, r *plan.Request, labelled []float64, isFirst bool) {
	unit, truth := w.unit, &r.Truth
	weight := truth.Probability.Weight()
	w.samples[ofLabels].Add(truth.Probability)
	unit[labelledColumn] += weight
	unit[labelFirstColumn] += weight * accumulate.Indicator(answer.LabelFirst)
	unit[labelledPositiveColumn] += weight * accumulate.Indicator(answer.Positive)
	if truth.Unranked > 0 || slices.ContainsFunc(truth.Gains, func(g plan.Gain) bool { return g.Value > 0 }) {
		unit[relevantColumn] += weight
	}
	label := truth.Value
	if w.part.plan.Task.Label == known.Class {
		label = labelled[accumulate.Truth] + 1 // the class's code, but never 0: no class stands for "nothing happened"
	} else {
		unit[labelSumColumn] += weight * label
	}
	unit[nonZeroLabelsColumn] += accumulate.Indicator(label != 0)
	unit[repeatedLabelsColumn] += accumulate.Indicator(label != 0 && label == w.lastLabel)
	w.lastLabel = label
	if isFirst {
		unit[firstLabelSumColumn] = unit[labelSumColumn]
		unit[firstLabelledColumn] = weight
	}
}

// end adds the unit's value of each business metric, and writes its row of unitsTable.
func (w *armWriter) end(u *plan.Unit, values []plan.Value) {
	w.unit[linkedColumn] = accumulate.Indicator(u.Linked)
	w.unit[requestsServedColumn] = float64(u.Signs.Requests)
	w.unit[firstDelayColumn] = accumulate.Only(u.Signs.Requests > 0, u.Signs.FirstDelay)
	w.unit[linkedFreelyColumn] = accumulate.Indicator(u.Signs.LinkedFreely)
	w.unit[triggeredColumn] = accumulate.Indicator(u.Signs.Triggered)
	w.unit[veteranColumn] = accumulate.Indicator(u.Signs.Veteran)
	w.unit[actedBeforeColumn] = accumulate.Indicator(u.Signs.ActedBefore)
	w.unit[outcomesColumn] = float64(u.Signs.Outcomes)
	w.unit[repeatsColumn] = float64(u.Signs.Repeats)
	w.unit[linkedOutcomesColumn] = float64(u.Signs.LinkedOutcomes)
	for i := range w.metrics {
		w.addValue(i, &values[i], u)
	}
	w.part.setRequestSegments(u.FirstRequest)
	copy(w.unit[metricColumn(len(w.metrics), yColumn):], u.Covariates)
	copy(w.unitRow(unitsTable, len(w.unit), 1, u.Day), w.unit)
}

// addValue puts a unit's value of a metric in the unit's row or, for a metric over events, in that metric's own table.
func (w *armWriter) addValue(metric int, v *plan.Value, u *plan.Unit) {
	w.samples[ofMetric(metric)].Merge(v.Sample)
	columns := w.unit[metricColumn(metric, yColumn):]
	columns[stoppedColumn] = accumulate.Only(v.Counts || v.Stopped, accumulate.Indicator(v.Stopped))
	switch m := &w.metrics[metric]; {
	case !v.Counts:
		columns[yColumn] = math.NaN()
		columns[xColumn] = math.NaN()
		columns[daysServedColumn] = math.NaN()
	case m.HasRows():
		for _, row := range v.Rows {
			if !math.IsNaN(row.Value) {
				w.setSegmentsOf(row, u)
				w.unitRow(rowsTable(metric), 1, row.Probability.Weight(), w.dayOf(m, row, u.Day))[0] = row.Value
				columns[yColumn] += row.Probability.Weight()
				columns[rowsSumColumn] += row.Probability.Weight() * row.Value
			}
		}
		columns[xColumn] = float64(v.OfRequests)
		if m.Rated {
			w.addRated(metric, v.Rows, u)
		}
	default:
		columns[yColumn] = v.Y
		columns[xColumn] = v.X
		columns[daysServedColumn] = v.DaysServed
	}
}

// dayOf returns the day of a row. That is the day of its unit's entry, except that a judge goes by that of each
// request. Arms that share their units must have the same rows, so there a unit's requests stay together.
func (w *armWriter) dayOf(m *plan.Metric, row plan.Row, entered int) int {
	if m.Rated && !w.part.plan.Design.Traits().SharesUnits {
		return row.Day
	}
	return entered
}

// setSegmentsOf puts a single value with the request that it names, or else with its unit's first.
func (w *armWriter) setSegmentsOf(row plan.Row, u *plan.Unit) {
	if row.Attributes == nil {
		row.Attributes = u.FirstRequest
	}
	w.part.setRequestSegments(row.Attributes)
}

// addRated writes a row of sums for each run of a unit's requests that have the same day and segments.
func (w *armWriter) addRated(metric int, requests []plan.Row, u *plan.Unit) {
	m := &w.metrics[metric]
	for len(requests) > 0 {
		first, day := requests[0], w.dayOf(m, requests[0], u.Day)
		isAlike := func(r plan.Row) bool {
			return w.dayOf(m, r, u.Day) == day && slices.Equal(r.Attributes, first.Attributes)
		}
		count := 1
		for count < len(requests) && isAlike(requests[count]) {
			count++
		}
		w.setSegmentsOf(first, u)
		addUpRatings(w.unitRow(ratedTable(metric), int(ratedColumns), 1, day), requests[:count])
		requests = requests[count:]
	}
}
