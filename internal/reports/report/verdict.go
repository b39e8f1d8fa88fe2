package report

import (
	"cmp"
	"time"
)

// Decision is what a report recommends.
type Decision string

// The decisions.
const (
	Invalid      Decision = "invalid"
	None         Decision = "none"
	Rollback     Decision = "rollback"
	Ship         Decision = "ship"
	Inconclusive Decision = "inconclusive"
	Continue     Decision = "continue"
	// Prefer names the better variant of a shadow test or an interleaving, which may be the control. It is no reason
	// to ship.
	Prefer Decision = "prefer"
	// Steady and Degraded are those of a watch.
	Steady   Decision = "steady"
	Degraded Decision = "degraded"
	// Drop is the Rollback of one treatment.
	Drop Decision = "drop"
)

// Verdict is the recommendation and its reason.
type Verdict struct {
	Decision Decision `json:"decision"`
	Variant  string   `json:"variant,omitempty"`
	// Settings has the parameters of a Variant that a search found.
	Settings string `json:"settings,omitempty"`
	Reason   string `json:"reason"`
	// DecidedBy names the interval behind any decision but Continue, None and Invalid.
	DecidedBy string `json:"decided_by,omitempty"`
	// Held is set while a check withholds a deciding metric, and HeldBy names those checks. Nothing then ships.
	// Only harm on another metric drops a treatment, and that drop is Firm.
	Held   bool     `json:"held,omitempty"`
	HeldBy []string `json:"held_by,omitempty"`
	// Alarm is nil unless a live treatment shows grave harm on a metric that cannot decide yet.
	Alarm *Alarm `json:"alarm,omitempty"`
	// Harmed names the groups that a treatment harms, the surest harm to the primary first. It changes no decision.
	Harmed []HarmedGroup `json:"harmed,omitempty"`
	// Signs is empty outside a watch.
	Signs []Sign `json:"signs,omitempty"`
	// Arms has each treatment's own verdict, unless the decision is None or Invalid.
	Arms map[string]ArmVerdict `json:"arms,omitempty"`
	// Broken lists, by treatment, the guardrails that are worse by more than their margin.
	Broken map[string][]string `json:"broken,omitempty"`
}

// Alarm names such harm. It may be no more than a delay, so it rolls nothing back.
type Alarm struct {
	Variant string `json:"variant"`
	Metric  string `json:"metric"`
}

// Subject follows the decision in a heading. The key of a search's last treatment would tell nobody what to ship.
func (v Verdict) Subject() string { return cmp.Or(v.Settings, v.Variant) }

// The intervals that can decide.
const (
	BySequence  = "sequence"
	ByFinalLook = "final_look"
	// SingleLook is also the Method of a report on a file.
	SingleLook = "single_look"
)

// ArmVerdict is Ship, Continue, Drop or Inconclusive for one treatment. In a shadow test or an interleaving, Prefer
// takes the place of Ship.
type ArmVerdict struct {
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason"`
	// Firm is set, in a verdict that is held, on a Drop that rests on nothing that holds it.
	Firm bool `json:"firm,omitempty"`
	// Unserved is set in a shadow test, where a treatment that is worse has harmed nobody.
	Unserved bool `json:"unserved,omitempty"`
}

// FindsHarmful is the one test of whether a treatment does harm. It needs only the verdict, which is all that a list
// of experiments has of each report.
func (v Verdict) FindsHarmful(treatment string) bool {
	switch v.Decision {
	case Rollback: // says so of every treatment
		return true
	case Prefer: // the ranker that loses is less liked, which shows no harm
		return false
	}
	return v.Arms[treatment].Decision == Drop && !v.Arms[treatment].Unserved
}

// ToDrop lists the Harmful treatments where the experiment can go on without them.
func (r *Report) ToDrop() []string {
	if r.Verdict.Decision == Rollback || r.Tuning != nil { // a round of a search is only rolled back whole
		return nil
	}
	return r.Harmful()
}

// Harmful lists the harmful treatments that are yet to be dropped, in the report's order.
func (r *Report) Harmful() (keys []string) {
	for i, v := range r.Variants {
		if isTreatment := i > 0; isTreatment && v.Dropped == "" && r.Verdict.FindsHarmful(v.Key) {
			keys = append(keys, v.Key)
		}
	}
	return keys
}

// FinalLook is the one fixed-horizon look of the hybrid method.
type FinalLook struct {
	Status LookStatus `json:"status"`
	// Date is the day at whose end, AsOf, it is taken. A pause puts it off.
	Date string    `json:"date,omitempty"`
	AsOf time.Time `json:"as_of,omitzero"`
	// Reason says what forfeited it.
	Reason string `json:"reason,omitempty"`
	// Metrics and Views hold the primary and the guardrails as of the look, once it is taken.
	Metrics []Metric `json:"metrics,omitempty"`
	Views   []View   `json:"views,omitempty"`
}

// LookStatus is where a final look stands.
type LookStatus string

// The statuses of a final look.
const (
	Ahead     LookStatus = "ahead"
	Taken     LookStatus = "taken"
	Forfeited LookStatus = "forfeited"
)
