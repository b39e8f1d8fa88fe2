package verdict

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// A metric cannot decide while its windows are open, or while it is a primary that has yet to settle. Its harm so far
// may be only a delay. So harm there raises an alarm, and only one beyond a factor of four rolls back.

const (
	// AlarmingShare is the harm in open windows, as a share of the control's value, that raises an alarm.
	AlarmingShare = 0.25
	graveFactor   = 4

	onlyLater = "With no window, outcomes that only come later look like this too."
)

// alarm is harm that cannot decide yet.
type alarm struct{ metric, text string }

func (s *standing) raiseAlarm(metric, harm, doubt string) {
	if s.alarm == nil {
		s.alarm = &alarm{metric, "Alarm: " + harm + " " + doubt}
	}
}

func (e Evidence) isUnsettled(arm int) bool {
	return e.MustSettle && e.Method.IsDaily() && e.ScheduleOf(arm).DaysToMinDays() > 0
}

// weighUnsettledHarm takes the harm that the primary shows, and returns what that counts for before it has settled.
func (e Evidence) weighUnsettledHarm(s *standing, primary *Finding, harm conditions) conditions {
	usual := View{Finding: primary, Place: s.arm}
	if grave := e.weighGraveHarm(s.arm, usual, margin{}); grave.lost() {
		return grave
	}
	s.raiseAlarm(primary.Name, harm.failed[0], onlyLater)
	if e.Schedule.Ended {
		return open("The phase ended too soon for " + primary.Name + " to settle.")
	}
	return open(fmt.Sprintf("%s can roll back once min_days (%d) have passed.", primary.Name, e.Schedule.MinDays))
}

// weighOpenWindows reads a deciding metric's view of its windows so far, if it has one. It reports whether the harm
// there rolls back.
func (e Evidence) weighOpenWindows(s *standing, f *Finding, allowed margin) bool {
	for _, soFar := range f.Results[s.arm].Views {
		if soFar.Rule != ShowsGraveHarm || e.Withholds(f.Name) {
			continue
		}
		// While labels are missing, the model that expects fewer seems better by any factor.
		if grave := e.weighGraveHarm(s.arm, soFar, allowed); grave.lost() && f.Traits.Has(known.LabelFree) {
			s.add(grave)
			return true
		}
		allowed.share = max(allowed.share, AlarmingShare)
		if harm := weighViews(soFar, e.harmBeyond(s.arm, allowed, f.Name == e.Primary)); harm.lost() {
			s.raiseAlarm(f.Name, harm.failed[0], "Its windows are still open, so this may be only a delay.")
			s.add(open("Nothing ships while that alarm stands."))
		}
	}
	return false
}

// weighGraveHarm fails a view whose harm lies beyond the graveFactor, and beyond a margin.
func (e Evidence) weighGraveHarm(arm int, v View, allowed margin) conditions {
	if r := v.reading(); !(min(r.Control.Value, r.estimate.Value) >= 0) {
		return conditions{} // a factor means nothing across zero
	}
	share := 1 - 1.0/graveFactor
	if v.Traits.Has(known.Lower) {
		share = graveFactor - 1
	}
	allowed.share = max(allowed.share, share)
	grave := weighViews(v, e.harmBeyond(arm, allowed, v.Name == e.Primary))
	if !grave.lost() {
		return conditions{}
	}
	return failed(grave.failed[0] + " That is beyond a factor of four, which is too grave to wait.")
}

// harmBeyond is a test that fails on such harm, and is otherwise open.
func (e Evidence) harmBeyond(arm int, allowed margin, isOfPrimary bool) test {
	return test{isOfPrimary: isOfPrimary, put: func(r reading) conditions {
		gain := r.signed(deciding(e.Plan, r.AgainstFactor(1+allowed.shareOf(r))).CI)
		says := sentences{e.Plan, arm, r}
		if r.Signal == report.Worse && gain[1] < -allowed.of(r.Control.Value) {
			return failed(says.decisive())
		}
		return open(says.notShown())
	}}
}

// RulesOut reports whether a harm of some share of the control's value is ruled out.
func (r Result) RulesOut(share float64) bool {
	return r.Undecided == "" && r.gain[0] > -margin{share: share}.of(r.Control.Value)
}
