// Package verdict turns estimates and checks into a recommendation. It reads no rows.
package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Evidence is all that a verdict rests on.
type Evidence struct {
	*plan.Plan
	Findings Findings
	Health   []report.Check
	Caveats  Caveats
	Losses   []report.Loss
}

// Caveats name the warnings under which metrics cannot decide to ship: all model metrics, those that read labels, and a switchback's totals against an absolute margin.
type Caveats struct{ OnPredictions, OnLabels, OnBlockTotals string }

// Look is what a final look found.
type Look struct {
	metrics []report.Metric
	views   []report.View
	// failedCheck names one that failed then. Otherwise standings has each treatment's, if a primary is named.
	failedCheck string
	standings   []standing
}

// Look takes evidence under the plan.FinalLook method, and the views of its metrics.
func (e Evidence) Look(views []report.View) *Look {
	e.markGuardrails()
	look := &Look{metrics: e.inTheLook(e.Findings.Shown())}
	for _, view := range views {
		view.Metrics = e.inTheLook(view.Metrics)
		look.views = append(look.views, view)
	}
	if c, failed := e.failedCheck(); failed {
		look.failedCheck = c.Check
	} else if e.hasPrimary() {
		look.standings = e.standings()
	}
	return look
}

// inTheLook leaves out the treatments that have no final look, whose intervals there would not be valid.
func (e Evidence) inTheLook(metrics []report.Metric) (kept []report.Metric) {
	for _, m := range metrics {
		m.Values, m.Comparisons = maps.Clone(m.Values), maps.Clone(m.Comparisons)
		for _, v := range e.Variants {
			if v.NoLook != "" || v.Dropped != "" {
				delete(m.Values, v.Key)
				delete(m.Comparisons, v.Key)
			}
		}
		kept = append(kept, m)
	}
	return kept
}

func (e Evidence) failedCheck() (failed report.Check, found bool) {
	if i := slices.IndexFunc(e.Health, func(c report.Check) bool { return c.Status == report.Fail }); i >= 0 {
		return e.Health[i], true
	}
	return failed, false
}

func (e Evidence) hasPrimary() bool { return e.Findings.Named(e.Primary) != nil && len(e.Variants) > 1 }

func (e Evidence) lookIs(status report.LookStatus) bool { return e.Schedule.FinalLook.Status == status }

// verdict takes nil unless a final look has been taken.
func (e Evidence) verdict(look *Look) report.Verdict {
	if c, failed := e.failedCheck(); failed {
		return report.Verdict{Decision: report.Invalid, Reason: checkFails(c)}
	}
	if len(e.Variants) == 1 && e.Method == plan.SingleLook {
		return report.Verdict{Decision: report.None, Reason: "There is one model alone, so there is nothing to decide."}
	}
	if !e.hasPrimary() {
		return report.Verdict{Decision: report.None, Reason: noPrimary(e.Method)}
	}
	v := report.Verdict{Arms: map[string]report.ArmVerdict{}, HeldBy: e.heldBy()}
	v.Held = v.HeldBy != nil
	var harmful, alive []standing
	var reasons []string
	for i, s := range e.standings() {
		if date := e.Variants[s.arm].Dropped; date != "" {
			v.Arms[s.key] = report.ArmVerdict{Decision: report.Drop, Reason: wasDropped(s, date)}
			continue
		}
		// The look's result stands unless the sequence has one. Its bounds rank all arms: the sequence's are wider.
		if look != nil && e.Variants[s.arm].NoLook == "" {
			s.leastGain = look.standings[i].leastGain
			if len(s.failed) == 0 && !s.won() {
				s = look.standings[i]
			}
		}
		if len(s.broken) > 0 {
			if v.Broken == nil {
				v.Broken = map[string][]string{}
			}
			v.Broken[s.key] = s.broken
		}
		v.Arms[s.key] = e.seenBy(s.arm).armVerdict(s, v.HeldBy)
		if len(s.failed) > 0 {
			harmful = append(harmful, s)
			reasons = append(reasons, v.Arms[s.key].Reason)
		} else {
			alive = append(alive, s)
		}
	}
	if len(alive) == 0 {
		v.Decision, v.Reason, v.DecidedBy = report.Rollback, strings.Join(reasons, " "), e.decidedBy(harmful...)
		return v
	}
	best := slices.MaxFunc(alive, byPromise)
	v.Decision, v.Reason = v.Arms[best.key].Decision, strings.Join(append(reasons, v.Arms[best.key].Reason), " ")
	if v.Decision == report.Ship {
		v.Variant = best.key
	}
	if v.Decision != report.Continue {
		v.DecidedBy = e.decidedBy(best)
	}
	return v
}

// byPromise puts winners last, and otherwise goes by the least gain. One that is unknown comes first.
func byPromise(a, b standing) int {
	switch {
	case a.won() == b.won():
		return cmp.Compare(a.leastGain, b.leastGain)
	case a.won():
		return 1
	}
	return -1
}

func (e Evidence) decidedBy(deciding ...standing) string {
	switch {
	case e.Method == plan.SingleLook:
		return report.SingleLook
	case slices.ContainsFunc(deciding, func(s standing) bool { return s.atFinalLook }):
		return report.ByFinalLook
	}
	return report.BySequence
}

// seenBy gives a treatment its own schedule: its days count from when it was added, and it may have no final look.
func (e Evidence) seenBy(arm int) Evidence {
	e.Plan = new(*e.Plan)
	v, s := e.Variants[arm], &e.Schedule
	if s.Days = max(0, s.Days-v.DaysBefore); v.NoLook != "" && !e.lookIs(report.Forfeited) {
		s.FinalLook = report.FinalLook{Status: report.Forfeited, Reason: v.NoLook}
	} else if e.lookIs(report.Ahead) {
		s.MaxDays -= int(v.DaysBefore)
	}
	return e
}

func (e Evidence) armVerdict(s standing, heldBy []string) report.ArmVerdict {
	v := report.ArmVerdict{Decision: e.decision(s), Firm: s.firm && slices.Equal(heldBy, []string{report.StaleSource})}
	if v.Reason = e.reason(s, v.Decision); heldBy != nil && v.Decision == report.Ship {
		v.Decision = report.Continue
	}
	return v
}

func (e Evidence) decision(s standing) report.Decision {
	switch readOnce := !e.Method.IsDaily() || s.atFinalLook; {
	case len(s.failed) > 0:
		return report.Drop
	case s.won() && (readOnce || e.Schedule.Days >= float64(e.Schedule.MinDays)):
		return report.Ship
	case readOnce, e.Schedule.Days >= float64(e.Schedule.MaxDays) && !e.lookIs(report.Ahead):
		return report.Inconclusive
	}
	return report.Continue
}
