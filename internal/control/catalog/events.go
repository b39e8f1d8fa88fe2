package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Admit refuses an exposure or prediction that names an experiment, variant or
// phase that never existed: no report would ever show it. It returns the event's
// experiment, or nil for an event that has none.
func (v *View) Admit(e *event.Event) (*experiments.Experiment, error) {
	if e.Type != event.Exposure && e.Type != event.Prediction {
		return nil, nil
	}
	x := v.Find(e.Name)
	if x == nil {
		return nil, &event.Error{Field: "experiment", Message: (&NotFoundError{e.Name}).Error()}
	}
	isNamed := func(variant experiments.Variant) bool { return variant.Key == e.Variant }
	if !slices.ContainsFunc(x.Variants, isNamed) &&
		!slices.ContainsFunc(x.Phases, func(p experiments.Phase) bool { return slices.ContainsFunc(p.Variants, isNamed) }) {
		return nil, &event.Error{Field: "variant", Message: fmt.Sprintf("%s has no variant %q", x.Key, e.Variant)}
	}
	if int(e.Phase) > max(x.Phase, 1) {
		return nil, &event.Error{Field: "phase", Message: fmt.Sprintf("%s has no phase %d", x.Key, e.Phase)}
	}
	if e.Type == event.Prediction && !e.HasAnswer() && hasModel(x, int(e.Phase)) {
		message := "a prediction needs a score, a class or items, since " + x.Key + " has a model"
		return nil, &event.Error{Field: "score", Message: message}
	}
	return x, nil
}

// hasModel goes by the present definition, unless an earlier phase is named.
func hasModel(x *experiments.Experiment, phase int) bool {
	if phase > 0 && phase < x.Phase {
		return x.Phases[phase-1].Definition.Model != nil
	}
	return x.Model != nil
}

// ClusterBy names the attribute whose value an exposure must carry, or is empty. It goes by the event's own phase.
func ClusterBy(x *experiments.Experiment, e *event.Event, now time.Time) string {
	design, at := x.Design, cmp.Or(e.Time, now.UnixNano())
	for _, p := range slices.Backward(x.Phases) {
		if design = x.Design; p.Definition != nil {
			design = p.Definition.Design
		}
		if int(e.Phase) == p.Phase || e.Phase == 0 && p.Start.UnixNano() <= at {
			break
		}
	}
	if design == nil {
		return ""
	}
	return design.By
}
