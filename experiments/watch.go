package experiments

import (
	"cmp"
	"slices"
	"time"
)

// DefaultWatchMargin is the share of its baseline by which a watched metric may get worse, unless another is given.
const DefaultWatchMargin = 0.05

// Watching is what a watch is asked for with.
type Watching struct {
	// Share is that of the eligible units which are logged; default 1.
	Share *float64 `json:"share,omitempty"`
	// Margin defaults to DefaultWatchMargin.
	Margin *float64 `json:"margin,omitempty"`
}

// Watched says what a phase sets against its own past.
type Watched struct {
	Variant string  `json:"variant"`
	Share   float64 `json:"share"`
	Margin  float64 `json:"margin"`
}

// StopAndWatch is StopAt with a winner. It also opens a phase, in which a share of the units that get it are enrolled.
func (e Experiment) StopAndWatch(winner string, w Watching, at, now time.Time) (Experiment, error) {
	watched := Watched{winner, *cmp.Or(w.Share, new(1.0)), *cmp.Or(w.Margin, new(DefaultWatchMargin))}
	var c checker
	c.require(winner != "", "variant", "is required with watch: name the variant to roll out")
	c.require(watched.Share > 0 && watched.Share <= 1, "watch.share",
		"must be over 0 and at most 1, such as 0.1 for 10%%")
	c.watchMargin("watch.margin", watched.Margin)
	c.require(!e.Design.Is(Interleaving), "watch", "cannot follow interleaving, which measures only a preference")
	if c.err != nil {
		return e, c.err
	}
	stopped, err := e.StopAt(winner, at, now)
	if err != nil {
		return e, err
	}
	ended := stopped.current()
	ended.Definition, ended.Version = &e.Definition, stopped.Version
	stopped.openPhase(cmp.Or(at, now))
	opened := stopped.current()
	opened.Watched, opened.Method = &watched, Sequential
	stopped.Status, stopped.Winner = Stopped, winner
	return stopped, nil
}

// ArchiveAt is Archive, and also closes the phase of any watch.
func (e Experiment) ArchiveAt(now time.Time) (Experiment, error) {
	archived, err := e.Archive()
	if err == nil && archived.Phase > 0 {
		archived.closePhase(now)
	}
	return archived, err
}

// WatchedIn is nil unless a phase is a watch: of a rollout, or by its design. It takes any number.
func (e Experiment) WatchedIn(phase int) *Watched {
	if phase < 1 || phase > e.Phase {
		return nil
	}
	p := e.Phases[phase-1]
	d := cmp.Or(p.Definition, &e.Definition)
	if p.Watched != nil || !d.Design.Is(Watch) {
		return p.Watched
	}
	return &Watched{d.Variants[0].Key, *d.Traffic, *cmp.Or(d.Design.Margin, new(DefaultWatchMargin))}
}

// WatchedMetrics lists those that decide, and that are measured over rows. A total for each unit is not, since it
// grows with the time that the unit has had.
func (d Definition) WatchedMetrics() (names []string) {
	for _, g := range append([]Guardrail{{Metric: d.Decision.Primary}}, d.Decision.Guardrails...) {
		if d.isOverRows(g.Metric) && !slices.Contains(names, g.Metric) {
			names = append(names, g.Metric)
		}
	}
	return names
}

func (d Definition) isOverRows(metric string) bool {
	m, isBusiness := d.BusinessMetric(metric)
	if !isBusiness {
		return d.isModelMetric(metric)
	}
	followsAUnit := func(operand Metric) bool { return operand.Kind == Conversion || operand.isPutOffByUnit() }
	return (m.Kind == Mean || m.Kind == Quantile || m.Kind == Ratio) &&
		!slices.ContainsFunc(d.Operands(m), followsAUnit)
}

func (m Metric) isPutOffByUnit() bool { return m.After > 0 && m.By != ByRequest }

// AsWatched returns the definition with no window on any metric by unit. That would run from the unit's first exposure,
// which for a returning unit is on the first day of whatever is read.
func (d Definition) AsWatched() Definition {
	d.Metrics = slices.Clone(d.Metrics)
	for i, m := range d.Metrics {
		if m.By != ByRequest && !m.isPutOffByUnit() {
			d.Metrics[i].Window = 0
		}
	}
	return d
}

// IsOpenEnded reports whether a business metric reads some outcome with no window. The shorter the time that is read,
// the more of those come after it.
func (d Definition) IsOpenEnded(metric string) bool {
	m, isBusiness := d.BusinessMetric(metric)
	return isBusiness && slices.ContainsFunc(d.Operands(m), func(operand Metric) bool { return operand.Window == 0 })
}

// MeaningOf returns all that defines a metric in one variant, so that a stored value can be told from one that it
// would no longer have. A threshold is no part of it: that is the model's, and a change of it is there to be seen.
func (d Definition) MeaningOf(metric string) any {
	d.Variants = nil
	return document(d.meaningOf(metric))
}

// watch has the rules for defining one that follows no experiment.
func (c *checker) watch(d Definition) {
	c.require(len(d.Variants) == 1, "variants",
		"must have one entry in a watch, which compares a model with its own past")
	c.watchMargin("design.margin", *cmp.Or(d.Design.Margin, new(DefaultWatchMargin)))
	c.refuseWith(d.Design, "metrics", slices.ContainsFunc(d.Metrics, hasTrigger), "a trigger needs a second model")
	c.showsNoHarm(d, "there is no other variant to go back to")
}

func (c *checker) watchMargin(field string, margin float64) {
	c.require(margin > 0 && margin < 1, field, "must be a share over 0 and under 1, such as 0.05 for 5%%")
}
