package join

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// metricRules say how one business metric is read from a unit's events.
type metricRules struct {
	// span is the part of the unit's time that the metric covers.
	span plan.Span
	// cut, ages and leastAge are as in plan.Metric.
	cut      plan.Cut
	ages     plan.TimeRange
	leastAge int64
	// triggered is as in plan.Metric.
	triggered bool
	// wait is how long after its exposure, or its trigger, a unit begins to count: by then all of the metric's windows
	// have closed.
	wait int64
	// numerator is the metric itself, unless the metric is a ratio. denominator is nil outside a ratio.
	numerator   tally
	denominator *tally
	// history is the length of the time before over which the metric itself is measured too, or 0.
	history int64
	// givenStream carries a funnel's first step, and judgeStream a judge's values. Each may be noStream.
	givenStream, judgeStream int
}

// tally says which events of one stream are taken, and how: as a sum, a count, a conversion, or one by one.
type tally struct {
	kind   experiments.Kind
	stream int
	// where is nil for a tally of all events.
	where *filter
	// attribute is the place of the one that has the amount, or ownValue.
	attribute int
	// ownSum is set for a count that a ratio sets against a sum of its outcome. It takes all that the sum does.
	ownSum *tally
	// byRequest is set where the window follows each request's prediction, and not the unit's exposure.
	byRequest bool
	// ofRequests is set for a conversion that counts each request once, and not each unit.
	ofRequests bool
	// The window opens so long a delay after the exposure or the prediction, and lasts for window.
	// A window of 0 is none. Nothing then has to close before the unit or request counts, and outcomes are taken up to
	// the end of the phase by unit, and without end by request.
	delay, window int64
	// knownUntil is the time up to which all outcomes of the tally's metric have been read from their sources.
	knownUntil int64
}

func (j *Joiner) newMetricRules(m experiments.Metric, planned plan.Metric) metricRules {
	d := j.phase.Experiment.Definition
	rules := metricRules{
		span: planned.Span, cut: planned.Cut, ages: planned.Ages, leastAge: planned.LeastAge,
		wait: int64(d.Window(m.Name)), triggered: planned.Triggered,
	}
	hasClusters := j.phase.Design.Traits().HasClusters
	if planned.Adjustment == plan.Always || planned.Adjustment == plan.WhereItHelps && hasClusters {
		rules.history = int64(j.phase.HistoryOf(m))
	}
	knownUntil := j.phase.KnownUntil(d.OutcomesOf(m.Name))
	if m.Kind == experiments.Ratio {
		numerator, denominator := j.newRatioTallies(m)
		denominator.knownUntil = knownUntil
		rules.numerator = numerator
		rules.denominator = &denominator
	} else {
		rules.numerator = j.newTally(m)
	}
	if planned.PerRequest {
		rules.numerator.ofRequests = m.Kind == experiments.Conversion
		rules.denominator = new(requestsBeside(rules.numerator))
		rules.denominator.knownUntil = knownUntil
	}
	rules.numerator.knownUntil = knownUntil
	if m.Given != "" && planned.Cut != plan.AllUnits {
		rules.givenStream = j.streamOf(m.Given, m.Window)
	}
	if m.Judge != "" {
		rules.judgeStream = j.streamOf(m.Judge, 0)
	}
	return rules
}

func (j *Joiner) newTally(m experiments.Metric) tally {
	attribute := ownValue
	if m.Value != "" {
		attribute = j.attributeOf(m.Value)
	}
	return tally{
		attribute: attribute,
		kind:      m.Kind,
		stream:    j.streamOf(m.Outcome, m.Window),
		where:     j.newFilter(m.Where),
		byRequest: m.By == experiments.ByRequest,
		delay:     int64(m.After),
		window:    int64(m.Window),
	}
}

// newRatioTallies takes a ratio, each side of which is another business metric or experiments.Requests.
func (j *Joiner) newRatioTallies(ratio experiments.Metric) (numerator, denominator tally) {
	if m, found := j.phase.Experiment.BusinessMetric(ratio.Numerator); found {
		numerator = j.newTally(m)
	}
	if m, found := j.phase.Experiment.BusinessMetric(ratio.Denominator); found {
		denominator = j.newTally(m)
	}
	if isCountOf(&numerator, &denominator) {
		numerator.ownSum = new(denominator)
	}
	if isCountOf(&denominator, &numerator) {
		denominator.ownSum = new(numerator)
	}
	if ratio.Numerator == experiments.Requests {
		numerator = requestsBeside(denominator)
	}
	if ratio.Denominator == experiments.Requests {
		denominator = requestsBeside(numerator)
	}
	return numerator, denominator
}

// isCountOf reports whether one tally counts the outcome that another sums. Their ratio is then a mean over its events.
func isCountOf(count, sum *tally) bool {
	return count.kind == experiments.Count && sum.kind == experiments.Sum && count.stream == sum.stream
}

// requestsBeside counts requests over the same time as the outcomes that they are set against.
func requestsBeside(outcomes tally) tally {
	return tally{
		stream:    scan.Predictions,
		byRequest: outcomes.byRequest,
		delay:     outcomes.delay,
		window:    outcomes.window,
	}
}

func (t *tally) countsRequests() bool { return t.stream == scan.Predictions }

func (t *tally) addsAmounts() bool {
	return t.kind == experiments.Sum || t.kind == experiments.Mean || t.kind == experiments.Quantile
}

// inWindowOf reports whether an outcome lies in a tally's window after its prediction.
func (j *Joiner) inWindowOf(t *tally, prediction, outcome *scan.Row) bool {
	from := j.asSeenFrom(prediction, outcome)
	window := t.window
	if isDated(prediction) {
		window = wholeDays(window)
	}
	opens, closes := windowOf(prediction, from, window)
	if t.delay > 0 {
		opens = from + t.delay
		closes = windowEnd(opens, window, plan.Forever)
	}
	return opens <= outcome.Time && outcome.Time <= closes
}
