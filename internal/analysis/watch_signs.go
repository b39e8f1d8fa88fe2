package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Signs need no labels, so they come sooner than a verdict.

const (
	// driftingPSI is the usual bound of a distribution that has not moved. PSI must also be so many times what chance
	// gives, since a unit's answers are alike and the week is read again each day.
	driftingPSI  = 0.1
	beyondChance = 4
	// mostWatchedClasses get a bin each.
	mostWatchedClasses = 20
)

func (w watching) hasAnswers() bool {
	m := w.Definition.Model
	return m != nil && known.TaskNamed(m.Task).Answer != known.Items
}

func (w watching) storedAnswers() *report.AnswerDrift {
	if w.EarlierWatch == nil || !w.hasAnswers() {
		return nil
	}
	stored := w.EarlierWatch.Answers
	hasClasses := known.TaskNamed(w.Definition.Model.Task).Answer == known.Class
	if stored == nil || stored.Baseline == nil || stored.Baseline.Provisional || (stored.Classes != nil) != hasClasses {
		return nil
	}
	return stored
}

func (w watching) findSigns(shown *report.Watch, e *verdict.WatchEvidence) error {
	drift, err := w.baselineOfAnswers()
	if err != nil {
		return err
	}
	week, err := w.answersOver(w.LastWeek(0), drift)
	if err != nil {
		return err
	}
	w.findSilence(week, e)
	for i := range shown.Metrics {
		w.findSignsOf(&shown.Metrics[i], e)
	}
	if !w.hasAnswers() {
		return nil
	}
	if drift == nil && w.DaysClosed(0) >= daysAWeek { // no earlier week had enough
		drift = week.asBaseline()
	}
	shown.Answers = &report.AnswerDrift{Week: week.AnswerCounts}
	if drift == nil || week.units < plan.LeastUnits {
		shown.Answers.Week.Counts = nil
	}
	if drift == nil {
		return nil
	}
	shown.Answers.Edges, shown.Answers.Classes, shown.Answers.Baseline = drift.Edges, drift.Classes, drift.Baseline
	if shown.Answers.Week.Counts == nil {
		return nil
	}
	d := divergence(week.Counts, drift.Baseline.Counts)
	shown.Answers.Divergence = d
	if d.PSI > max(driftingPSI, beyondChance*d.ChancePSI) {
		e.Announce(report.Drifting, fmt.Sprintf(
			"The model's answers have drifted from their baseline (PSI %s), which decides nothing.",
			report.Figure(d.PSI)))
	}
	return nil
}

func (w watching) findSilence(week answers, e *verdict.WatchEvidence) {
	day, isOpen := w.LastDay(), w.Timeline.Until > w.Timeline.AsOf
	switch date := w.Timeline.Date(day.From); {
	case !isOpen || day.Until <= day.From || w.WasPaused(day):
	case week.lastSign < day.From:
		e.Announce(report.NoExposures, "No exposure or prediction was logged on "+date+".")
	case week.lastAnswer < day.From && w.Definition.Model != nil:
		e.Announce(report.NoExposures, "No prediction was logged on "+date+".")
	}
}

// findSignsOf announces that a metric is no longer watched as it was.
func (w watching) findSignsOf(m *report.WatchedMetric, e *verdict.WatchEvidence) {
	hasBaseline := func(m *report.WatchedMetric) bool {
		return m != nil && m.Baseline != nil && !m.Baseline.Provisional
	}
	if !hasBaseline(m) {
		return
	}
	if m.State == report.Continue {
		e.Announce(report.Unjudged, "")
	}
	if hasBaseline(w.EarlierWatch.Metric(m.Name)) && w.carried(m.Name) == nil && m.Baseline.Dates == m.Week.Dates {
		e.Announce(report.NewBaseline, m.Name+" was redefined, and the days of its baseline cannot be measured again. "+
			"This week takes their place, so any decay until now is no longer seen.")
	}
}

// baselineOfAnswers returns nil where there is none yet. Otherwise only its bins and its Baseline are of use.
func (w watching) baselineOfAnswers() (*report.AnswerDrift, error) {
	if stored := w.storedAnswers(); stored != nil || !w.hasAnswers() || w.DaysClosed(0) == 0 {
		return stored, nil
	}
	isProvisional := w.DaysClosed(0) < daysAWeek
	candidates := []plan.Stretch{w.ShippedLike(w.LastWeek(0), 0)}
	if !isProvisional {
		candidates = []plan.Stretch{w.ShippedWeeks(0), w.FirstWeek(0)}
	}
	for _, s := range slices.DeleteFunc(candidates, plan.Stretch.IsEmpty) {
		counted, err := w.answersOver(s, nil)
		if err != nil {
			return nil, err
		}
		if found := counted.asBaseline(); found != nil {
			found.Baseline.Provisional = isProvisional
			return found, nil
		}
	}
	return nil, nil //nolint:nilnil // there is none yet
}

// answers are those of a stretch, in some bins.
type answers struct {
	report.AnswerCounts
	bins  report.AnswerDrift
	units int
	// lastSign and lastAnswer are as in join.Faults.
	lastSign, lastAnswer int64
}

// asBaseline is nil for too few.
func (a answers) asBaseline() *report.AnswerDrift {
	if a.units < plan.LeastUnits {
		return nil
	}
	a.bins.Baseline = &a.AnswerCounts
	return &a.bins
}

// answersOver counts them in the bins of a baseline or, if that is nil, in bins of their own.
func (w watching) answersOver(s plan.Stretch, baseline *report.AnswerDrift) (a answers, err error) {
	l := w.Live
	l.Phase, l.Losses, l.DecidingOnly = w.Phase.AnswersDuring(s), nil, false
	a.Dates = w.datesOf(s)
	l.inspect = func(f *facts, _ verdict.Evidence) {
		a.lastSign, a.lastAnswer = f.events.LastSign, f.events.LastAnswer
		served := f.arms[0][unlabelledTable]
		a.units = served.Units()
		if served.Rows() == 0 {
			return
		}
		if baseline == nil {
			baseline = f.binsFor(served)
		}
		a.bins = *baseline
		a.Counts = f.countIn(baseline, served)
	}
	_, err = l.Report(w.ctx)
	return a, err
}

func (s *study) binsFor(served accumulate.Table) *report.AnswerDrift {
	if s.plan.Task.Answer != known.Class {
		return &report.AnswerDrift{Edges: edgesOf(sampleOf(served))}
	}
	ranked, _ := byFrequency(accumulate.Count(served, accumulate.Answer), s.classes.Texts)
	bins := new(report.AnswerDrift)
	for _, class := range ranked[:min(len(ranked), mostWatchedClasses)] {
		bins.Classes = append(bins.Classes, s.classes.Texts[class])
	}
	return bins
}

func (s *study) countIn(bins *report.AnswerDrift, served accumulate.Table) []int {
	if bins.Classes == nil {
		edges := accumulate.Edges(bins.Edges)
		return driftBinning{bins: len(edges) + 1, binsOf: edges.Bins}.count(served).asRows(served.Rows())
	}
	counts := make([]int, len(bins.Classes)+1)
	for class, rows := range accumulate.Count(served, accumulate.Answer) {
		bin := slices.Index(bins.Classes, s.classes.Texts[class])
		if bin < 0 {
			bin = len(bins.Classes)
		}
		counts[bin] += rows
	}
	return counts
}
