package join

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// metricRules say how one business metric is read from a unit's events.
type metricRules struct {
	span plan.Span
	// window is the longest of its sources.
	window int64
	y      source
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

func (j *Joiner) newMetricRules(planned plan.Metric) metricRules {
	d := j.phase.Experiment.Definition
	m, _ := plan.BusinessMetric(d, planned.Name)
	rules := metricRules{span: planned.Span, window: int64(plan.Window(d, m.Name)), history: int64(m.CUPED)}
	if m.Kind != experiments.Ratio {
		rules.y = j.source(m)
		return rules
	}
	operand := func(name string) (s source) {
		if m, found := plan.BusinessMetric(d, name); found {
			s = j.source(m)
		}
		return s
	}
	y, x := operand(m.Numerator), operand(m.Denominator)
	// Requests are counted over the same span as the outcomes that they are set against.
	if m.Numerator == experiments.Requests {
		y = source{stream: scan.Predictions, window: x.window, byRequest: x.byRequest}
	}
	if m.Denominator == experiments.Requests {
		x = source{stream: scan.Predictions, window: y.window, byRequest: y.byRequest}
	}
	rules.y, rules.x = y, &x
	return rules
}

func (j *Joiner) source(m experiments.Metric) source {
	return source{kind: m.Kind, stream: j.stream(m.Outcome, m.Window), window: int64(m.Window), byRequest: m.By == experiments.ByRequest}
}

func (j *Joiner) measure(m *metricRules, exposed int64, v *plan.Value) {
	*v = plan.Value{Counts: j.closed(exposed, m.window), Rows: v.Rows[:0]}
	if !v.Counts {
		return
	}
	v.Y = j.total(&m.y, m.span, exposed, v)
	if m.x != nil {
		v.X = j.total(m.x, m.span, exposed, v)
	}
	if m.span != plan.AllTime {
		v.DaysServed = j.service.Days(m.span, plan.TimeRange{From: exposed, Until: min(windowEnd(exposed, m.y.window, plan.Forever), j.asOf)})
	}
	if m.history > 0 {
		for _, r := range between(j.streams[m.y.stream], exposed-plan.Skew-m.history, exposed-plan.Skew-1) {
			v.X = m.y.add(v.X, r, v)
		}
	}
}

func (j *Joiner) total(s *source, over plan.Span, exposed int64, v *plan.Value) (total float64) {
	rows := j.streams[s.stream]
	if s.stream == scan.Predictions {
		rows = j.firstServed
	}
	if !s.byRequest {
		for _, r := range between(rows, exposed-plan.Skew, windowEnd(exposed, s.window, j.timeline.Until-1)) {
			if j.service.Covers(over, r.Time) {
				total = s.add(total, r, v)
			}
		}
		return total
	}
	for _, r := range rows {
		prediction := r
		if s.stream != scan.Predictions {
			at, found := j.requests.get(r.Request)
			if !found {
				continue
			}
			prediction = j.firstServed[at]
		}
		if j.closed(prediction.Time, s.window) && within(r, prediction, s.window) {
			total = s.add(total, r, v)
		}
	}
	return total
}

// add takes in one event. A value of 0 or false says that the thing did not
// happen, so one outcome can be both a label and a rate.
func (s *source) add(total float64, r *scan.Row, v *plan.Value) float64 {
	switch {
	case s.stream == scan.Predictions:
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
