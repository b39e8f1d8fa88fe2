package join

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Checks returns the health of a phase's events. lost describes those that may be missing.
func (f *Faults) Checks(phase *plan.Phase, answers plan.Answers, lost []report.Loss) []report.Check {
	checks := append(f.design.checks(f, phase), f.strayEvents())
	if phase.Allocation.Bucket(0) != noBucket {
		checks = append(checks, report.Counted("wrong_bucket", f.misplacedUnits, f.units, "Every unit entered the variant that its bucket had.", fmt.Sprintf(
			"%s of %s units entered a variant that their bucket did not have, and are left out. Log the period of the decision with each exposure. If something else assigns the units, record its changes of weights with a past at.",
			report.Count(f.misplacedUnits), report.Count(f.units))))
	}
	if phase.Experiment.Model != nil {
		checks = append(checks, f.modelChecks(phase, answers)...)
	}
	return append(append(checks, f.inputChecks()...),
		report.Counted("late_outcomes", f.lateOutcomes, 0, "No outcome came later than outcome_delay allows.", fmt.Sprintf(
			"%s received later than outcome_delay (%s) allows, by up to %s days in all, so windows may close before their outcomes are in. Raise outcome_delay. After a backfill this is expected.",
			report.Agreeing(f.lateOutcomes, "outcome was", "outcomes were"), phase.Experiment.OutcomeDelay, report.Figure(plan.InDays(f.longestDelay)))),
		report.Counted("wrong_clocks", f.future+f.earlyOutcomes, 0, "No event came in before its own time.", fmt.Sprintf(
			"%s own time, by up to %s, and count only from then. %s left out. Set the senders' clocks right.",
			report.Agreeing(f.future, "event came in before its", "events came in before their"), time.Duration(f.furthestAhead).Round(time.Second), report.Agreeing(f.earlyOutcomes, "outcome came in after its unit's exposure but is dated just before it, and is", "outcomes came in after their unit's exposure but are dated just before it, and are"))),
		report.Counted("differing_repeats", f.differingRepeats, 0, "Every repeat of an event equals the first.", fmt.Sprintf(
			"%s left out. A correction needs a new id, and another batch a new Idempotency-Key.", report.Agreeing(f.differingRepeats, "event has the id of an earlier one but other values, and is", "events have the id of an earlier one but other values, and are"))),
		lostEvents(lost), configChanged(phase))
}

func (f *Faults) multipleExposures() report.Check {
	return report.Counted("multiple_exposures", f.crossedUnits, f.units,
		"No unit saw two variants.",
		fmt.Sprintf("%s of %s units were exposed to more than one variant; they stay in their first. Probably the "+
			"variant is chosen or cached outside Evenhand, or ids are reused. Log the variant from the decision.",
			report.Count(f.crossedUnits), report.Count(f.units)))
}

func (f *Faults) wrongModelCheck() report.Check {
	return report.Counted("wrong_model", f.wrongModel, f.served,
		"Every prediction came from its unit's own variant.",
		fmt.Sprintf("%s of %s served predictions came from another variant's model and are left out. Probably a "+
			"fallback or a cache serves the wrong model. Mend it, or mark such answers with fallback: true, and "+
			"unserved scores with shadow: true.",
			report.Count(f.wrongModel), report.Count(f.served)))
}

func (f *Faults) strayEvents() report.Check {
	c := report.Counted("stray_events", f.earlyUnits+f.unknownVariants+f.earlyPredictions+f.outsidePeriods, 0, "Exposures and predictions fall within the experiment.", fmt.Sprintf(
		"Left out: %s exposed only before the start, %s to a variant that this phase lacks, and %s unit's exposure. To analyse past events, start a new experiment with an earlier at. Log the exposure before the prediction, and keep clocks within 5 seconds.",
		report.Plural(f.earlyUnits, "unit"), report.Plural(f.unknownVariants, "exposure"), report.Agreeing(f.earlyPredictions, "prediction made before its", "predictions made before their")))
	if f.outsidePeriods == c.Count && c.Count > 0 {
		c.Message = ""
	}
	if f.outsidePeriods > 0 {
		c.Message = strings.TrimSpace(fmt.Sprintf("%s left out. Record each change with reweight. %s", report.Agreeing(f.outsidePeriods, "exposure names a period that the phase lacks, or a variant that had no share then, and is", "exposures name a period that the phase lacks, or a variant that had no share then, and are"), c.Message))
	}
	return c
}

func (f *Faults) modelChecks(phase *plan.Phase, answers plan.Answers) []report.Check {
	model := phase.Experiment.Model
	fit := report.Counted("task_mismatch", f.unfitLabels+f.unfitPredictions, 0, "Predictions and labels fit the task.", fmt.Sprintf(
		"%s and %s do not fit a %s task and are left out. Check model.task, model.label.outcome and any model.classes against what is logged.",
		report.Plural(f.unfitLabels, "label"), report.Plural(f.unfitPredictions, "prediction"), model.Task))
	if answers.ClassMismatch != "" {
		fit.Status, fit.Message = report.Fail, answers.ClassMismatch+" Log each class as the labels spell it."
	}
	checks := []report.Check{fit}
	if model.Label.Window > 0 {
		checks = append(checks, f.labelsOutsideWindow(phase))
	}
	if known.TaskNamed(model.Task).Answer == known.Items {
		checks = append(checks, report.Counted("missing_values", answers.EmptyRankings, 0, "Every ranking has an item.", strings.Join(answers.AboutEmpty, " ")+" Check that the model did not fail on them."))
	}
	return checks
}

// labelsOutsideWindow warns when over 1% of an arm's labels are late.
func (f *Faults) labelsOutsideWindow(phase *plan.Phase) report.Check {
	c := report.Check{Check: "labels_outside_window", Status: report.OK, Message: "At most 1% of an arm's labels lie outside the label window."}
	var arms []string
	for arm, labels := range f.labels {
		all := labels.inWindow + labels.late
		if c.Count += labels.late; labels.late > 0 {
			arms = append(arms, fmt.Sprintf("%s of %s in %s", report.Count(labels.late), report.Count(all), phase.Timeline.Variants[arm].Key))
		}
		if 100*labels.late > all {
			c.Status = report.Warn
		}
	}
	if c.Status == report.Warn {
		c.Message = fmt.Sprintf("Some labels lie outside model.label.window (%s) and are not used: %s. Slow labels are often the worst cases, so leaving them out can flatter a model. Lengthen the window.",
			phase.Experiment.Model.Label.Window, strings.Join(arms, ", "))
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
	c := report.Counted(report.LostEvents, len(losses), 0, "Every event that was acknowledged can be read, and no sender has reported a loss.", strings.Join(parts, " "))
	c.Count = events
	return c
}

func configChanged(phase *plan.Phase) report.Check {
	var changes []string
	t := &phase.Timeline
	note := func(what string, at int64) {
		if text := what + " on " + t.Date(at); !slices.Contains(changes, text) {
			changes = append(changes, text)
		}
	}
	for _, c := range t.Changes {
		// The report reads today's settings whatever its as-of, but these act only from their change on.
		if at := c.Time.UnixNano(); !slices.Contains([]string{"payload", "eligibility", plan.HoldoutChange}, c.Field) || at < t.AsOf {
			note(c.Field+" changed", at)
		}
	}
	for _, pause := range t.Paused {
		if pause.From < t.AsOf {
			note("paused", pause.From)
		}
	}
	for _, at := range phase.Audience.Lowerings(min(t.AsOf, t.Until)) {
		note("traffic lowered", at)
	}
	return report.Counted("config_changed", len(changes), 0, "No payload, threshold, label, rule or decision changed after the start, and no unit lost its variant to a pause or a lower traffic.",
		"After the start: "+strings.Join(changes, "; ")+". The results mix what came before and after, and settings chosen with the data in view flatter it. For a clean answer, restart.")
}
