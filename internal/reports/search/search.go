// Package search follows a tuning experiment through the reports of its rounds, and proposes the next.
package search

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/tuning"
)

// slack lets a round that the daily job opened just after midnight end with its last day.
const slack = 0.1

// Review adds the search so far to the last of the reports, which are those of
// e's phases in order, and proposes the next round if this one is over.
func Review(e experiments.Experiment, reports []*report.Report) error {
	r := reports[len(reports)-1]
	primary := r.Metric(e.Decision.Primary)
	if primary == nil {
		return nil // an earlier phase that had other metrics
	}
	searcher, space, err := rounds.NewSearcher(*e.Tuning, primary.Better == string(experiments.Lower))
	if err != nil {
		return err
	}
	r.Tuning = &report.Tuning{Metric: primary.Name, Round: rounds.Number(e, r.Phase), Rounds: e.Tuning.Rounds + 1, Last: r.Treatments()[0] == rounds.BestKey}
	measured := false
	for _, round := range reports {
		for _, t := range trials(e, round, primary.Name, space) {
			r.Tuning.Trials = append(r.Tuning.Trials, t)
			if t.Invalid || !t.Diff.Defined() || !(t.SE > 0) {
				continue
			}
			// A payload that was edited out of the space tells the search nothing.
			err := searcher.Tell(tuning.Observation{Point: t.Params, Value: float64(t.Diff), Noise: float64(t.SE), Infeasible: len(t.Broken) > 0})
			measured = measured || err == nil && round == r
		}
	}
	r.Tuning.ControlIsBest = areAllWorse(r.Tuning.Trials, primary.Better)
	if !r.Tuning.ControlIsBest {
		r.Tuning.Best = bestOf(r.Tuning.Trials, searcher)
	}
	own := r.Tuning.Trials[len(r.Tuning.Trials)-len(r.Treatments()):]
	if r.Verdict.Decision == report.Invalid {
		for _, t := range own {
			r.Tuning.Next = append(r.Tuning.Next, t.Candidate)
		}
		r.Verdict.Reason += " In a search, advance takes the place of a restart: it repeats this round with the same points, and no round is used up."
		return nil
	}
	if r.Tuning.Last {
		if r.Verdict.Decision == report.Ship {
			r.Verdict.Settings = own[0].Settings()
		}
		r.Notes = append(r.Notes, "This is the last round. It tests the best point on fresh data, so its gain is free of the winner's curse.")
		return nil
	}
	outlook := fmt.Sprintf("It has counted %.1f of its %d days.", r.Days, e.Tuning.Days)
	if over := r.Days >= float64(e.Tuning.Days)-slack; over && !measured {
		outlook = "It has no arm with a measured " + primary.Name + " yet."
	} else if over {
		outlook = proposeNext(r, searcher, e.Tuning)
	}
	// The best of many noisy arms looks better than it is, so a search round never ships.
	if len(r.Verdict.Broken) < len(r.Treatments()) {
		keepSearching(r)
	}
	r.Verdict.Reason = strings.TrimSpace(fmt.Sprintf("%s Round %d of %d searches for the best parameters. %s", strings.TrimSpace(r.Verdict.Reason), r.Tuning.Round, r.Tuning.Rounds, outlook))
	return nil
}

// keepSearching turns a round's verdict into Continue. Its reason keeps only what is amiss.
func keepSearching(r *report.Report) {
	const informs = "It informs the search. Only the last round can ship."
	v := &r.Verdict
	v.Decision = report.Continue
	v.Variant = ""
	v.DecidedBy = ""
	v.Harmed = nil // a search expects some of its points to be worse
	var drops []string
	for _, key := range r.Treatments() {
		if arm := v.Arms[key]; arm.Decision == report.Drop {
			drops = append(drops, arm.Reason)
		} else if v.Arms != nil {
			v.Arms[key] = report.ArmVerdict{Decision: report.Continue, Reason: informs}
		}
	}
	// Only the verdict's own reason tells of an alarm or a hold, and it recommends no treatment then.
	if v.Alarm == nil && !v.Held {
		v.Reason = strings.Join(drops, " ")
	}
}

// areAllWorse reports whether some points are eligible, and each of them measured worse than the control.
func areAllWorse(trials []report.Trial, better string) bool {
	eligible := slices.DeleteFunc(slices.Clone(trials), func(t report.Trial) bool {
		return t.Invalid || len(t.Broken) > 0 || !t.Diff.Defined()
	})
	isNoWorse := func(t report.Trial) bool {
		return t.Diff == 0 || (t.Diff < 0) == (better == string(experiments.Lower))
	}
	return len(eligible) > 0 && !slices.ContainsFunc(eligible, isNoWorse)
}

func bestOf(trials []report.Trial, searcher *tuning.Searcher) *report.Trial {
	best, found := searcher.Best()
	for _, t := range trials {
		if found && !t.Invalid && float64(t.Diff) == best.Value && float64(t.SE) == best.Noise {
			return &t
		}
	}
	return nil
}

func proposeNext(r *report.Report, searcher *tuning.Searcher, t *experiments.Tuning) (outlook string) {
	if r.Tuning.Round < t.Rounds {
		for _, c := range rounds.Propose(searcher, r.Tuning.Round+1, t.Arms) {
			r.Tuning.Next = append(r.Tuning.Next, report.Candidate(c))
		}
		if len(r.Tuning.Next) > 0 {
			return "It is over, and the next round is proposed."
		}
	}
	if r.Tuning.ControlIsBest {
		return "The search is over. Every point did worse than the control, so keep the present settings."
	}
	best, found := searcher.Best()
	if !found {
		return "Every point so far has broken a guardrail, so none is left to test."
	}
	r.Tuning.Next = []report.Candidate{{Variant: rounds.BestKey, Params: best.Point}}
	return "The search is over, and a last round with the best point alone is proposed."
}

func trials(e experiments.Experiment, r *report.Report, metric string, space tuning.Space) (all []report.Trial) {
	for _, v := range e.Phases[r.Phase-1].Variants[1:] {
		var params map[string]any
		_ = json.Unmarshal(v.Payload, &params) // any other payload has no parameters
		maps.DeleteFunc(params, func(name string, _ any) bool { _, tuned := space[name]; return !tuned })
		nan := report.Number(math.NaN())
		t := report.Trial{Candidate: report.Candidate{Variant: v.Key, Params: params}, Round: rounds.Number(e, r.Phase), Diff: nan, SE: nan}
		t.Broken, t.Invalid = r.Verdict.Broken[v.Key], r.Verdict.Decision == report.Invalid
		if m := r.Metric(metric); m != nil {
			t.Diff, t.SE = m.Comparisons[v.Key].Diff, m.Comparisons[v.Key].SE
		}
		all = append(all, t)
	}
	return all
}

// Advance opens the round that a report proposes. r may be nil.
func Advance(e experiments.Experiment, r *report.Report, now time.Time) (experiments.Experiment, error) {
	refusal := &experiments.Error{Conflict: true}
	switch {
	case e.Tuning == nil:
		refusal.Message = e.Key + " has no tuning block"
	case e.Status != experiments.Running && e.Status != experiments.Paused:
		refusal.Message = fmt.Sprintf("cannot advance %s: its status is %s", e.Key, e.Status)
	case r == nil || r.Phase != e.Phase || r.Tuning == nil:
		refusal.Message = "this round has no report yet, so nothing is proposed"
	case len(r.Tuning.Next) == 0:
		refusal.Message = "the latest report proposes no next round. " + r.Verdict.Reason
	case slices.Contains(r.Verdict.HeldBy, report.StaleSource):
		refusal.Message = "the latest report rests on a stale source. Sync it, and make the report again"
	default:
		var candidates []rounds.Candidate
		for _, c := range r.Tuning.Next {
			candidates = append(candidates, rounds.Candidate(c))
		}
		return rounds.Open(e, candidates, now)
	}
	return e, refusal
}
