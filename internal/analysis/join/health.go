package join

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// transit is how long an event may be on its way without being late: batching and a retry or two.
const transit = int64(time.Minute)

// faults counts what the join left out or found amiss.
type faults struct {
	units, crossedUnits, earlyUnits   int
	unknownVariants, earlyPredictions int
	served, wrongModel                int
	unfitPredictions, unfitLabels     int
	lateOutcomes, earlyOutcomes       int
	differingRepeats, future          int
	furthestAhead                     int64
	longestDelay                      int64
	// labels is indexed by arm.
	labels []labelCounts
}

// labelCounts counts the served predictions that got a label in their window, and those that got one only outside it.
type labelCounts struct{ inWindow, late int }

func (j *Joiner) countLate(since int64) {
	for stream, windowed := range j.windowed {
		if !windowed {
			continue
		}
		for _, r := range j.streams[stream] {
			if delay := r.Received - r.Time; r.Time >= since && delay > j.delay+transit {
				j.faults.lateOutcomes++
				j.faults.longestDelay = max(j.faults.longestDelay, delay)
			}
		}
	}
}

// countEarly counts the outcomes that only a slow clock puts before the exposure: by the service's, they came soon after it.
func (j *Joiner) countEarly(exposure *Row) {
	for _, stream := range j.streams[FirstOutcome:] {
		for _, r := range between(stream, exposure.Time-transit, exposure.Time-skew-1) {
			if r.Received > exposure.Received && r.Received-exposure.Time < transit {
				j.faults.earlyOutcomes++
			}
		}
	}
}

func (j *Joiner) checks(lost []report.Loss) []report.Check {
	f := j.faults
	checks := []report.Check{
		report.Counted("multiple_exposures", f.crossedUnits, f.units, "No unit saw two variants.", fmt.Sprintf(
			"%s of %s units were exposed to more than one variant; they stay in their first. Probably the variant is chosen or cached outside Evenhand, or ids are reused. Log the variant from the decision.",
			report.Count(f.crossedUnits), report.Count(f.units))),
		report.Counted("wrong_model", f.wrongModel, f.served, "Every prediction came from its unit's own variant.", fmt.Sprintf(
			"%s of %s served predictions came from another variant's model and are left out. Probably a fallback or a cache serves the wrong model. Mend it, or mark unserved scores with shadow: true.",
			report.Count(f.wrongModel), report.Count(f.served))),
		report.Counted("stray_events", f.earlyUnits+f.unknownVariants+f.earlyPredictions, 0, "Exposures and predictions fall within the experiment.", fmt.Sprintf(
			"Left out: %s units exposed only before the start, %s exposures to a variant that this phase lacks, and %s predictions made before their unit's exposure. To analyse past events, start a new experiment with an earlier at. Log the exposure before the prediction, and keep clocks within 5 seconds.",
			report.Count(f.earlyUnits), report.Count(f.unknownVariants), report.Count(f.earlyPredictions))),
	}
	if j.model != nil {
		checks = append(checks, j.modelChecks()...)
	}
	return append(checks,
		report.Counted("late_outcomes", f.lateOutcomes, 0, "No outcome came later than outcome_delay allows.", fmt.Sprintf(
			"%s outcomes were received later than outcome_delay (%s) allows, by up to %s days in all, so windows may close before their outcomes are in. Raise outcome_delay. After a backfill this is expected.",
			report.Count(f.lateOutcomes), j.experiment.OutcomeDelay, report.Figure(inDays(f.longestDelay)))),
		report.Counted("wrong_clocks", f.future+f.earlyOutcomes, 0, "No event came in before its own time.", fmt.Sprintf(
			"%s events came in before their own time, by up to %s, and count only from then. %s outcomes came in after their unit's exposure but are dated just before it, and are left out. Set the senders' clocks right.",
			report.Count(f.future), time.Duration(f.furthestAhead).Round(time.Second), report.Count(f.earlyOutcomes))),
		report.Counted("differing_repeats", f.differingRepeats, 0, "Every repeat of an event equals the first.", fmt.Sprintf(
			"%s events have the id of an earlier one but other values, and are left out. A correction needs a new id, and another batch a new Idempotency-Key.", report.Count(f.differingRepeats))),
		lostEvents(lost), j.configChanged())
}

func (j *Joiner) modelChecks() []report.Check {
	f := j.faults
	fit := report.Counted("task_mismatch", f.unfitLabels+f.unfitPredictions, 0, "Predictions and labels fit the task.", fmt.Sprintf(
		"%s labels and %s predictions do not fit a %s task and are left out. Check model.task and model.label.outcome against what is logged.",
		report.Count(f.unfitLabels), report.Count(f.unfitPredictions), j.model.task))
	if mismatch := j.analyzer.ClassMismatch(); mismatch != "" {
		fit.Status, fit.Message = report.Fail, mismatch+" Log each class as the labels spell it."
	}
	checks := []report.Check{fit}
	if j.model.window > 0 {
		checks = append(checks, j.labelsOutsideWindow())
	}
	if j.model.task == experiments.Ranking {
		empty, sentences := j.analyzer.EmptyRankings()
		checks = append(checks, report.Counted("missing_values", empty, 0, "Every ranking has an item.", strings.Join(sentences, " ")+" Check that the model did not fail on them."))
	}
	return checks
}

// labelsOutsideWindow warns when over 1% of an arm's labels are late.
func (j *Joiner) labelsOutsideWindow() report.Check {
	c := report.Check{Check: "labels_outside_window", Status: report.OK, Message: "At most 1% of an arm's labels lie outside the label window."}
	var arms []string
	for arm, labels := range j.faults.labels {
		all := labels.inWindow + labels.late
		if c.Count += labels.late; labels.late > 0 {
			arms = append(arms, fmt.Sprintf("%s of %s in %s", report.Count(labels.late), report.Count(all), j.query.Variants[arm]))
		}
		if 100*labels.late > all {
			c.Status = report.Warn
		}
	}
	if c.Status == report.Warn {
		c.Message = fmt.Sprintf("Some labels lie outside model.label.window (%s) and are not used: %s. Slow labels are often the worst cases, so leaving them out can flatter a model. Lengthen the window.",
			experiments.Duration(j.model.window), strings.Join(arms, ", "))
	}
	return c
}

func lostEvents(losses []report.Loss) report.Check {
	const described = 5
	var parts []string
	events := 0
	for i, l := range losses {
		if l.Accepted {
			l.Message += " (Accepted.)"
		}
		if events += l.Events; i < described {
			parts = append(parts, l.Message)
		}
	}
	if more := len(losses) - described; more > 0 {
		parts = append(parts, fmt.Sprintf("The JSON report lists %d more under losses.", more))
	}
	c := report.Counted("lost_events", len(losses), 0, "Every event that was acknowledged can be read, and no sender has reported a loss.", strings.Join(parts, " "))
	c.Count = events
	return c
}

func (j *Joiner) configChanged() report.Check {
	var changes []string
	note := func(what string, at time.Time) {
		if text := what + " on " + j.timeline.date(at); !slices.Contains(changes, text) {
			changes = append(changes, text)
		}
	}
	for _, c := range j.timeline.Changes {
		// The report reads today's settings whatever its as-of, but a payload or a rule acts only from its change on.
		if c.Field != "payload" && c.Field != "eligibility" || c.Time.Before(j.timeline.asOf) {
			note(c.Field+" changed", c.Time)
		}
	}
	for _, pause := range j.timeline.Pauses {
		if pause.Start.Before(j.timeline.asOf) {
			note("paused", pause.Start)
		}
	}
	for _, r := range j.audience.dropOuts(min(j.query.AsOf, j.timeline.end)) {
		if r.lowered {
			note("traffic lowered", time.Unix(0, r.from))
		}
	}
	return report.Counted("config_changed", len(changes), 0, "No payload, threshold, label, rule or decision changed after the start, and no unit lost its variant to a pause or a lower traffic.",
		"After the start: "+strings.Join(changes, "; ")+". The results mix what came before and after, and settings chosen with the data in view flatter it. For a clean answer, restart.")
}
