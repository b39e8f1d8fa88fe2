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
	Segments []Segment
	Health   []report.Check
	// Holds has one for each check that warns.
	Holds []Hold
	// Remarks are sentences that the reason ends with.
	Remarks []string
	// Views and Losses are as the report shows them.
	Views  []report.View
	Losses []report.Loss
}

// showLook returns the metrics and views of evidence under the plan.FinalLook method.
func (e Evidence) showLook() (metrics []report.Metric, views []report.View) {
	e.markGuardrails()
	e.withdrawWithheld()
	for _, view := range e.Views {
		view.Metrics = e.inTheLook(view.Metrics)
		views = append(views, view)
	}
	return e.inTheLook(e.Findings.Shown()), views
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

// IsInvalid reports whether a check fails.
func (e Evidence) IsInvalid() bool {
	_, failed := e.failedCheck()
	return failed
}

func (e Evidence) hasPrimary() bool { return e.Findings.Named(e.Primary) != nil && len(e.Variants) > 1 }

func (e Evidence) lookIs(status report.LookStatus) bool { return e.Schedule.FinalLook.Status == status }

// verdict takes nil unless a final look has been taken.
func (e Evidence) verdict(look *Evidence) report.Verdict {
	if c, failed := e.failedCheck(); failed {
		return report.Verdict{Decision: report.Invalid, Reason: checkFails(c)}
	}
	if len(e.Variants) == 1 && e.Method == plan.SingleLook {
		return report.Verdict{Decision: report.None, Reason: "There is one model alone, so there is nothing to decide."}
	}
	if !e.hasPrimary() {
		return report.Verdict{Decision: report.None, Reason: noPrimary(e.Method)}
	}
	v := report.Verdict{Arms: map[string]report.ArmVerdict{}}
	var harmful, alive []standing
	var alarms, reasons []string
	said := map[string][]string{}
	holding := e // it takes in the final look's holds too, where that look stands
	for arm := 1; arm < len(e.Variants); arm++ {
		if date := e.Variants[arm].Dropped; date != "" {
			s := e.standingOf(arm)
			v.Arms[s.key] = report.ArmVerdict{Decision: report.Drop, Reason: wasDropped(s, date)}
			continue
		}
		s := e.standingAfter(look, arm)
		own := e.seenBy(arm)
		if s.atFinalLook {
			own.Holds = look.Holds
			holding.Holds = look.Holds
		}
		decision := own.decision(s)
		said[s.key] = own.reason(s, decision)
		reason := strings.Join(slices.Concat(own.explainHolds(), said[s.key]), " ")
		v.Arms[s.key] = report.ArmVerdict{Decision: decision, Reason: reason, Firm: s.lost() && s.withheld}
		if s.lost() {
			harmful = append(harmful, s)
			reasons = append(reasons, said[s.key]...)
			continue
		}
		alive = append(alive, s)
		if s.alarm != nil {
			alarms = append(alarms, s.alarm.text)
			v.Alarm = cmp.Or(v.Alarm, &report.Alarm{Variant: s.key, Metric: s.alarm.metric})
		}
	}
	v.Broken = brokenGuardrails(harmful)
	v.HeldBy = holding.heldBy()
	v.Held = v.HeldBy != nil
	if len(alive) == 0 {
		v.Decision = report.Rollback
		v.DecidedBy = e.decidedBy(harmful...)
		v.Reason = strings.Join(slices.Concat(reasons, holding.explainHolds(), e.Remarks), " ")
		return v
	}
	best := slices.MaxFunc(alive, byPromise)
	v.Decision = v.Arms[best.key].Decision
	v.Reason = strings.Join(slices.Concat(alarms, reasons, holding.explainHolds(), said[best.key], e.Remarks), " ")
	if v.Decision == report.Ship {
		v.Variant = best.key
	}
	if v.Decision != report.Continue {
		v.DecidedBy = e.decidedBy(best)
	}
	return v
}

// brokenGuardrails is nil if there are none.
func brokenGuardrails(harmful []standing) (broken map[string][]string) {
	for _, s := range harmful {
		if len(s.broken) == 0 {
			continue
		}
		if broken == nil {
			broken = map[string][]string{}
		}
		broken[s.key] = s.broken
	}
	return broken
}

// standingAfter returns where a treatment stands. The result of the final look, which may be nil, stands unless the
// sequence has one, or shows a harm that cannot decide.
func (e Evidence) standingAfter(look *Evidence, arm int) standing {
	s := e.standingOf(arm)
	if look == nil || e.Variants[arm].NoLook != "" {
		return s
	}
	atLook := look.standingOf(arm)
	s.leastGain = atLook.leastGain // its bounds rank all arms, since the sequence's are wider
	isInDoubt := atLook.won() && (s.alarm != nil || s.disputed != nil)
	if s.lost() || isInDoubt || s.won() && e.Schedule.DaysToWaitOutEdit == 0 {
		return s
	}
	atLook.alarm = s.alarm
	return atLook
}

// seenBy gives the evidence a treatment's own schedule.
func (e Evidence) seenBy(arm int) Evidence {
	e.Plan = new(*e.Plan)
	e.Schedule = e.ScheduleOf(arm)
	return e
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

// decision takes evidence with the treatment's own schedule.
func (e Evidence) decision(s standing) report.Decision {
	readOnce := !e.Method.IsDaily() || s.atFinalLook
	schedule := e.Schedule
	awaitsEvents := slices.ContainsFunc(e.decidingHolds(), func(h Hold) bool { return h.AwaitsEvents })
	switch {
	case s.lost():
		return report.Drop
	case s.won() && (readOnce || schedule.DaysToMinDays()+schedule.DaysToWaitOutEdit == 0):
		return report.Ship
	case e.IsLive() && awaitsEvents, s.won() && !schedule.Ended:
		return report.Continue
	case readOnce, schedule.Days >= float64(schedule.MaxDays) && !e.lookIs(report.Ahead):
		return report.Inconclusive
	}
	return report.Continue
}
