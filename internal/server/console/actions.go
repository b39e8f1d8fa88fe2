package console

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// action is a button in an experiment's heading, which asks before it acts.
type action struct {
	// Name is its route, and its name in history.
	Name, Label string
	// effect says what it would do to this experiment. It is nil where Effect holds for all.
	Effect  string
	effect  func(experiments.Experiment) string
	done    string
	offered func(e experiments.Experiment, now time.Time) bool
	// ask, if set, returns the one input that the step reads.
	ask  func(experiments.Experiment) input
	step func(e experiments.Experiment, now time.Time, form url.Values) (experiments.Experiment, error)
	// changesThePast is set where a time in the input must find nobody enrolled since.
	changesThePast bool
	// fromStore takes the place of step where the change rests on a stored report, or on the library.
	fromStore func(*reporting.Reporter, context.Context) catalog.Step
}

func while(allowed ...experiments.Status) func(experiments.Experiment, time.Time) bool {
	return func(e experiments.Experiment, _ time.Time) bool { return slices.Contains(allowed, e.Status) }
}

var actions = []action{{
	Name: "start", Label: "Start", done: "Started.", effect: startEffect,
	offered: func(e experiments.Experiment, now time.Time) bool {
		return e.Status == experiments.Draft || scheduled(e, now)
	},
	ask: func(e experiments.Experiment) input {
		return whenInput(e, "Leave it empty to start now.")
	},
	step: start,
}, {
	Name: "resume", Label: "Resume", done: "Resumed.", Effect: "The same phase goes on, and units get the variants that they had.",
	offered: while(experiments.Paused), step: start,
}, {
	Name: "ramp", Label: "Ramp", done: "The traffic is changed.", effect: rampEffect,
	offered: func(e experiments.Experiment, now time.Time) bool {
		return while(experiments.Running, experiments.Paused)(e, now) && !e.Design.Is(experiments.Switchback)
	},
	ask: func(e experiments.Experiment) input {
		return input{Name: "traffic", Label: "Traffic, % of eligible units", Value: percentText(*e.Traffic)}
	},
	step: ramp,
}, {
	Name: "advance", Label: "Next round", done: "The next round has begun.",
	Effect: "This round ends, and the one that the latest report proposes begins. A round that is invalid is repeated.",
	offered: func(e experiments.Experiment, now time.Time) bool {
		return e.Tuning != nil && while(experiments.Running, experiments.Paused)(e, now)
	},
	fromStore: (*reporting.Reporter).Advance,
}, {
	Name: "pause", Label: "Pause", done: "Paused.", Effect: "Everyone gets the control until you resume.",
	offered: while(experiments.Running),
	step: func(e experiments.Experiment, now time.Time, _ url.Values) (experiments.Experiment, error) {
		return e.Pause(now)
	},
}, {
	Name: "stop", Label: "Stop", done: "Stopped. Everyone gets the control.", effect: stopEffect,
	offered: func(e experiments.Experiment, _ time.Time) bool {
		return e.Status == experiments.Running || e.Status == experiments.Paused || e.Status == experiments.Stopped && e.Winner != ""
	},
	ask: func(e experiments.Experiment) input {
		return whenInput(e, "Leave it empty to stop now. A past time is for an experiment that ran elsewhere.")
	},
	step: func(e experiments.Experiment, now time.Time, form url.Values) (experiments.Experiment, error) {
		at, err := readWhen(e, form)
		if err != nil {
			return e, err
		}
		return e.StopAt("", at, now)
	},
	changesThePast: true,
}, {
	Name: "rollout", Label: "Roll out", done: "Rolled out.", effect: rolloutEffect,
	offered: while(experiments.Running, experiments.Paused, experiments.Stopped), ask: askForWinner, step: rollOut,
}, {
	Name: "restart", Label: "Restart", done: "Restarted in a new phase.",
	Effect:  "A new phase places units afresh and is analysed alone. To change variants or weights with it, use the Definition tab.",
	offered: while(experiments.Running, experiments.Paused, experiments.Stopped),
	fromStore: func(r *reporting.Reporter, ctx context.Context) catalog.Step {
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return r.Catalog.Restart(ctx, e, e.Definition, now)
		}
	},
}, {
	Name: "archive", Label: "Archive", done: "Archived.", effect: archiveEffect,
	offered: while(experiments.Draft, experiments.Stopped),
	step: func(e experiments.Experiment, _ time.Time, _ url.Values) (experiments.Experiment, error) {
		return e.Archive()
	},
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

func start(e experiments.Experiment, now time.Time, form url.Values) (experiments.Experiment, error) {
	at, err := readWhen(e, form)
	if err != nil {
		return e, err
	}
	return e.Start(at, now)
}

const needsPercent = "must be a percentage from 0 to 100"

func ramp(e experiments.Experiment, now time.Time, form url.Values) (experiments.Experiment, error) {
	share, err := parsePercent(form.Get("traffic"))
	if err != nil || share < 0 || share > 1 {
		return e, invalid("traffic", needsPercent)
	}
	d := e.Definition
	d.Traffic = &share
	return e.Edit(d, now)
}

// askForWinner chooses for nobody: the first of the list could be rolled out by a slip.
func askForWinner(e experiments.Experiment) input {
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
	return in
}

func rollOut(e experiments.Experiment, now time.Time, form url.Values) (experiments.Experiment, error) {
	if form.Get("variant") == "" {
		return e, invalid("variant", "choose the variant to roll out")
	}
	return e.Stop(form.Get("variant"), now)
}

func (s *console) act(a action) func(*gin.Context, experiments.Experiment) error {
	return func(c *gin.Context, e experiments.Experiment) error {
		form := c.Request.PostForm
		err := s.change(c, e.Key, func(ctx context.Context, request catalog.Request) error {
			var step catalog.Step = func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
				return a.step(e, now, form)
			}
			if a.fromStore != nil {
				step = a.fromStore(s.Reporter, ctx)
			} else if at, err := readWhen(e, form); a.changesThePast && err == nil {
				step = s.Reporter.Backdated(ctx, at, step)
			}
			_, err := s.Catalog.Change(ctx, request, a.Name, step)
			return err
		})
		if err == nil {
			return done(c, e.Key, a.Name)
		}
		p := s.reportPage(c, e)
		p.Problem = s.problemOf(c, err)
		for _, o := range p.Frame.Actions {
			if o.Name == a.Name && o.Input != nil && o.Input.Name == p.Problem.Field {
				o.Input.Value, o.Input.Error = form.Get(o.Input.Name), p.Problem.Message
			}
		}
		return s.show(c, "report", p)
	}
}
