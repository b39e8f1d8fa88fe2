// Package sticky looks up and records the variants of units in sticky experiments, within a deadline.
package sticky

import (
	"context"
	"fmt"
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
		claim.Variant = d.Variant
	}
	return claim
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
	return decider.Explain(key, unit, attrs, earlier)
}
