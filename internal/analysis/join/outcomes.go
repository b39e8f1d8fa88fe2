package join

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// measureMetric works out the unit's part in one business metric.
func (j *Joiner) measureMetric(m *metricRules, v *plan.Value) {
	*v = plan.Value{Rows: v.Rows[:0]}
	origin := j.origin(m)
	if origin == nil {
		return
	}
	wait := j.afterExposure(m.wait) - j.exposure.Time
	if !j.closed(origin.Time, wait, m.numerator.knownUntil) || !j.isOldEnough(m) {
		return
	}
	var firstStep *scan.Row
	if m.givenStream != noStream {
		firstStep = j.findFirstStep(m)
		if firstStep == nil {
			v.Stopped = true
			return
		}
	}
	v.Counts = true
	if m.judgeStream != noStream {
		j.rateRequests(m, v)
		return
	}
	v.Y = j.total(m, &m.numerator, firstStep, v)
	if m.denominator != nil {
		v.X = j.total(m, m.denominator, nil, v)
	}
	if m.span != plan.AllTime {
		opens := origin.Time + m.numerator.delay
		closes := min(windowEnd(opens, m.numerator.window, plan.Forever)+1, j.frame.asOf)
		v.DaysServed = j.servedTimes.Days(m.span, plan.TimeRange{From: opens, Until: closes})
	}
	if m.history > 0 {
		j.addValueBefore(m, v)
	}
}

// unitWindow returns the first and last time of a tally that is taken by unit. With no window, it ends with the phase.
func (j *Joiner) unitWindow(delay, window int64) (opens, closes int64) {
	if j.frame.outcomesPicked {
		return math.MinInt64, plan.Forever
	}
	opens, closes = j.afterExposure(delay), j.timeline.Until-1
	if window > 0 {
		closes = j.afterExposure(delay+window) - 1
	}
	if delay == 0 {
		opens -= plan.Skew // the outcome's sender may have a slower clock than the exposure's
	}
	return opens, closes
}

// findFirstStep returns a funnel's first step between the exposure and the close of the window, or nil.
func (j *Joiner) findFirstStep(m *metricRules) *scan.Row {
	window := m.numerator.window
	if window > 0 {
		window += m.numerator.delay
	}
	for _, step := range j.inUnitWindow(m, j.streams[m.givenStream], 0, window) {
		if step.Value > 0 && j.servedTimes.Covers(m.span, step.Time) {
			return step
		}
	}
	return nil
}

// total adds up one of a metric's tallies. If firstStep is not nil, only the events from that step on count.
func (j *Joiner) total(m *metricRules, t *tally, firstStep *scan.Row, v *plan.Value) float64 {
	rows := j.streams[t.stream]
	if t.countsRequests() {
		rows = j.firstServed
	}
	if t.byRequest {
		return j.totalByRequest(m, t, rows, v)
	}
	total := 0.0
	for _, r := range j.inUnitWindow(m, rows, t.delay, t.window) {
		if firstStep != nil && (r == firstStep || r.Time < j.asSeenFrom(firstStep, r)) {
			continue
		}
		if !j.servedTimes.Covers(m.span, r.Time) || !j.passes(t, r) {
			continue
		}
		if j.frame.outcomesPicked && j.missesWindowOfRequest(t, r) {
			continue
		}
		if j.cutTakes(m, r) {
			total = j.add(t, total, r, v)
		} else if j.convertedEarlier(m, t, r) {
			return 0
		}
	}
	return total
}

// missesWindowOfRequest reports whether an outcome names a served request, and lies outside that request's window.
func (j *Joiner) missesWindowOfRequest(t *tally, outcome *scan.Row) bool {
	at, found := j.servedAt.get(outcome.Request)
	return found && outcome.Request != 0 && !j.inWindowOf(t, j.firstServed[at], outcome)
}

// totalByRequest adds up the rows of those requests whose windows have closed.
func (j *Joiner) totalByRequest(m *metricRules, t *tally, rows []*scan.Row, v *plan.Value) (total float64) {
	j.seen.reset()
	for _, r := range rows {
		prediction := r
		if !t.countsRequests() {
			at, found := j.servedAt.get(r.Request)
			if !found || !j.inWindowOf(t, j.firstServed[at], r) || !j.passes(t, r) {
				continue
			}
			prediction = j.firstServed[at]
		}
		switch {
		case !j.closed(prediction.Time, t.delay+t.window, t.knownUntil) || !j.takesRequest(m, prediction):
		case t.ofRequests:
			total += j.convertsRequest(m, t, r, v)
		case j.cutTakes(m, r):
			total = j.add(t, total, r, v)
		case j.convertedEarlier(m, t, r):
			return 0
		}
	}
	return total
}

// convertsRequest is 1 for the first outcome of its request that is a conversion, and otherwise 0.
func (j *Joiner) convertsRequest(m *metricRules, t *tally, r *scan.Row, v *plan.Value) float64 {
	if j.add(t, 0, r, v) == 0 {
		return 0
	}
	_, hadConverted := j.seen.getOrAdd(r.Request, 0)
	return accumulate.Indicator(!hadConverted && j.cutTakes(m, r))
}

// add returns a total with one more event in it. A mean or a quantile has no total, and gets a row of v instead.
// An outcome that was sampled stands for several.
func (j *Joiner) add(t *tally, total float64, r *scan.Row, v *plan.Value) float64 {
	if t.countsRequests() {
		return total + 1
	}
	amount, hasAmount := j.amountOf(t, r)
	if !hasAmount && t.addsAmounts() {
		return total
	}
	probability := j.probabilityOf(r)
	v.Sample.Add(probability)
	switch {
	case t.kind == experiments.Sum:
		return total + amount*probability.Weight()
	case t.kind == experiments.Quantile || t.kind == experiments.Mean:
		v.Rows = append(v.Rows, plan.Row{Value: amount, Probability: probability, Attributes: j.attributesBehind(r)})
		if r.Request != 0 {
			v.OfRequests++
		}
	case t.kind == experiments.Count && j.occurred(t, r):
		return total + probability.Weight()
	case t.kind == experiments.Conversion && j.occurred(t, r):
		v.Sample.Unweighed = v.Sample.Unweighed || probability.Weight() > 1
		return 1
	}
	return total
}

// rateRequests measures a mean that has a judge. Each request whose window has closed gets a row, with the mean of its
// labels and the judge's latest value. Either is NaN where the request has none.
func (j *Joiner) rateRequests(m *metricRules, v *plan.Value) {
	ratings := &m.numerator
	// Until the last loop, rows and labels follow firstServed, and a row's Value is the sum of its labels.
	v.Rows = append(v.Rows, slices.Repeat([]plan.Row{{Judgement: math.NaN()}}, len(j.firstServed))...)
	rows := v.Rows
	labels := make([]float64, len(rows))
	for _, r := range j.streams[m.judgeStream] {
		if at, found := j.servedAt.get(r.Request); found && r.Flags.Has(event.HasValue) {
			rows[at].Judgement = r.Value
		}
	}
	for _, r := range j.streams[ratings.stream] {
		at, found := j.servedAt.get(r.Request)
		if found && j.inWindowOf(ratings, j.firstServed[at], r) && !r.Flags.Has(event.NoAmount) {
			labels[at]++
			rows[at].Value += r.Value
			rows[at].Probability = j.probabilityOf(r)
		}
	}
	v.Rows = rows[:0]
	for at, row := range rows {
		prediction := j.firstServed[at]
		if !j.closed(prediction.Time, ratings.window, ratings.knownUntil) || !j.takesRequest(m, prediction) {
			continue
		}
		row.Value /= labels[at]
		row.Day = j.timeline.Day(prediction.Time)
		row.Attributes = j.attributesOf(prediction)
		v.Rows = append(v.Rows, row)
		if labels[at] > 0 {
			v.Sample.Add(row.Probability)
			v.OfRequests++
		}
	}
}
