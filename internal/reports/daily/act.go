package daily

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

const author = "daily job"

// action is a change to an experiment that its definition has opted in to.
type action struct {
	// name and reason go in the experiment's history.
	name, reason string
	// notice tells the webhook what was done.
	notice string
	step   catalog.Step
}

// A rule returns the action that a report calls for, or nil.
type rule func(experiments.Experiment, *report.Report) *action

// act protects units from the harm that a report shows. If there is nothing to do about harm, it takes the action of
// the first rule that has one. It returns the notices of what it did, and acts only on the running phase.
// e is the experiment as it was when r was made, or last found to be up to date.
func (j *Job) act(ctx context.Context, e experiments.Experiment, r *report.Report, rules ...rule) (string, error) {
	if e.Status != experiments.Running || e.Phase != r.Phase {
		return "", nil
	}
	e, harmNotice, err := j.take(ctx, e, protect(e, r))
	if err != nil {
		return "", err
	}
	// Dropping one treatment does not answer an alarm about another.
	next, err := j.pauseOnAlarm(ctx, e, r)
	if err != nil {
		return "", err
	}
	for _, rule := range rules {
		if next == nil && harmNotice == "" {
			next = rule(e, r)
		}
	}
	_, notice, err := j.take(ctx, e, next)
	return strings.TrimSpace(harmNotice + " " + notice), err
}

// take returns the experiment after an action, which may be nil, and the action's notice.
func (j *Job) take(ctx context.Context, e experiments.Experiment, a *action) (experiments.Experiment, string, error) {
	if a == nil {
		return e, "", nil
	}
	// If someone has changed the experiment since, the verdict may no longer hold. The change then fails, and the next
	// turn looks again.
	isUnchanged := func(version int) bool { return version == e.Version }
	request := catalog.Request{Key: e.Key, Author: author, Reason: a.reason, Expect: isUnchanged}
	changed, err := j.Reporter.Catalog.Change(ctx, request, a.name, a.step)
	return changed, a.notice, err
}

// protect drops the harmful treatments or, if that would leave none, pauses the experiment.
func protect(e experiments.Experiment, r *report.Report) *action {
	if e.Tuning != nil && r.Verdict.Decision != report.Rollback {
		return nil // a search expects some of its points to be worse
	}
	weights := e.Weights()
	live := 0
	var dropped, reasons []string
	for _, treatment := range e.Variants[1:] {
		if weights[treatment.Key] == 0 {
			continue
		}
		live++
		if mayDrop(e, r, treatment.Key) {
			dropped = append(dropped, treatment.Key)
			reasons = append(reasons, r.Verdict.Arms[treatment.Key].Reason)
		}
	}
	reason := strings.TrimSpace(strings.Join(reasons, " "))
	switch {
	case len(dropped) == 0:
		return nil
	case len(dropped) < live:
		zeros := map[string]float64{}
		for _, key := range dropped {
			zeros[key] = 0
		}
		return &action{
			name:   "auto_drop",
			reason: reason,
			notice: "Dropped automatically: " + strings.Join(dropped, ", ") + ". The other variants go on.",
			step:   reweight(zeros),
		}
	case e.AutoPause:
		return &action{
			name:   catalog.AutoPause,
			reason: reason,
			notice: "The experiment was paused automatically.",
			step:   experiments.Experiment.Pause,
		}
	}
	return nil
}

// mayDrop reports whether a treatment is harmful beyond doubt, and the experiment has opted in to acting on that.
func mayDrop(e experiments.Experiment, r *report.Report, treatment string) bool {
	isHarmful := slices.Contains(r.Harmful(), treatment) // never one that was added after the report
	// While the verdict is held, only harm on a metric that is not withheld counts.
	isSure := !r.Verdict.Held || r.Verdict.Arms[treatment].Firm
	// Thompson sampling looks only at the primary, and would go on feeding a treatment that breaks a guardrail.
	optedIn := e.AutoPause || e.Allocation == experiments.Thompson && r.Verdict.Broken[treatment] != nil
	return isHarmful && isSure && optedIn
}

func reweight(weights map[string]float64) catalog.Step {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		e, _, err := e.Reweight(experiments.Reweighting{Weights: weights}, now)
		return e, err
	}
}

// openNextRound moves an automatic search on, once a sound report proposes the next points.
func openNextRound(e experiments.Experiment, r *report.Report) *action {
	isAutomatic := e.Tuning != nil && e.Tuning.Auto
	hasNextRound := r.Tuning != nil && len(r.Tuning.Next) > 0
	if !isAutomatic || !hasNextRound || r.Verdict.Held || r.Verdict.Decision == report.Invalid {
		return nil
	}
	return &action{
		name:   "advance",
		notice: "The next round was opened automatically.",
		step: func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return search.Advance(e, r, now)
		},
	}
}

// mostThompsonPeriods leaves room, under a phase's limit on periods, for dropping arms.
const mostThompsonPeriods = 900

// followThompson sets the shares that a report proposes, unless the weights have changed since that report.
func followThompson(e experiments.Experiment, r *report.Report) *action {
	if r.Thompson == nil || r.Thompson.Next == nil || r.Verdict.Held {
		return nil
	}
	periods := len(e.Phases[e.Phase-1].Periods)
	if periods != len(r.Periods) || periods >= mostThompsonPeriods {
		return nil
	}
	var shares []string
	for _, v := range e.Variants {
		if share, live := r.Thompson.Next[v.Key]; live {
			shares = append(shares, fmt.Sprintf("%s %s", v.Key, report.Percent(share)))
		}
	}
	return &action{
		name:   "thompson",
		reason: r.Thompson.Reason,
		notice: "The new shares are: " + strings.Join(shares, ", ") + ".",
		step:   reweight(r.Thompson.Next),
	}
}
