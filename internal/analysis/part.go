package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Part turns some of the units into rows of their arms' tables. It is for one goroutine.
type Part struct {
	*Collection
	arms []*armWriter
	// shadows holds, for each treatment, the control's and its own answers to the requests that both scored.
	shadows map[int][]*armWriter

	classCode    func(string) int32
	segmentCodes []func(string) int32
	// segments holds the codes of the request and the unit at hand, last first.
	segments []float64
	// cluster is the hash of that of the unit at hand.
	cluster  uint64
	clusters clusters
}

func (c *Collection) newPart() *Part {
	p := &Part{Collection: c, shadows: map[int][]*armWriter{}, clusters: clusters{}, segments: make([]float64, len(c.segmentValues))}
	for range c.plan.Cohorts() {
		p.arms = append(p.arms, p.newArmWriter(c.plan.Metrics))
	}
	p.Flush()
	return p
}

// Add takes in one unit, and keeps no reference to it.
func (p *Part) Add(u *plan.Unit) {
	clear(p.segments)
	p.setSegments(0, u.Segments[:len(p.plan.Segments)])
	if p.plan.Allocation.Periods != nil && u.Arm < len(p.plan.Variants) {
		p.arms[u.Arm].noteEntry(u)
	}
	if !u.LeftOut {
		p.design.enrol(p, u)
	}
}

func (p *Part) setSegments(first int, values []string) {
	for i, value := range values {
		p.segments[len(p.segments)-1-first-i] = float64(p.segmentCodes[first+i](value))
	}
}

// Flush frees the part's scratch space. More units may follow.
func (p *Part) Flush() {
	for _, w := range slices.Concat(append(slices.Collect(maps.Values(p.shadows)), p.arms)...) {
		for _, table := range w.tables {
			table.Table()
		}
	}
	if len(p.clusters) > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.Collection.clusters.take(p.clusters)
	}
	p.classCode, p.segmentCodes = p.classes.Coder(), nil
	for i := range p.segmentValues {
		p.segmentCodes = append(p.segmentCodes, p.segmentValues[i].Coder())
	}
}

// enter writes a unit to an arm, with one of the outputs of each served request.
func (p *Part) enter(arm, output int, u *plan.Unit) {
	w := p.arms[arm]
	w.begin(u)
	for i := range u.Requests {
		if r := &u.Requests[i]; r.Served {
			w.add(&r.Outputs[output], r)
		}
	}
	w.end(u, u.Values[output*len(w.metrics):])
}

func (p *Part) enterShadows(u *plan.Unit) {
	var entered []int // the treatments whose pair has begun this unit
	for i := range u.Requests {
		r := &u.Requests[i]
		if len(r.Outputs) < 2 {
			continue
		}
		control := slices.IndexFunc(r.Outputs, func(o plan.Output) bool { return o.Variant == 0 })
		for j := range r.Outputs {
			if control < 0 || j == control {
				continue
			}
			treatment := r.Outputs[j].Variant
			if p.shadows[treatment] == nil {
				p.shadows[treatment] = []*armWriter{p.newArmWriter(nil), p.newArmWriter(nil)}
			}
			pair := p.shadows[treatment]
			if !slices.Contains(entered, treatment) {
				entered = append(entered, treatment)
				pair[0].begin(u)
				pair[1].begin(u)
			}
			pair[0].add(&r.Outputs[control], r)
			pair[1].add(&r.Outputs[j], r)
		}
	}
	for _, treatment := range entered {
		p.shadows[treatment][0].end(u, nil)
		p.shadows[treatment][1].end(u, nil)
	}
}

// armWriter fills the tables of one arm.
type armWriter struct {
	part    *Part
	metrics []plan.Metric
	tables  []*accumulate.Writer
	// samples has that of the model's labels, and then each metric's.
	samples []plan.Sample

	// These are of the unit at hand. unit is its row of unitsTable.
	unit              []float64
	weight, lastLabel float64
}

func (p *Part) newArmWriter(metrics []plan.Metric) *armWriter {
	w := &armWriter{part: p, metrics: metrics, samples: make([]plan.Sample, 1+len(metrics)), unit: make([]float64, metricColumn(len(metrics), yColumn))}
	for range firstMetricTable + len(metrics) {
		w.tables = append(w.tables, p.store.NewWriter())
	}
	return w
}

func (w *armWriter) noteEntry(u *plan.Unit) {
	w.weight = 1
	w.tables[entriesTable].Unit(0, w.weight)
	w.newRow(entriesTable, 1, 1, false, u.Day)[0] = float64(u.Period)
}

func (w *armWriter) begin(u *plan.Unit) {
	clear(w.unit)
	w.weight, w.lastLabel = cmp.Or(u.Weight, 1), 0
	for _, table := range w.tables {
		table.Unit(u.ID, w.weight)
		table.Cluster = w.part.cluster
	}
}

// newRow returns so many columns of the table's own, to be filled in. Its weight is times the unit's.
func (w *armWriter) newRow(table, own int, weight float64, isFirst bool, day int) []float64 {
	row := w.tables[table].NewRow(w.weight*weight, own+len(w.part.segments)+2)
	for i, code := range w.part.segments {
		row[own+i] = code
	}
	row[len(row)-int(isFirstColumn)], row[len(row)-int(dayColumn)] = accumulate.Indicator(isFirst), float64(day)
	return row[:own]
}

func (w *armWriter) add(o *plan.Output, r *plan.Request) {
	p, unit, is := w.part, w.unit, accumulate.Indicator
	isFirst, counted := unit[servedColumn] == 0, r.State != plan.Pending
	unit[servedColumn]++
	unit[countedColumn] += is(counted)
	unit[censoredColumn] += is(r.Censored)
	unit[positiveColumn] += is(counted && o.Positive)
	unit[emptyColumn] += is(p.plan.Task.Answer == known.Items && len(o.Items) == 0)
	if r.Fallback {
		unit[fallbackColumn]++
	}
	if isFirst {
		unit[firstCountedColumn], unit[firstPositiveColumn], unit[firstFallbackColumn] = unit[countedColumn], unit[positiveColumn], unit[fallbackColumn]
		unit[firstServedColumn] = 1
	}
	weight := r.Truth.Probability.Weight()
	if p.plan.Judged && counted && !r.Censored {
		p.setSegments(len(p.plan.Segments), r.Segments[:len(p.plan.RequestSegments)])
		row := w.newRow(judgedTable, p.task.columns()+2, 1, isFirst, r.Day)
		p.task.encode(row, p, o, r)
		row[len(row)-2], row[len(row)-1] = r.Judgement, accumulate.Only(r.State == plan.Labelled, weight)
	}
	if r.State != plan.Labelled {
		if hasDrift(p.plan) {
			p.task.encode(w.newRow(unlabelledTable, p.task.columns(), 1, isFirst, r.Day), p, o, r)
		}
		return
	}
	p.setSegments(len(p.plan.Segments), r.Segments[:len(p.plan.RequestSegments)])
	own := w.newRow(labelledTable, p.task.columns(), weight, isFirst, r.Day)
	p.task.encode(own, p, o, r)
	w.samples[0].Add(r.Truth.Probability)
	unit[labelledColumn] += weight
	unit[relevantColumn] += weight * is(r.Truth.Unranked > 0 || slices.ContainsFunc(r.Truth.Gains, func(g plan.Gain) bool { return g.Value > 0 }))
	// No class stands for "nothing happened", as a value of 0 does.
	label := r.Truth.Value
	if p.plan.Task.Label == known.Class {
		label = own[accumulate.Truth] + 1
	} else {
		unit[labelSumColumn] += weight * label
	}
	unit[nonZeroLabelsColumn] += is(label != 0)
	unit[repeatedLabelsColumn] += is(label != 0 && label == w.lastLabel)
	w.lastLabel = label
}

func (w *armWriter) end(u *plan.Unit, values []plan.Value) {
	w.unit[linkedColumn] = accumulate.Indicator(u.Linked)
	for i := range w.metrics {
		v, columns := &values[i], w.unit[metricColumn(i, yColumn):]
		w.samples[1+i].Merge(v.Sample)
		columns[stoppedColumn] = accumulate.Only(v.Counts || v.Stopped, accumulate.Indicator(v.Stopped))
		switch {
		case !v.Counts:
			columns[yColumn], columns[xColumn], columns[daysServedColumn] = math.NaN(), math.NaN(), math.NaN()
		case w.metrics[i].Rated:
			addUpRatings(w.newRow(firstMetricTable+i, int(ratedColumns), 1, false, u.Day), v.Rows)
		case w.metrics[i].HasRows():
			for _, row := range v.Rows {
				w.newRow(firstMetricTable+i, 1, row.Probability.Weight(), false, u.Day)[0] = row.Value
			}
		default:
			columns[yColumn], columns[xColumn], columns[daysServedColumn] = v.Y, v.X, v.DaysServed
		}
	}
	copy(w.newRow(unitsTable, len(w.unit), 1, false, u.Day), w.unit)
}
