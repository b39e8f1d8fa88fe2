// Package sticky looks up and records the variants of units in sticky experiments, within a deadline.
package sticky

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	// perClaim extends the deadline for a large batch.
	perClaim = 100 * time.Microsecond
	// lateLimit is how long a write may go on after its decision was answered without it.
	lateLimit   = 5 * time.Second
	maxInFlight = 1024
)

// Keeper is safe for concurrent use.
type Keeper struct {
	Store   store.Store
	Timeout time.Duration
	// Fallbacks counts the decisions that went by the hash because the store was slow or away.
	Fallbacks atomic.Int64

	inFlight atomic.Int64
}

// Claim asks for a unit's earlier variant. With record, an enrolled unit that has none keeps this one.
func Claim(d *experiments.Decision, unit string, record bool) store.Claim {
	claim := store.Claim{Scope: fmt.Sprintf("%s/%d", d.Experiment, d.Phase), Unit: strings.Clone(unit)} // a late write outlives its request
	if record && d.Enrolled {
		if claim.Variant = d.Variant; d.Period > 1 {
			claim.Variant += periodMark + strconv.Itoa(d.Period)
		}
	}
	return claim
}

// periodMark, which no variant's key can hold, comes between that and any period but the first.
const periodMark = "\n"

// Again decides for a unit that had a variant, as Earlier gives it. The decision has the period that chose the variant.
func Again(decider *experiments.Decider, key, unit string, attrs []eligibility.Attribute, earlier string) experiments.Decision {
	variant, after, _ := strings.Cut(earlier, periodMark)
	period, _ := strconv.Atoi(after)
	d := decider.Decide(key, unit, attrs, variant)
	if d.Reason == experiments.Sticky {
		d.Period = max(1, period)
	} else if period > d.Period && d.Enrolled {
		// Its variant was added, and this node has not heard of that yet. No unit may be counted in two.
		d = decider.Decide(key, "", nil, "")
		d.Reason = experiments.NotRunning
	}
	return d
}

// Earlier returns the variant that each claim's unit had, or "" if it had none or the store did not say in time.
func (k *Keeper) Earlier(ctx context.Context, claims []store.Claim) []string {
	timeout := k.Timeout + time.Duration(len(claims))*perClaim
	answer := make(chan []string, 1)
	if k.inFlight.Add(1) > maxInFlight {
		k.inFlight.Add(-1)
		answer <- nil
	} else {
		go func() {
			defer k.inFlight.Add(-1)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout+lateLimit)
			defer cancel()
			earlier, err := k.Store.Claim(ctx, claims)
			if err != nil {
				earlier = nil
			}
			answer <- earlier
		}()
	}
	select {
	case earlier := <-answer:
		if earlier != nil {
			return earlier
		}
	case <-time.After(timeout):
	}
	k.Fallbacks.Add(int64(len(claims)))
	return make([]string, len(claims))
}

// Explain says why a unit gets its variant, and records nothing.
func (k *Keeper) Explain(ctx context.Context, decider *experiments.Decider, key, unit string, attrs []eligibility.Attribute) experiments.Explanation {
	earlier := ""
	if d := decider.Decide(key, unit, attrs, ""); d.NeedsSticky() {
		earlier = k.Earlier(ctx, []store.Claim{Claim(&d, unit, false)})[0]
	}
	variant, _, _ := strings.Cut(earlier, periodMark)
	explained := decider.Explain(key, unit, attrs, variant)
	explained.Period = Again(decider, key, unit, attrs, earlier).Period
	return explained
}
