package join

import (
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// draftRules say how interleaved lists earn credit.
type draftRules struct {
	source
	// Scratch space. earned has each placed item's credit so far, and starts where each request's items begin.
	names  []string
	teams  []int
	earned []float64
	starts []int
	// unshown marks each request for which the caller showed a fallback, whatever was logged as its blend.
	unshown []bool
}

// noTeam is that of an item which earns nothing.
const noTeam = -1

// draftCounts are of the lists whose windows have closed. Pairs go by arm.
type draftCounts struct {
	lists, pending, unfit, reused, fallbacks int
	wentFirst                                [2]int
	credit                                   [2]float64
	// These count outcomes.
	outcomes, unplaced, unshown, negative int
}

func (c *draftCounts) merge(other draftCounts) {
	c.lists, c.pending, c.unfit, c.reused = c.lists+other.lists, c.pending+other.pending, c.unfit+other.unfit, c.reused+other.reused
	c.outcomes, c.unplaced, c.unshown, c.negative = c.outcomes+other.outcomes, c.unplaced+other.unplaced, c.unshown+other.unshown, c.negative+other.negative
	c.fallbacks += other.fallbacks
	for arm := range c.credit {
		c.wentFirst[arm], c.credit[arm] = c.wentFirst[arm]+other.wentFirst[arm], c.credit[arm]+other.credit[arm]
	}
}

func (j *Joiner) newDraftRules(d *experiments.Design) *draftRules {
	j.query.Items, j.query.OfPredictions = true, []string{event.TeamsAttribute}
	return &draftRules{source: source{stream: j.stream(d.Outcome, d.Window), window: int64(d.Window), knownUntil: j.phase.KnownUntil(experiments.Preference)}}
}

// credit gives the unit's value: the treatment's credit less the control's, over their sum. An item earns the largest value of its outcomes, once.
func (j *Joiner) credit(v *plan.Value) {
	d, counts := j.draft, &j.faults.draft
	j.readTeams()
	for _, r := range between(j.streams[d.stream], j.first.Time-plan.Skew, plan.Forever) {
		at, found := j.requests.get(r.Request)
		switch counts.outcomes++; {
		case r.Request == 0 || r.Item == 0:
			counts.unplaced++
		case !found || d.starts[at] == d.starts[at+1] || !d.holds(r, j.firstServed[at]):
		case r.Value < 0:
			counts.negative++
		default:
			if rank := slices.Index(j.extras[j.firstServed[at].Extra].Items, r.Item); rank >= 0 {
				d.earned[d.starts[at]+rank] = max(d.earned[d.starts[at]+rank], r.Value)
			} else {
				counts.unshown++
			}
		}
	}
	var credit [2]float64
	for i, team := range d.teams {
		if team != noTeam {
			credit[team], counts.credit[team] = credit[team]+d.earned[i], counts.credit[team]+d.earned[i]
		}
	}
	*v = plan.Value{Counts: credit[0]+credit[1] > 0, Y: credit[1] - credit[0], X: credit[0] + credit[1]}
}

// readTeams lays out the items of each request's first list. One that does not count gets none.
func (j *Joiner) readTeams() {
	d, counts := j.draft, &j.faults.draft
	d.teams, d.starts = d.teams[:0], append(d.starts[:0], 0)
	d.unshown = append(d.unshown[:0], make([]bool, len(j.firstServed))...)
	for _, r := range j.streams[scan.Predictions] {
		if at, found := j.requests.get(r.Request); found && r.Flags.Has(event.Fallback) {
			d.unshown[at] = true
		}
	}
	for at, r := range j.firstServed {
		switch start := len(d.teams); {
		case d.unshown[at]:
			counts.fallbacks++
		case !j.closed(r.Time, d.window, d.knownUntil):
			counts.pending++
		case !j.appendTeams(r):
			d.teams = d.teams[:start]
			counts.unfit++
		default:
			counts.lists++
			if first := slices.IndexFunc(d.teams[start:], func(team int) bool { return team != noTeam }); first >= 0 {
				counts.wentFirst[d.teams[start+first]]++
			}
		}
		d.starts = append(d.starts, len(d.teams))
	}
	d.earned = append(d.earned[:0], make([]float64, len(d.teams))...)
	for _, r := range j.streams[scan.Predictions] {
		if at, found := j.requests.get(r.Request); found && !d.unshown[at] && j.inPhase(r) && !slices.Equal(j.extras[r.Extra].Items, j.extras[j.firstServed[at].Extra].Items) {
			counts.reused++
		}
	}
}

// appendTeams reports whether a prediction is an interleaved list.
func (j *Joiner) appendTeams(r *scan.Row) (fits bool) {
	d, extra := j.draft, &j.extras[r.Extra]
	var err error
	d.names, err = event.ReadTeams(jx.DecodeStr(extra.Attributes[0]), d.names[:0])
	for _, name := range d.names {
		team := slices.Index(j.query.Variants, name)
		if d.teams = append(d.teams, team); team == noTeam && name != "" {
			return false
		}
	}
	return err == nil && r.Request != 0 && len(d.names) == len(extra.Items)
}

// Draft describes the lists of an interleaving.
func (f *Faults) Draft(variants []plan.Variant) *report.Draft {
	c := f.draft
	draft := &report.Draft{Lists: c.lists, Pending: c.pending, Fallbacks: c.fallbacks, Credit: map[string]float64{}, WentFirst: map[string]int{}}
	for arm, v := range variants {
		draft.Credit[v.Key], draft.WentFirst[v.Key] = c.credit[arm], c.wentFirst[arm]
	}
	return draft
}

func (f *Faults) draftChecks(phase *plan.Phase) []report.Check {
	c, outcome := f.draft, phase.Experiment.Design.Outcome
	coin := report.Check{Check: "sample_ratio", Status: report.OK, Message: "Each ranker goes first as often as a fair coin has it."}
	if contested := c.wentFirst[0] + c.wentFirst[1]; contested > 0 {
		coin.P = new(metrics.SampleRatio(c.wentFirst[:], []float64{1, 1}))
		if coin.Status = report.RatioStatus(*coin.P); coin.Status != report.OK {
			coin.Message = fmt.Sprintf("The treatment goes first in %s of %s lists, where a fair coin gives half. Lists are probably lost or changed, depending on their first item. Find the loss, then restart the experiment.",
				report.Percent(float64(c.wentFirst[1])/float64(contested)), report.Count(contested))
		}
	}
	credit := report.Counted("uncredited_outcomes", c.unplaced+c.unshown+c.negative, 0, "Each "+outcome+" names a request, and an item that was shown.", fmt.Sprintf(
		"Of %s outcomes named %s, %s lack a request or an item, %s name an item that their request did not show, and %s are negative, which credit cannot be. They earn nothing.",
		report.Count(c.outcomes), outcome, report.Count(c.unplaced), report.Count(c.unshown), report.Count(c.negative)))
	if 100*c.negative > c.outcomes {
		credit.Status = report.Fail
	} else if credit.Count == 0 && c.lists > 0 && c.outcomes >= enoughToJudge && c.credit == [2]float64{} {
		credit.Status, credit.Message = report.Warn, fmt.Sprintf(
			"None of %s outcomes named %s has earned credit. Check that they name the request that was interleaved, within design.window, and that the rankers differ.", report.Count(c.outcomes), outcome)
	}
	return []report.Check{coin, credit, report.Counted("unfit_lists", c.unfit+c.reused, c.lists+c.unfit+c.reused, "Every list has its teams, and a request of its own.", fmt.Sprintf(
		"Left out: %s predictions that are no interleaved list, and %s other lists under the request of an earlier one. Interleave logs each list itself, and each page needs its own request.",
		report.Count(c.unfit), report.Count(c.reused)))}
}
