package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
)

// metricRules say how one business metric is read from a unit's events.
type metricRules struct {
	definition experiments.Metric
	span       analysis.Span
	y          source
	// x is a ratio's denominator.
	x *source
	// history is the length of the CUPED period.
	history int64
}

// source is a sum, count, conversion or list of one stream's events.
type source struct {
	kind      experiments.Kind
	stream    int
	window    int64
	byRequest bool
}

func (j *Joiner) newMetricRules(m experiments.Metric) metricRules {
	if m.Kind != experiments.Ratio {
		return metricRules{definition: m, y: j.source(m), history: int64(m.CUPED)}
	}
	operand := func(name string) (s source) {
		if i := slices.IndexFunc(j.experiment.Metrics, func(o experiments.Metric) bool { return o.Name == name }); i >= 0 {
			s = j.source(j.experiment.Metrics[i])
		}
		return s
	}
	y, x := operand(m.Numerator), operand(m.Denominator)
	// Requests are counted over the same span as the outcomes that they are set against.
	if m.Numerator == experiments.Requests {
		y = source{stream: Predictions, window: x.window, byRequest: x.byRequest}
	}
	if m.Denominator == experiments.Requests {
		x = source{stream: Predictions, window: y.window, byRequest: y.byRequest}
	}
	return metricRules{definition: m, y: y, x: &x}
}

func (j *Joiner) source(m experiments.Metric) source {
	return source{kind: m.Kind, stream: j.stream(m.Outcome, m.Window), window: int64(m.Window), byRequest: m.By == experiments.ByRequest}
}

func (m *metricRules) longestWindow() int64 {
	if m.x != nil {
		return max(m.y.window, m.x.window)
	}
	return m.y.window
}

// windowByUnit returns the longest window of the outcomes that are taken by unit, and whether any are.
func (m *metricRules) windowByUnit() (window int64, byUnit bool) {
	for _, s := range []*source{&m.y, m.x} {
		if s != nil && !s.byRequest && s.stream != Predictions {
			window, byUnit = max(window, s.window), true
		}
	}
	return window, byUnit
}

func (j *Joiner) measure(m *metricRules, exposed int64, v *analysis.Value) {
	*v = analysis.Value{Counts: j.closed(exposed, m.longestWindow()), Rows: v.Rows[:0]}
	if !v.Counts {
		return
	}
	v.Y = j.total(&m.y, m.span, exposed, v)
	if m.x != nil {
		v.X = j.total(m.x, m.span, exposed, v)
	}
	if m.span != analysis.AllTime {
		v.DaysServed = j.daysServed(span{exposed, min(windowEnd(exposed, m.y.window, forever), j.query.AsOf, j.until(m.span))})
	}
	if m.history > 0 {
		for _, r := range between(j.streams[m.y.stream], exposed-skew-m.history, exposed-skew-1) {
			v.X = m.y.add(v.X, r, v)
		}
	}
}

func (j *Joiner) total(s *source, over analysis.Span, exposed int64, v *analysis.Value) (total float64) {
	rows := j.streams[s.stream]
	if s.stream == Predictions {
		rows = j.served
	}
	if !s.byRequest {
		for _, r := range between(rows, exposed-skew, windowEnd(exposed, s.window, j.timeline.end-1)) {
			if over == analysis.AllTime || r.Time < j.until(over) && j.wasServed(r.Time) {
				total = s.add(total, r, v)
			}
		}
		return total
	}
	for _, r := range rows {
		prediction := r
		if s.stream != Predictions {
			at, found := j.requests.get(r.Request)
			if !found {
				continue
			}
			prediction = j.served[at]
		}
		if j.closed(prediction.Time, s.window) && within(r, prediction, s.window) {
			total = s.add(total, r, v)
		}
	}
	return total
}

// add takes in one event. A value of 0 or false says that the thing did not
// happen, so one outcome can be both a label and a rate.
func (s *source) add(total float64, r *Row, v *analysis.Value) float64 {
	switch {
	case s.stream == Predictions:
		return total + 1
	case s.kind == experiments.Sum:
		return total + r.Value
	case s.kind == experiments.Quantile:
		v.Rows = append(v.Rows, r.Value)
	case r.Value == 0:
	case s.kind == experiments.Count:
		return total + 1
	case s.kind == experiments.Conversion:
		return 1
	}
	return total
}
