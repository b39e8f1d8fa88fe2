package join

import (
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// transit is how long an event may be on its way without being late: batching and a retry or two.
const transit = int64(time.Minute)

// Faults counts what the join left out or found amiss.
type Faults struct {
	// Units counts all that were enrolled. Of those, CrossedUnits saw a foreign variant too, and MisplacedUnits entered
	// a variant that their bucket did not have. EarlyUnits were exposed only before the start.
	Units, CrossedUnits, MisplacedUnits, EarlyUnits int
	// UnitsOnDayOfChange entered on the date of a reweight, at no known time.
	UnitsOnDayOfChange int
	// These count the exposures that could enrol nobody.
	UnknownVariants, OutsidePeriods, WithoutCluster int
	// Served counts all served predictions. Of those, WrongModel came from a foreign variant.
	Served, WrongModel int
	// OffScale counts the scores that are no probability, and that were set against the default threshold.
	OffScale int
	// EarlyPredictions came before their unit's exposure.
	EarlyPredictions int
	// These count the rows that do not fit the model's task.
	UnfitPredictions, UnfitLabels int
	// LateOutcomes were received later than outcome_delay allows, by up to LongestDelay in all.
	LateOutcomes int
	LongestDelay int64
	// SlowEvents were received after their unit's exposure, but are dated just before it.
	SlowEvents int
	// Future counts the events that were received before their own time, by up to FurthestAhead.
	Future        int
	FurthestAhead int64
	// LastSign is the time of the latest exposure or served prediction, and LastAnswer of the latter. Only a watch sets
	// them.
	LastSign, LastAnswer int64
	// These have the id of an earlier event, but other values. An outcome's then count, and no other event's do.
	CorrectedOutcomes, DifferingRepeats int
	// LinkedOutcomes came under another id of their unit.
	LinkedOutcomes int

	// Labels and Answers go by the arm of the unit.
	Labels  []LabelCounts
	Answers []AnswerCounts
	// Claimed counts, by stream, the outcomes of enrolled units since the phase's start.
	Claimed []int
	// Activity counts the exposures and predictions of each scan.Day, from that of the phase's start.
	Activity accumulate.Counts
	Lags     Lags
	Inputs   []Input
	Matches  []Match
	Design   DesignCounts
}

// newFaults has room for what goes by arm.
func newFaults(arms int) Faults {
	f := Faults{Labels: make([]LabelCounts, arms), Answers: make([]AnswerCounts, arms)}
	for arm := range f.Answers {
		f.Answers[arm].Missing = make([]int, arms)
	}
	return f
}

// LabelCounts counts an arm's served predictions.
type LabelCounts struct {
	// InWindow got a label in their window, and Late got one only outside it. That of the SoonAfter came within the
	// span of one more window.
	InWindow, Late, SoonAfter int
	// Closed counts those whose window has closed. WatchedAfter adds up how much of that further span each has had.
	Closed       int
	WatchedAfter float64
	// Of those that are left with no label, not even a default, LeftLate were late, and LeftCensored were censored.
	LeftLate, LeftCensored int
}

// Merge adds the faults of another part of the units.
func (f *Faults) Merge(other Faults) {
	f.Units += other.Units
	f.CrossedUnits += other.CrossedUnits
	f.EarlyUnits += other.EarlyUnits
	f.UnitsOnDayOfChange += other.UnitsOnDayOfChange
	f.UnknownVariants += other.UnknownVariants
	f.EarlyPredictions += other.EarlyPredictions
	f.OutsidePeriods += other.OutsidePeriods
	f.MisplacedUnits += other.MisplacedUnits
	f.Served += other.Served
	f.OffScale += other.OffScale
	f.WrongModel += other.WrongModel
	f.UnfitPredictions += other.UnfitPredictions
	f.UnfitLabels += other.UnfitLabels
	f.LateOutcomes += other.LateOutcomes
	f.SlowEvents += other.SlowEvents
	f.DifferingRepeats += other.DifferingRepeats
	f.CorrectedOutcomes += other.CorrectedOutcomes
	f.LastSign = max(f.LastSign, other.LastSign)
	f.LastAnswer = max(f.LastAnswer, other.LastAnswer)
	f.Future += other.Future
	f.WithoutCluster += other.WithoutCluster
	f.FurthestAhead = max(f.FurthestAhead, other.FurthestAhead)
	f.LongestDelay = max(f.LongestDelay, other.LongestDelay)
	f.Design.merge(other.Design)
	f.LinkedOutcomes += other.LinkedOutcomes
	f.Activity.Merge(&other.Activity)
	f.Lags.merge(other.Lags)
	for stream, n := range other.Claimed {
		f.Claimed[stream] += n
	}
	for i, in := range other.Inputs {
		f.Inputs[i].merge(in)
	}
	for i, m := range other.Matches {
		f.Matches[i].merge(m)
	}
	for arm, labels := range other.Labels {
		f.Labels[arm].Add(labels)
		f.Answers[arm].add(other.Answers[arm])
	}
}

// Add takes in other predictions.
func (c *LabelCounts) Add(other LabelCounts) {
	c.InWindow += other.InWindow
	c.Late += other.Late
	c.SoonAfter += other.SoonAfter
	c.Closed += other.Closed
	c.WatchedAfter += other.WatchedAfter
	c.LeftLate += other.LeftLate
	c.LeftCensored += other.LeftCensored
}

// Describe adds to a report what only the join knows: of the design, and of why predictions have no label.
func (f *Faults) Describe(r *report.Report, phase *plan.Phase) {
	f.Design.describe(r)
	if phase.Experiment.Model == nil {
		return
	}
	r.Disagreement = f.disagreement(phase)
	for arm := range r.Variants {
		v, counts := &r.Variants[arm], f.Labels[arm]
		if phase.Design.Traits().ServesControl {
			counts = f.Labels[0]
		}
		v.Late = counts.Late
		v.States = &report.States{
			Labelled:   v.Labelled,
			Pending:    v.Pending,
			Late:       counts.LeftLate,
			Censored:   counts.LeftCensored,
			Unlabelled: v.Predictions - v.Labelled - counts.LeftLate - counts.LeftCensored,
		}
	}
}

// countCrossed counts the unit if it was also exposed to a foreign variant.
func (j *Joiner) countCrossed() {
	for _, exposure := range j.streams[scan.Exposures] {
		if j.armOf(exposure) != unknownArm && j.isForeign(exposure) && j.inPhase(exposure) {
			j.faults.CrossedUnits++
			return
		}
	}
}

// countOutcomes looks for faults in the unit's outcomes since its exposure.
func (j *Joiner) countOutcomes() {
	since := j.exposure.Time - plan.Skew
	j.countLate(since)
	j.countInputs(since)
}

// countTraffic counts an enrolled unit's events, before its design has narrowed them.
func (j *Joiner) countTraffic() {
	t, firstDay := j.timeline, scan.Day(j.timeline.From)
	for _, stream := range []int{scan.Exposures, scan.Predictions} {
		for _, r := range between(j.streams[stream], t.From, t.Until-1) {
			j.faults.Activity.Add(scan.Day(r.Time)-firstDay, 1)
		}
	}
	for stream := scan.FirstOutcome; stream < len(j.streams); stream++ {
		j.faults.Claimed[stream] += len(between(j.streams[stream], t.From, plan.Forever))
	}
	j.noteLags()
}

// Ownership says how outcomes found their units. It is nil where all named their own.
func (f *Faults) Ownership(found scan.Ownership) *report.Ownership {
	if found.LinkedIDs+found.NoPrediction+found.SeveralUnits == 0 {
		return nil
	}
	return &report.Ownership{
		ThroughLinks: f.LinkedOutcomes, LinkedIDs: found.LinkedIDs, SharedIDs: found.SharedIDs,
		NoPrediction: found.NoPrediction, SeveralUnits: found.SeveralUnits,
	}
}

// countUnlabelled counts why served requests have no label, once labelRequests has run.
func (j *Joiner) countUnlabelled() {
	counts := &j.faults.Labels[j.armOf(j.exposure)]
	for i := range j.unit.Requests {
		switch r := &j.unit.Requests[i]; {
		case r.State != plan.Unlabelled || !r.Served:
		case r.Late:
			counts.LeftLate++
		case r.Censored:
			counts.LeftCensored++
		}
	}
}

func (j *Joiner) countLate(since int64) {
	for stream, windowed := range j.windowed {
		if !windowed {
			continue
		}
		for _, r := range j.streams[stream] {
			if delay := r.Received - r.Time; r.Time >= since && delay > j.outcomeDelay+transit {
				j.faults.LateOutcomes++
				j.faults.LongestDelay = max(j.faults.LongestDelay, delay)
			}
		}
	}
}
