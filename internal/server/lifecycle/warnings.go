package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// warning says what someone who changes an experiment should know, or is empty.
func (m Manager) warning(before, after experiments.Experiment) string {
	if before.Phase == 0 || after.Phase < before.Phase { // or Redis has lost it, and it is new
		return m.asHoldout(before, after)
	}
	now := m.Catalog.Now()
	warnings := []string{m.asHoldout(before, after), plan.Forfeit(before, after, now), aboutWatch(before, after)}
	was, is := before.Phases[before.Phase-1].Periods, after.Phases[after.Phase-1].Periods
	switch {
	case after.Winner != before.Winner && after.Winner != "" && after.Weights()[after.Winner] == 0:
		warnings = append(warnings, after.Winner+" was dropped, and every eligible unit now gets it.")
	case after.Winner != before.Winner && after.Winner != "" && isShadowed(after, after.Winner):
		warnings = append(warnings, after.Winner+" has only scored in the shadow, and every eligible unit now gets it.")
	case after.Phase > before.Phase && after.Status == experiments.Stopped: // for a watch
	case after.Phase > before.Phase:
		warnings = append(warnings, backInService(before), backToTheDefinition(before, after))
	case len(is) > len(was) && !is[len(is)-1].Elsewhere:
		warnings = append(warnings, m.heldOut(after, is[len(is)-1].Start))
		if after.Allocation == experiments.Thompson {
			warnings = append(warnings, "Thompson sampling will set the shares of the live variants again after a daily report.")
		}
	}
	return strings.Join(slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }), " ")
}

// aboutWatch is the warning on ending a watch, or on beginning one that can find no harm. It may be empty.
func aboutWatch(before, after experiments.Experiment) string {
	was, is := before.Entry().WatchedShare > 0, after.Entry().WatchedShare > 0
	switch {
	case is && after.Phase > before.Phase && after.WatchedMetrics() == nil:
		return "No deciding metric is a model metric, a mean, a quantile or a ratio, so the watch will have no verdict."
	case was && is && after.Phase > before.Phase:
		return "This begins a new watch, whose baseline is its own first week."
	case was && !is && after.Status == experiments.Stopped:
		return "This ends the watch."
	}
	return ""
}

func isShadowed(e experiments.Experiment, variant string) bool {
	return plan.DesignOf(e.Definition).Traits().ServesControl && variant != e.Variants[0].Key
}

// heldOut names the experiments from which a holdout took units at a time.
func (m Manager) heldOut(holdout experiments.Experiment, at time.Time) string {
	var keys []string
	for _, e := range m.Catalog.View().All {
		if e.Holdout == holdout.Key && e.Phase > 0 &&
			slices.Contains(plan.WithHoldout(e, e.Phase, holdout).Phases[e.Phase-1].Changes, experiments.Change{Time: at, Field: plan.HoldoutChange}) {
			keys = append(keys, e.Key)
		}
	}
	if len(keys) == 0 {
		return ""
	}
	return "A larger control in this holdout takes enrolled units from their variant in " + strings.Join(keys, ", ") + ", which dilutes any effect there."
}

// asHoldout says what a change does to the experiments that have this one for their holdout, or is empty.
func (m Manager) asHoldout(before, after experiments.Experiment) string {
	var keys []string
	all := m.Catalog.View().All
	for i := range all {
		if e := &all[i]; e.Holdout == after.Key && (e.Status == experiments.Running || e.Status == experiments.Stopped && e.Winner != "") {
			keys = append(keys, e.Key)
		}
	}
	var effect string
	switch was, is := before.Status == experiments.Running, after.Status == experiments.Running; {
	case keys == nil:
	case was && !is:
		effect = "While it does not run, nobody is held out, so its control's units get their treatments."
	case is && (!was || after.Phase > before.Phase):
		effect = "Units that have their treatments now will be held out of them, which dilutes any effect there."
	case is && *after.Traffic < *before.Traffic:
		effect = "The units that a lower traffic leaves out are no longer held out, and get their treatments."
	case is && *after.Traffic > *before.Traffic:
		effect = "A higher traffic takes further units from their treatments, which dilutes any effect there."
	}
	if effect == "" {
		return ""
	}
	return "This is the holdout of " + strings.Join(keys, ", ") + ". " + effect
}

// backInService is the warning on restarting an experiment that does not run, or empty.
func backInService(before experiments.Experiment) string {
	switch {
	case before.Status == experiments.Running:
		return ""
	case before.Winner != "":
		return "This ends the rollout of " + before.Winner + ": units are split among the variants again."
	}
	return fmt.Sprintf("It is %s, and a restart serves the treatments again at once.", before.Status)
}

// backToTheDefinition is the warning on restarting a phase that was reweighted, or empty.
func backToTheDefinition(before, after experiments.Experiment) string {
	was, is := before.Weights(), after.Weights()
	served := maps.Clone(was)
	maps.DeleteFunc(served, func(_ string, weight float64) bool { return weight == 0 })
	if len(before.Phases[before.Phase-1].Periods) == 0 || maps.Equal(served, is) {
		return ""
	}
	warning := "The new phase has the weights of the definition, not those that the last one ended with."
	back := slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(key string) bool { return was[key] > 0 || is[key] == 0 })
	if len(back) > 0 {
		warning += " That brings back what was dropped: " + strings.Join(back, ", ") + "."
	}
	return warning
}
