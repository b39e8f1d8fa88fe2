package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// levels has a baseline for each metric that has one.
type levels map[string]*report.Level

// HasItsBaselines reports whether a report on a watch will read only its last days, given the report before.
func HasItsBaselines(w *plan.Watch, earlier *report.Watch) bool {
	carrying := watching{Live: Live{EarlierWatch: earlier}, Watch: w}
	lacksOne := func(metric string) bool { return carrying.storedBaseline(metric) == nil }
	return !slices.ContainsFunc(w.Definition.WatchedMetrics(), lacksOne) &&
		(!carrying.hasAnswers() || carrying.storedAnswers() != nil)
}

func (w watching) storedBaseline(metric string) *report.Level {
	if m := w.carried(metric); m != nil && m.Baseline != nil && !m.Baseline.Provisional {
		return m.Baseline
	}
	return nil
}

// baselines returns those of the metrics with one window. It measures any that are not stored.
func (w watching) baselines(window experiments.Duration) (levels, error) {
	stored := levels{}
	for _, name := range w.MetricsWith(window) {
		if level := w.storedBaseline(name); level != nil {
			stored[name] = level
		}
	}
	if len(stored) == len(w.MetricsWith(window)) || w.DaysClosed(window) == 0 {
		return stored, nil
	}
	found, err := w.findBaselines(window)
	if err != nil {
		return nil, err
	}
	maps.Copy(found, stored)
	return found, nil
}

// findBaselines takes whole weeks of the experiment, or else the watch's first week if that has more rows. A first week
// that seems to have degraded is no baseline. Until there is one, the days so far are set against the same weekdays.
func (w watching) findBaselines(window experiments.Duration) (levels, error) {
	if w.DaysClosed(window) < daysAWeek {
		found, err := w.baselinesOver(w.ShippedLike(w.LastWeek(window), window), window, nil)
		for _, level := range found {
			level.Provisional = true
		}
		return found, err
	}
	found, err := w.shippedBaselines(window)
	if err != nil {
		return nil, err
	}
	ofFirstWeek, err := w.baselinesOver(w.FirstWeek(window), window, found)
	for name, first := range ofFirstWeek {
		m := w.weighed(name, found[name], first)
		if m.Baseline == nil || m.Baseline.Rows < first.Rows && !m.SeemsBeyondMargin() {
			found[name] = first
		}
	}
	return found, err
}

// shippedBaselines gives an open-ended metric just one week, so that its outcomes have had as long to come as those of
// a watched week.
func (w watching) shippedBaselines(window experiments.Duration) (levels, error) {
	weeks, lastWeek := w.ShippedWeeks(window), w.LastShippedWeek(window)
	if weeks.IsEmpty() {
		return w.degradedAtOnce(window)
	}
	found, err := w.baselinesOver(weeks, window, nil)
	if err != nil || weeks == lastWeek || !slices.ContainsFunc(w.MetricsWith(window), w.Definition.IsOpenEnded) {
		return found, err
	}
	ofLastWeek, err := w.baselinesOver(lastWeek, window, nil)
	maps.DeleteFunc(found, func(name string, _ *report.Level) bool { return w.Definition.IsOpenEnded(name) })
	maps.DeleteFunc(ofLastWeek, func(name string, _ *report.Level) bool { return !w.Definition.IsOpenEnded(name) })
	maps.Copy(found, ofLastWeek)
	return found, err
}

// degradedAtOnce takes an experiment of less than a week. That is a baseline only for the metrics which had degraded by
// the same weekdays of the watch's first week.
func (w watching) degradedAtOnce(window experiments.Duration) (levels, error) {
	shipped, watched := w.LikeDays(window)
	before, err := w.baselinesOver(shipped, window, nil)
	if err != nil {
		return nil, err
	}
	after, err := w.baselinesOver(watched, window, before)
	maps.DeleteFunc(before, func(name string, baseline *report.Level) bool {
		return after[name] == nil || w.weighed(name, baseline, after[name]).State != report.Degraded
	})
	return before, err
}

func (w watching) weighed(metric string, baseline, later *report.Level) *report.WatchedMetric {
	m := &report.WatchedMetric{Name: metric, Better: w.betterOf(metric), Baseline: baseline, Week: *later}
	verdict.Weigh(m, w.Watch)
	return m
}

func isFitForBaseline(level report.Level) bool { return level.Undecided == "" }

// baselinesOver returns the levels of a stretch that can serve as such.
func (w watching) baselinesOver(s plan.Stretch, window experiments.Duration, like levels) (levels, error) {
	found := levels{}
	if s.IsEmpty() {
		return found, nil
	}
	asked := w.Live
	asked.DecidingOnly, asked.Losses = true, nil
	measured, err := w.measure(asked, s, window, like)
	if err != nil {
		return nil, err
	}
	for name, level := range measured.levels {
		if isFitForBaseline(level) {
			found[name] = &level
		}
	}
	return found, nil
}

// measuredStretch has the report on a stretch, and its watched metrics.
type measuredStretch struct {
	report   *report.Report
	evidence verdict.Evidence
	levels   map[string]report.Level
}

// measure gives each watched metric of a window its level, at the prevalence of its baseline if it follows that.
func (w watching) measure(l Live, s plan.Stretch, window experiments.Duration, like levels) (*measuredStretch, error) {
	l.Phase = w.Phase.During(s, window)
	if l.DecidingOnly {
		l.Phase = l.Phase.BrokenDownBy(plan.Breakdown{}).ForVerdictOnly()
	}
	measured := &measuredStretch{levels: map[string]report.Level{}}
	l.inspect = func(f *facts, e verdict.Evidence) {
		measured.evidence = e
		for _, name := range w.MetricsWith(window) {
			level := f.levelOf(e, f.findings.Named(name), like[name])
			level.Dates = w.datesOf(s)
			measured.levels[name] = level
		}
	}
	var err error
	measured.report, err = l.Report(w.ctx)
	return measured, err
}

// followsPrevalence holds for the metrics that rise with the share of positives, even where a model is as it was.
func followsPrevalence(task known.Task, metric string) bool {
	return task.HasThreshold &&
		(strings.Contains(metric, "precision") || metric == "f1" || strings.HasPrefix(metric, "ap_"))
}

// levelOf takes a baseline, or nil.
func (f *facts) levelOf(e verdict.Evidence, finding *verdict.Finding, baseline *report.Level) report.Level {
	arm := f.arms[0]
	rows := arm[f.mixTable(plan.Attribute{OfRequests: true}, finding)].Rows()
	var prevalence *float64
	own := accumulate.Mean(arm[labelledTable], accumulate.Of(accumulate.Truth)).Value
	if finding.Kind == report.ModelKind && followsPrevalence(f.plan.Task, finding.Name) && own > 0 && own < 1 {
		prevalence = &own
		if baseline != nil && baseline.Prevalence != nil && !f.plan.Judged {
			prevalence = baseline.Prevalence
			reweighted := slices.Clone(arm)
			reweighted[labelledTable] = accumulate.Reweighted(arm[labelledTable],
				accumulate.Of(accumulate.Truth).Map(func(label float64) float64 {
					return label*(*prevalence)/own + (1-label)*(1-*prevalence)/(1-own)
				}))
			finding = f.groups[0].measureAgain(finding, arms{reweighted})
		}
	}
	level := e.LevelOf(finding)
	level.Rows, level.Prevalence = rows, prevalence
	return level
}
