package console

import (
	"context"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// offer is an action that fits an experiment now.
type offer struct {
	action
	Inputs []input
	// Warning says what it would give up, or do that its name does not tell.
	Warning string
	// Harms has, by variant, the warning on choosing one that has been found harmful.
	Harms map[string]string
}

// HasError reports whether its form was refused for one of its inputs.
func (o offer) HasError() bool {
	return slices.ContainsFunc(o.Inputs, func(in input) bool { return in.Error != "" })
}

func startEffect(e experiments.Experiment) string {
	return percentText(*e.Traffic) + "% of eligible units are enrolled. After that, the variants and their weights can no longer be edited freely."
}

func rampEffect(e experiments.Experiment) string {
	if e.Sticky {
		return "Enrolled units keep their variant, whatever the traffic. It only sets how many new ones enter."
	}
	return "Raising it enrols more units, and moves nobody. Lowering it gives the control to the enrolled units that then lie outside it."
}

func stopEffect(e experiments.Experiment) string {
	if e.Winner != "" {
		return "The rollout of " + e.Winner + " ends, and everyone gets the control."
	}
	return "The phase ends, and everyone gets the control. It cannot be resumed."
}

func rolloutEffect(e experiments.Experiment) string {
	effect := "Every eligible unit gets this variant"
	if *e.Traffic < 1 || e.Layer != nil {
		effect += ", not only those that the traffic or a layer let in"
	}
	if e.Holdout != "" {
		effect += ", but for the control of the holdout"
	}
	if e.Entry().WatchedShare > 0 {
		return effect + ". The present watch ends."
	}
	if e.Status == experiments.Stopped {
		return effect + "."
	}
	return effect + ". The phase ends."
}

func archiveEffect(e experiments.Experiment) string {
	if e.Winner != "" {
		return "The rollout of " + e.Winner + " ends, and everyone gets the control. This cannot be undone. Reports and history stay."
	}
	return "This cannot be undone. Reports and history stay."
}

// rampWarning lets a ramp to 0 stand for any lower traffic.
func rampWarning(warn func(lifecycle.Action) string) string {
	if warning := warn(lifecycle.Ramp(0)); warning != "" {
		return "If you lower it: " + warning
	}
	return ""
}

// rolloutWarning has what holds whichever variant is chosen.
func rolloutWarning(warn func(lifecycle.Action) string) string { return warn(lifecycle.RollOut("")) }

func (s *console) warning(a action, e experiments.Experiment) string {
	warn := func(asked lifecycle.Action) string { return s.lifecycle.WarningBefore(e, asked) }
	if a.warning != nil {
		return a.warning(warn)
	}
	asked, err := a.read(e, nil)
	if err != nil {
		return ""
	}
	return warn(asked)
}

func (s *console) offers(ctx context.Context, e experiments.Experiment) (list []offer) {
	for _, a := range actions {
		if !a.offered(e, s.Now()) {
			continue
		}
		o := offer{action: a, Warning: s.warning(a, e)}
		if a.effect != nil {
			o.Effect = a.effect(e)
		}
		if a.Name == "rollout" {
			o.Harms = s.lifecycle.HarmWarnings(ctx, e)
		}
		if a.ask != nil {
			o.Inputs = a.ask(e)
		}
		for i, in := range o.Inputs {
			o.Inputs[i].ID = a.Name + "-" + in.Name
		}
		list = append(list, o)
	}
	return list
}
