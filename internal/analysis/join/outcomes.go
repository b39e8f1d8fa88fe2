package join

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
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
	// given is the stream of a funnel's first step, or 0.
	given int
	// judge is the stream of a judge's values, or 0.
	judge int
}

// source is a sum, count, conversion or list of one stream's events.
type source struct {
	kind   experiments.Kind
	stream int
	// Its window opens so long after the exposure or the prediction.
	after, window int64
	// knownUntil is that of its metric.
	knownUntil int64
	byRequest  bool
	where      *filter
}

func (j *Joiner) newMetricRules(planned plan.Metric) metricRules {
	d := j.phase.Experiment.Definition
	m, _ := plan.BusinessMetric(d, planned.Name)
	rules := metricRules{span: planned.Span, window: int64(plan.Window(d, m.Name)), history: int64(m.CUPED)}
	if m.Kind != experiments.Ratio {
		rules.y = j.source(m)
		if rules.y.knownUntil = j.phase.KnownUntil(m.Name); m.Given != "" {
			rules.given = j.stream(m.Given, m.Window)
		}
		if m.Judge != "" {
			rules.judge = j.stream(m.Judge, 0)
		}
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
		y = source{stream: scan.Predictions, after: x.after, window: x.window, byRequest: x.byRequest}
	}
	if m.Denominator == experiments.Requests {
		x = source{stream: scan.Predictions, after: y.after, window: y.window, byRequest: y.byRequest}
	}
	y.knownUntil = j.phase.KnownUntil(m.Name)
	rules.y, rules.x, x.knownUntil = y, &x, y.knownUntil
	return rules
}

func (j *Joiner) source(m experiments.Metric) source {
	return source{
		kind: m.Kind, stream: j.stream(m.Outcome, m.Window), after: int64(m.After), window: int64(m.Window), byRequest: m.By == experiments.ByRequest, where: j.newFilter(m.Where),
	}
}

func (j *Joiner) measure(m *metricRules, exposed int64, v *plan.Value) {
	*v = plan.Value{Counts: j.closed(exposed, m.window, m.y.knownUntil), Rows: v.Rows[:0]}
	if !v.Counts {
		return
	}
	if m.judge != 0 {
		j.rate(m, v)
		return
	}
	var step *scan.Row
	if m.given != 0 {
		if step = j.firstStep(m, exposed); step == nil {
			v.Counts, v.Stopped = false, true
			return
		}
	}
	v.Y = j.total(&m.y, m.span, exposed, step, v)
	if m.x != nil {
		v.X = j.total(m.x, m.span, exposed, nil, v)
	}
	if opens := exposed + m.y.after; m.span != plan.AllTime {
		v.DaysServed = j.service.Days(m.span, plan.TimeRange{From: opens, Until: min(windowEnd(opens, m.y.window, plan.Forever), j.asOf)})
	}
	if m.history > 0 {
		j.addHistory(m, exposed, v)
	}
}

func (j *Joiner) addHistory(m *metricRules, exposed int64, v *plan.Value) {
	before := exposed - plan.Skew
	if j.phase.Design == plan.Clustered { // its market has had the variant since the start
		before = min(before, j.timeline.From)
	}
	earlier := func(s *source) (total float64) {
		for _, r := range between(j.streams[s.stream], before-m.history, before-1) {
			// A treatment may cause a link, and a history that came with it would pass for a difference between the arms.
			if j.extras[r.Extra].LinkedAt < before && j.passes(s.where, r) {
				total = j.add(s, total, r, v)
			}
		}
		return total
	}
	switch own := len(v.Rows); {
	case m.x != nil:
		v.Before, v.BeforeAmong = earlier(&m.y), earlier(m.x)
	case m.y.kind == experiments.Mean:
		earlier(&m.y)
		v.Before, v.BeforeAmong = plan.Weighed(v.Rows[own:])
		v.Rows = v.Rows[:own]
	default:
		v.X = earlier(&m.y)
		v.Before, v.BeforeAmong = v.X, 1
	}
}

// unitWindow returns the first and last time of a source that is taken by unit.
func (j *Joiner) unitWindow(s *source, exposed int64) (opens, closes int64) {
	if j.blockEnd != 0 { // the block's rows have been picked
		return math.MinInt64, plan.Forever
	}
	if opens = exposed + s.after; s.after == 0 {
		opens -= plan.Skew
	}
	return opens, windowEnd(exposed+s.after, s.window, j.timeline.Until-1)
}

// firstStep returns the first that happened between the exposure and the close of the window, or nil.
func (j *Joiner) firstStep(m *metricRules, exposed int64) *scan.Row {
	_, closes := j.unitWindow(&m.y, exposed)
	for _, r := range between(j.streams[m.given], exposed-plan.Skew, closes) {
		if r.Value != 0 && j.service.Covers(m.span, r.Time) {
			return r
		}
	}
	return nil
}

// total takes the events from a funnel's first step on, unless that is nil.
func (j *Joiner) total(s *source, over plan.Span, exposed int64, step *scan.Row, v *plan.Value) (total float64) {
	rows := j.streams[s.stream]
	if s.stream == scan.Predictions {
		rows = j.firstServed
	}
	if !s.byRequest {
		opens, closes := j.unitWindow(s, exposed)
		if step != nil {
			opens = max(opens, step.Time)
		}
		for _, r := range between(rows, opens, closes) {
			if r != step && j.service.Covers(over, r.Time) && j.passes(s.where, r) && (j.blockEnd == 0 || j.inWindowOfRequest(s, r)) {
				total = j.add(s, total, r, v)
			}
		}
		return total
	}
	for _, r := range rows {
		prediction := r
		if s.stream != scan.Predictions {
			at, found := j.requests.get(r.Request)
			if !found || !s.holds(r, j.firstServed[at]) || !j.passes(s.where, r) {
				continue
			}
			prediction = j.firstServed[at]
		}
		if j.closed(prediction.Time, s.after+s.window, s.knownUntil) {
			total = j.add(s, total, r, v)
		}
	}
	return total
}

// holds reports whether an outcome lies in the window of its prediction.
func (s *source) holds(outcome, prediction *scan.Row) bool {
	opens, closes := windowOf(prediction, s.window)
	if s.after > 0 {
		opens = prediction.Time + s.after
		closes = windowEnd(opens, s.window, plan.Forever)
	}
	return opens <= outcome.Time && outcome.Time <= closes
}

// add takes in one event. A value of 0 or false says that the thing did not
// happen, so one outcome can be both a label and a rate. One that was sampled stands for several.
func (j *Joiner) add(s *source, total float64, r *scan.Row, v *plan.Value) float64 {
	if s.stream == scan.Predictions {
		return total + 1
	}
	p := j.probabilityOf(r)
	switch v.Sample.Add(p); {
	case s.kind == experiments.Sum:
		return total + r.Value*p.Weight()
	case s.kind == experiments.Quantile || s.kind == experiments.Mean:
		v.Rows = append(v.Rows, plan.Row{Value: r.Value, Probability: p})
	case r.Value == 0:
	case s.kind == experiments.Count:
		return total + p.Weight()
	case s.kind == experiments.Conversion:
		v.Sample.Unweighed = v.Sample.Unweighed || p.Weight() > 1
		return 1
	}
	return total
}

// rate gives a row to each request whose window has closed: the mean of its labels, and the judge's latest value.
func (j *Joiner) rate(m *metricRules, v *plan.Value) {
	labels := make([]float64, len(j.firstServed))
	v.Rows = append(v.Rows, slices.Repeat([]plan.Row{{Judgement: math.NaN()}}, len(labels))...)
	for _, r := range j.streams[m.judge] {
		if at, found := j.requests.get(r.Request); found && r.Flags.Has(event.HasValue) {
			v.Rows[at].Judgement = r.Value
		}
	}
	for _, r := range j.streams[m.y.stream] {
		if at, found := j.requests.get(r.Request); found && m.y.holds(r, j.firstServed[at]) {
			labels[at], v.Rows[at].Value, v.Rows[at].Probability = labels[at]+1, v.Rows[at].Value+r.Value, j.probabilityOf(r)
		}
	}
	rows := v.Rows
	v.Rows = v.Rows[:0]
	for at, row := range rows {
		if !j.closed(j.firstServed[at].Time, m.y.window, m.y.knownUntil) {
			continue
		}
		row.Value /= labels[at] // NaN where there is none
		if v.Rows = append(v.Rows, row); labels[at] > 0 {
			v.Sample.Add(row.Probability)
		}
	}
}
