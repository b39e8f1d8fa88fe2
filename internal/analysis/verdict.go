package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// judge turns findings into a verdict.
type judge struct {
	*Plan
	findings []*finding
	blocked  blocks
}

// Look is what a final look found.
type Look struct {
	metrics []report.Metric
	views   []report.View
	// failed names a check that failed then. Otherwise standings has each treatment's, if a primary is named.
	failed    string
	standings []standing
}

// conclude writes the metrics and the verdict into r. look is nil unless a final look has been taken.
func (j judge) conclude(r *report.Report, look *Look) {
	r.Format, r.Control, r.Task, r.Alpha, r.Paired, r.Method = report.Format, j.Variants[0].Key, string(j.Task), j.Alpha, j.Paired, j.method()
	if r.Sequential = j.Schedule != nil; r.Sequential {
		r.Days = math.Floor(j.Schedule.Days*100) / 100
	}
	if planned := j.finalLook(); planned != nil {
		if r.FinalLook = new(*planned); look != nil {
			r.FinalLook.Metrics, r.FinalLook.Views = look.metrics, look.views
		}
	}
	if treatments := len(j.Variants) - 1; treatments > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("With %d treatments, the verdict and the intervals shown are at alpha/%[1]d.", treatments))
	}
	r.Metrics = shown(j.findings)
	secondary := slices.DeleteFunc(slices.Clone(r.Metrics), func(m report.Metric) bool { return m.Role != "" })
	adjustP(secondary)
	dropChanceSignals(secondary, j.Alpha)
	r.Verdict = j.verdict(r.Health, look, j.lossesCouldMatter(r.Losses))
}

func firstFailure(health []report.Check) (failed report.Check, found bool) {
	if i := slices.IndexFunc(health, func(c report.Check) bool { return c.Status == report.Fail }); i >= 0 {
		return health[i], true
	}
	return failed, false
}

func (j judge) hasPrimary() bool {
	return findingNamed(j.findings, j.Primary) != nil && len(j.Variants) > 1
}

func (j judge) verdict(health []report.Check, look *Look, held bool) report.Verdict {
	if c, failed := firstFailure(health); failed {
		return report.Verdict{Decision: report.Invalid, Reason: fmt.Sprintf("The %s check fails, so the comparison cannot be trusted. %s", c.Check, c.Message)}
	}
	if !j.hasPrimary() {
		how := "decision.primary"
		if j.Schedule == nil {
			how = "--primary"
		}
		return report.Verdict{Decision: report.None, Reason: "No primary metric is named, so there is no recommendation. Name one with " + how + "."}
	}
	v := report.Verdict{Arms: map[string]report.ArmVerdict{}, Held: held}
	var harmful, alive []standing
	for i, s := range j.standings() {
		// The look's result stands unless the sequence has one. Its bounds rank all arms: the sequence's are wider.
		if look != nil {
			if s.bound = look.standings[i].bound; len(s.lost) == 0 && !s.won() {
				s = look.standings[i]
			}
		}
		if len(s.broken) > 0 {
			if v.Broken == nil {
				v.Broken = map[string][]string{}
			}
			v.Broken[s.key] = s.broken
		}
		if v.Arms[s.key] = j.armVerdict(s, held); len(s.lost) > 0 {
			harmful = append(harmful, s)
		} else {
			alive = append(alive, s)
		}
	}
	var reasons []string
	for _, s := range harmful {
		reasons = append(reasons, v.Arms[s.key].Reason)
	}
	if len(alive) == 0 {
		v.Decision, v.Reason, v.DecidedBy = report.Rollback, strings.Join(reasons, " "), j.decidedBy(harmful...)
		return v
	}
	// Winners first, then by conservative bound. An unknown bound sorts last.
	best := slices.MaxFunc(alive, func(a, b standing) int {
		return cmp.Or(cmp.Compare(oneIf(a.won()), oneIf(b.won())), cmp.Compare(a.bound, b.bound))
	})
	v.Decision, v.Reason = v.Arms[best.key].Decision, strings.Join(append(reasons, v.Arms[best.key].Reason), " ")
	if v.Decision == report.Ship {
		v.Variant = best.key
	}
	if v.Decision != report.Continue {
		v.DecidedBy = j.decidedBy(best)
	}
	return v
}

func (j judge) decidedBy(deciding ...standing) string {
	switch {
	case j.Schedule == nil:
		return report.SingleLook
	case slices.ContainsFunc(deciding, func(s standing) bool { return s.atFinalLook }):
		return report.ByFinalLook
	}
	return report.BySequence
}

func (j judge) armVerdict(s standing, held bool) report.ArmVerdict {
	decision, sentences := j.decision(s), slices.Concat(s.open, s.good)
	if decision == report.Drop {
		sentences = s.lost
	}
	reason := strings.Join(slices.Concat(sentences, j.outlook(s, decision)), " ")
	if held && decision == report.Ship {
		decision = report.Continue
	}
	return report.ArmVerdict{Decision: decision, Reason: reason}
}

func (j judge) decision(s standing) report.Decision {
	switch readOnce := j.Schedule == nil || s.atFinalLook; {
	case len(s.lost) > 0:
		return report.Drop
	case s.won() && (readOnce || j.Schedule.Days >= float64(j.Schedule.MinDays)):
		return report.Ship
	case readOnce, j.Schedule.Days >= float64(j.Schedule.MaxDays) && !j.lookIs(report.Ahead):
		return report.Inconclusive
	}
	return report.Continue
}

func (p *Plan) lookIs(status report.LookStatus) bool {
	return p.finalLook() != nil && p.finalLook().Status == status
}
