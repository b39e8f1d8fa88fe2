package console

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// action is a button in an experiment's heading, which asks before it acts.
type action struct {
	// Name is its route, and its name in history.
	Name, Label, Effect string
	done                string
	offered             func(e experiments.Experiment, now time.Time) bool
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
	Name: "start", Label: "Start", done: "Started.", Effect: "Eligible units are enrolled. After that, use Reweight to change their shares.",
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
	Name: "ramp", Label: "Ramp", done: "The traffic is changed.", Effect: "No enrolled unit moves to another variant.",
	offered: while(experiments.Running, experiments.Paused),
	ask: func(e experiments.Experiment) input {
		return input{Name: "traffic", Label: "Traffic, % of eligible units", Value: percentText(*e.Traffic)}
	},
	step: ramp,
}, {
	Name: "advance", Label: "Next round", done: "The next round has begun.", Effect: "This round ends, and the one that the latest report proposes begins.",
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
	Name: "stop", Label: "Stop", done: "Stopped. Everyone gets the control.", Effect: "The phase ends, and everyone gets the control. It cannot be resumed.",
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
	Name: "rollout", Label: "Roll out", done: "Rolled out.", Effect: "The phase ends, and every eligible unit gets this variant.",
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
	Name: "archive", Label: "Archive", done: "Archived.", Effect: "This cannot be undone, and it ends a rollout. Reports and history stay.",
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

// offer is an action that fits an experiment now.
type offer struct {
	action
	Input *input
	// Warning says what it would give up.
	Warning string
}

// warning tries the action out. A stop stands for a rollout too, and a ramp to 0 for any lower one.
func (a action) warning(e experiments.Experiment, now time.Time) string {
	switch a.Name {
	case "restart":
		if restarted, err := e.Restart(e.Definition, now); err == nil {
			return strings.TrimSpace(plan.Forfeit(e, restarted, now) + " " + reporting.BackToTheDefinition(e, restarted))
		}
	case "stop", "rollout":
		if stopped, err := e.Stop("", now); err == nil {
			return plan.Forfeit(e, stopped, now)
		}
	case "pause":
		if paused, err := e.Pause(now); err == nil {
			return plan.Forfeit(e, paused, now)
		}
	case "ramp":
		if lowered, err := ramp(e, now, url.Values{"traffic": {"0"}}); err == nil && plan.Forfeit(e, lowered, now) != "" {
			return "Lowering it gives up the final look of " + plan.FinalLookOf(e, e.Phase, now).Date + "."
		}
	}
	return ""
}

func offers(e experiments.Experiment, now time.Time) (list []offer) {
	for _, a := range actions {
		if !a.offered(e, now) {
			continue
		}
		o := offer{action: a, Warning: a.warning(e, now)}
		if a.ask != nil {
			o.Input = new(a.ask(e))
			o.Input.ID = a.Name + "-" + o.Input.Name
		}
		list = append(list, o)
	}
	return list
}

// changeRequest holds a change to the version that its page showed.
func changeRequest(c *gin.Context, key string) catalog.Request {
	seen := c.PostForm("version")
	return catalog.Request{Key: key, Author: c.GetString(author), Expect: func(version int) bool { return strconv.Itoa(version) == seen }}
}

func (s *console) act(a action) func(*gin.Context, experiments.Experiment) error {
	return func(c *gin.Context, e experiments.Experiment) error {
		form := c.Request.PostForm
		var step catalog.Step = func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return a.step(e, now, form)
		}
		if a.fromStore != nil {
			step = a.fromStore(s.Reporter, c.Request.Context())
		} else if at, err := readWhen(e, form); a.changesThePast && err == nil {
			step = s.Reporter.Backdated(c.Request.Context(), at, step)
		}
		_, err := s.Catalog.Change(c.Request.Context(), changeRequest(c, e.Key), a.Name, step)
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
