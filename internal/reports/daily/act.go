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

// action is something that an experiment has opted in to.
type action struct {
	// name and reason go in the history, and told to the webhook.
	name, reason, told string
	step               catalog.Step
}

// A rule returns what a report calls for, or nil.
type rule func(experiments.Experiment, *report.Report) *action

// act follows the first rule that applies, and says what it did.
func (j *Job) act(ctx context.Context, r *report.Report, rules ...rule) (told string, err error) {
	e, err := j.Catalog.View().Get(r.Experiment)
	if err != nil || e.Status != experiments.Running || e.Phase != r.Phase {
		return "", err
	}
	for _, rule := range rules {
		if a := rule(e, r); a != nil {
			// If someone changes it meanwhile, the next minute looks again.
			request := catalog.Request{Key: e.Key, Author: author, Reason: a.reason, Expect: func(version int) bool { return version == e.Version }}
			_, err = j.Catalog.Change(ctx, request, a.name, a.step)
			return a.told, err
		}
	}
	return "", nil
}

// protect drops the harmful treatments or, if that would leave none, pauses.
func protect(e experiments.Experiment, r *report.Report) *action {
	weights, live := e.Weights(), 0
	var harmful, reasons []string
	for _, v := range e.Variants[1:] {
		if weights[v.Key] == 0 {
			continue
		}
		// The first release's reports have no verdicts by arm.
		isHarmful := slices.Contains(r.Harmful(), v.Key) || r.Verdict.Arms == nil && r.Verdict.Decision == report.Rollback
		isHarmful = isHarmful && (!r.Verdict.Held || r.Verdict.Arms[v.Key].Firm)
		if live++; isHarmful && (e.AutoPause || e.Allocation == experiments.Thompson && r.Verdict.Broken[v.Key] != nil) {
			harmful, reasons = append(harmful, v.Key), append(reasons, r.Verdict.Arms[v.Key].Reason)
		}
	}
	reason := strings.TrimSpace(strings.Join(reasons, " "))
	switch {
	case len(harmful) == 0, e.Tuning != nil && r.Verdict.Decision != report.Rollback:
		return nil
	case len(harmful) < live:
		drop := map[string]float64{}
		for _, key := range harmful {
			drop[key] = 0
		}
		return &action{"auto_drop", reason, "Dropped automatically: " + strings.Join(harmful, ", ") + ". The other variants go on.", reweight(drop)}
	case e.AutoPause:
		return &action{"auto_pause", reason, "The experiment was paused automatically.", experiments.Experiment.Pause}
	}
	return nil
}

// firmArms counts the treatments whose harm shows although the verdict is held.
func firmArms(r *report.Report) (firm int) {
	for _, arm := range r.Verdict.Arms {
		if arm.Firm {
			firm++
		}
	}
	return firm
}

func reweight(weights map[string]float64) catalog.Step {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		e, _, err := e.Reweight(experiments.Reweighting{Weights: weights}, now)
		return e, err
	}
}

func openNextRound(e experiments.Experiment, r *report.Report) *action {
	if e.Tuning == nil || !e.Tuning.Auto || r.Tuning == nil || len(r.Tuning.Next) == 0 || r.Verdict.Held || r.Verdict.Decision == report.Invalid {
		return nil
	}
	return &action{"advance", "", "The next round was opened automatically.", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return search.Advance(e, r, now)
	}}
}

// followThompson passes over a report that a change of weights has overtaken.
func followThompson(e experiments.Experiment, r *report.Report) *action {
	periods := len(e.Phases[e.Phase-1].Periods)
	if r.Thompson == nil || r.Thompson.Next == nil || r.Verdict.Held || periods != len(r.Periods) || periods >= mostThompsonPeriods {
		return nil
	}
	var shares []string
	for _, v := range e.Variants {
		if share, live := r.Thompson.Next[v.Key]; live {
			shares = append(shares, fmt.Sprintf("%s %s", v.Key, report.Percent(share)))
		}
	}
	return &action{"thompson", r.Thompson.Reason, "The new shares are: " + strings.Join(shares, ", ") + ".", reweight(r.Thompson.Next)}
}

// mostThompsonPeriods leaves room under a phase's limit for dropping arms.
const mostThompsonPeriods = 900
