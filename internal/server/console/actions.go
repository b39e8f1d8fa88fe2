package console

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// action is a button in an experiment's heading, which asks before it acts.
type action struct {
	// Name is its route.
	Name, Label string
	// effect says what it would do to this experiment. It is nil where Effect holds for all.
	Effect  string
	effect  func(experiments.Experiment) string
	done    string
	offered func(e experiments.Experiment, now time.Time) bool
	// ask, if set, returns the inputs that read reads.
	ask  func(experiments.Experiment) []input
	read formReader
	// warning, if set, takes the place of the one that the action has with an empty form.
	warning func(warn func(lifecycle.Action) string) string
}

// formReader reads a button's form into what it asks for.
type formReader func(experiments.Experiment, url.Values) (lifecycle.Action, error)

func withoutInput(action lifecycle.Action) formReader {
	return func(experiments.Experiment, url.Values) (lifecycle.Action, error) { return action, nil }
}

func while(allowed ...experiments.Status) func(experiments.Experiment, time.Time) bool {
	return func(e experiments.Experiment, _ time.Time) bool { return slices.Contains(allowed, e.Status) }
}

var actions = []action{{
	Name: "start", Label: "Start", done: "Started.", effect: startEffect,
	offered: func(e experiments.Experiment, now time.Time) bool {
		return e.Status == experiments.Draft || scheduled(e, now)
	},
	ask: func(e experiments.Experiment) []input {
		return []input{whenInput(e, "Leave it empty to start now.")}
	},
	read: readStart,
}, {
	Name: "resume", Label: "Resume", done: "Resumed.", Effect: "The same phase goes on, and units get the variants that they had.",
	offered: while(experiments.Paused), read: withoutInput(lifecycle.Resume()),
}, {
	Name: "ramp", Label: "Ramp", done: "The traffic is changed.", effect: rampEffect,
	offered: func(e experiments.Experiment, now time.Time) bool {
		takesAllTraffic := plan.DesignOf(e.Definition).Traits().HasBlocks
		return while(experiments.Running, experiments.Paused)(e, now) && !takesAllTraffic
	},
	ask: func(e experiments.Experiment) []input {
		return []input{{Name: "traffic", Label: "Traffic, % of eligible units", Value: percentText(*e.Traffic)}}
	},
	read: readTraffic(lifecycle.Ramp), warning: rampWarning,
}, {
	Name: "canary", Label: "Start a canary", done: "The canary has begun, in a new phase.",
	Effect: "The shadow test ends. A new phase splits this share of the units among the variants, and serves them. " +
		"It leaves out any that the latest report has found worse.",
	offered: func(e experiments.Experiment, now time.Time) bool {
		isShadowTest := plan.DesignOf(e.Definition).Traits().ServesControl
		return isShadowTest && while(experiments.Running, experiments.Paused, experiments.Stopped)(e, now)
	},
	ask: func(experiments.Experiment) []input {
		return []input{{Name: "traffic", Label: "Traffic, % of eligible units", Value: "5"}}
	},
	read: readTraffic(lifecycle.Canary),
}, {
	Name: "advance", Label: "Next round", done: "The next round has begun.",
	Effect: "This round ends, and the one that the latest report proposes begins. A round that is invalid is repeated.",
	offered: func(e experiments.Experiment, now time.Time) bool {
		return e.Tuning != nil && while(experiments.Running, experiments.Paused)(e, now)
	},
	read: withoutInput(lifecycle.Advance()),
}, {
	Name: "pause", Label: "Pause", done: "Paused.", Effect: "Everyone gets the control until you resume.",
	offered: while(experiments.Running),
	read:    withoutInput(lifecycle.Pause()),
}, {
	Name: "stop", Label: "Stop", done: "Stopped. Everyone gets the control.", effect: stopEffect,
	offered: func(e experiments.Experiment, _ time.Time) bool {
		return e.Status == experiments.Running || e.Status == experiments.Paused || e.Status == experiments.Stopped && e.Winner != ""
	},
	ask: func(e experiments.Experiment) []input {
		return []input{whenInput(e, "Leave it empty to stop now. A past time is for an experiment that ran elsewhere.")}
	},
	read: readStop,
}, {
	Name: "rollout", Label: "Roll out", done: "Rolled out.", effect: rolloutEffect,
	offered: while(experiments.Running, experiments.Paused, experiments.Stopped), ask: askForWinner,
	read: readRollOut, warning: rolloutWarning,
}, {
	Name: "restart", Label: "Restart", done: "Restarted in a new phase.",
	Effect:  "A new phase places units afresh and is analysed alone. To change variants or weights with it, use the Definition tab.",
	offered: while(experiments.Running, experiments.Paused, experiments.Stopped),
	read:    withoutInput(lifecycle.Restart(lifecycle.Unchanged)),
}, {
	Name: "archive", Label: "Archive", done: "Archived.", effect: archiveEffect,
	offered: while(experiments.Draft, experiments.Stopped),
	read:    withoutInput(lifecycle.Archive()),
}}

func whenInput(e experiments.Experiment, hint string) input {
	return input{Name: "at", Label: "When (" + e.Timezone + ")", Type: "datetime-local", Hint: hint}
}

// readWhen gives zero for an empty input.
func readWhen(e experiments.Experiment, form url.Values) (at time.Time, err error) {
	zone, err := time.LoadLocation(e.Timezone)
	if err != nil || form.Get("at") == "" {
		return at, err
	}
	if at, err = time.ParseInLocation("2006-01-02T15:04", form.Get("at"), zone); err != nil {
		return at, invalid("at", "must be a date and time, such as 2026-03-15T09:30")
	}
	return at, nil
}

func readStart(e experiments.Experiment, form url.Values) (lifecycle.Action, error) {
	at, err := readWhen(e, form)
	return lifecycle.Start(at), err
}

func readStop(e experiments.Experiment, form url.Values) (lifecycle.Action, error) {
	at, err := readWhen(e, form)
	return lifecycle.Stop("", at), err
}

const needsPercent = "must be a percentage from 0 to 100"

func readTraffic(action func(share float64) lifecycle.Action) formReader {
	return func(_ experiments.Experiment, form url.Values) (lifecycle.Action, error) {
		share, err := parsePercent(form.Get("traffic"))
		if err != nil || share < 0 || share > 1 {
			return lifecycle.Action{}, invalid("traffic", needsPercent)
		}
		return action(share), nil
	}
}

// askForWinner chooses for nobody: the first of the list could be rolled out by a slip.
func askForWinner(e experiments.Experiment) []input {
	in := input{Name: "variant", Label: "Variant", Value: e.Winner, Placeholder: "Choose…", Options: []string{""}}
	var dropped []string
	for _, v := range e.Variants {
		if in.Options = append(in.Options, v.Key); e.Weights()[v.Key] == 0 {
			dropped = append(dropped, v.Key)
		}
	}
	if dropped != nil {
		in.Hint = "Dropped in this phase: " + strings.Join(dropped, ", ") + "."
	}
	if e.WatchedMetrics() == nil {
		return []input{in}
	}
	return []input{in, {
		Name: "watch", Label: "Watch it afterwards, in % of units", Placeholder: "Not at all",
		Hint: "Those units are still logged, and each day's report says whether it has degraded on " +
			strings.Join(e.WatchedMetrics(), ", ") + ".",
	}}
}

func readRollOut(_ experiments.Experiment, form url.Values) (lifecycle.Action, error) {
	if form.Get("variant") == "" {
		return lifecycle.Action{}, invalid("variant", "choose the variant to roll out")
	}
	if strings.TrimSpace(form.Get("watch")) == "" {
		return lifecycle.RollOut(form.Get("variant")), nil
	}
	share, err := parsePercent(form.Get("watch"))
	if err != nil || share <= 0 || share > 1 {
		return lifecycle.Action{}, invalid("watch", "must be a percentage over 0 and up to 100, or empty")
	}
	return lifecycle.RollOutAndWatch(form.Get("variant"), experiments.Watching{Share: &share}), nil
}

func (s *console) act(a action) func(*gin.Context, experiments.Experiment) error {
	return func(c *gin.Context, e experiments.Experiment) error {
		form := c.Request.PostForm
		err := s.change(c, e.Key, func(ctx context.Context, request catalog.Request) error {
			asked, err := a.read(e, form)
			if err != nil {
				return err
			}
			_, err = s.lifecycle.Do(ctx, request, asked)
			return err
		})
		if err == nil {
			return done(c, e.Key, a.Name)
		}
		p := s.reportPage(c, e)
		p.Problem = s.problemOf(c, err)
		for _, o := range p.Frame.Actions {
			for i := 0; i < len(o.Inputs) && o.Name == a.Name; i++ {
				in := &o.Inputs[i]
				in.Value = form.Get(in.Name)
				if in.Name == p.Problem.Field {
					in.Error = p.Problem.Message
				}
			}
		}
		return s.show(c, "report", p)
	}
}
