package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// askForSupply asks the source about the outcomes that a scan has read, and more closely about any that seem amiss.
func (l Live) askForSupply(ctx context.Context, all *joins) (*supply, error) {
	s := &supply{query: all.query, ownership: all.ownership, accepted: l.Accepted, sources: l.Sources}
	feeds, err := l.Source.Feeds(ctx, s.query)
	if err != nil {
		return nil, err
	}
	if len(s.query.Excluded) > 0 {
		s.overridden, err = l.Source.CountExcluded(ctx, s.query)
	}
	if err == nil && s.query.Phase == 1 && !l.Phase.Design.Traits().IsAlone {
		s.unread, err = l.Source.CountUnread(ctx, s.query)
	}
	if err != nil {
		return nil, err
	}
	faults := &all.present.faults
	for i, name := range s.query.Outcomes {
		o := outcome{name: name, Feed: feeds[i], claimed: faults.Claimed[scan.FirstOutcome+i]}
		isUnread := func(in join.Input) bool {
			return in.Outcome == name && in.Events > 0 && (len(in.Untested) > 0 || lacksManyAmounts(in))
		}
		isUnseen := len(o.ByDay) == 0 && slices.Contains(l.Phase.DecidingOutcomes(), name)
		isUnclaimed := o.claimed == 0 && o.SinceStart >= enoughExpected
		if faults.Units > 0 && (isUnseen || isUnclaimed || slices.ContainsFunc(faults.Inputs, isUnread)) {
			o.specimen, err = l.Source.Examine(ctx, s.query, name)
		}
		if err != nil {
			return nil, err
		}
		s.outcomes = append(s.outcomes, o)
	}
	return s, nil
}

// lateArm is a variant whose events arrive later than another's, by up to some wait.
type lateArm struct {
	key  string
	wait time.Duration
	// until is the time up to which the events of both are in.
	until time.Time
}

// findLateArm returns nil if all arms' events are in up to the phase's time.
func (l Live) findLateArm(lags join.Lags) *lateArm {
	t, variants := &l.Phase.Timeline, l.Phase.Plan().Variants
	var late lateArm
	for arm := 1; arm < len(variants); arm++ {
		if wait, slower := lags.Wait(arm); wait > late.wait && variants[arm].Dropped == "" {
			late = lateArm{key: variants[slower].Key, wait: wait}
		}
	}
	asOf := time.Unix(0, t.AsOf)
	late.until = time.Unix(0, max(t.From, cmp.Or(l.Now, asOf).Add(-late.wait).UnixNano()))
	if late.wait == 0 || !late.until.Before(asOf) {
		return nil
	}
	return &late
}
