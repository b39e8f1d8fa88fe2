package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// harmOutsideTrigger has a treatment that gains where the models disagree lose about twice as much elsewhere.
var harmOutsideTrigger = &lifeHazard{
	name: "a treatment also harms what never triggers", primaries: []string{triggeredRevenue, profit},
	favours: onlyTreatment,
	behave: func(v *visit, _ laidHazard) {
		inside := disagreements
		if v.life.primary == triggeredRevenue {
			inside = 0.35 // the share of visits that come from a first disagreement on
		}
		v.gainOutside = -2 * max(0, v.gain) * inside / (1 - inside)
	},
	trueGain: func(gain float64, _ life, _ laidHazard, _ int) float64 { return -math.Abs(gain) },
}

func isShadow(r scan.Row) bool { return r.Flags.Has(event.Shadow) }

// shadowsMissing loses the favoured arm's shadows of some requests that bring nothing.
var shadowsMissing = &lifeHazard{
	name: "shadows go missing in one arm", primaries: []string{triggeredRevenue, profit}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		v.rows = slices.DeleteFunc(slices.Clone(v.rows), func(r scan.Row) bool {
			if !isShadow(r) || !h.flatters(v) || v.find(purchaseStream, r.Request) != nil {
				return false
			}
			return v.find(purchaseStream, 0) == nil && v.happens(0.3)
		})
	},
}

// hardUnshadowed has the candidate time out on the positives that it scores lowest.
var hardUnshadowed = &lifeHazard{
	name: "a shadow misses its hard requests", primaries: []string{shadowedAUC}, favours: onlyTreatment,
	rewrite: func(v *visit, _ laidHazard) {
		v.rows = slices.DeleteFunc(slices.Clone(v.rows), func(r scan.Row) bool {
			return isShadow(r) && r.Value < 0.4 && v.find(labelStream, r.Request).Value == 1
		})
	},
}

// controlBlocks leaves what the served model flags without a label, and unmarked.
var controlBlocks = &lifeHazard{
	name: "the control blocks what a shadow is judged on", primaries: []string{shadowedAUC}, favours: onlyTreatment,
	rewrite: func(v *visit, _ laidHazard) {
		if v.enrolled && v.rows[0].Value >= 0.5 {
			v.drop(labelStream, func(scan.Row) bool { return true })
		}
	},
}

// exposureHoursLate has both arms log it after the first visit's purchases, which could then pass for history.
var exposureHoursLate = &lifeHazard{
	name: "exposures are logged hours late", primaries: []string{regularsRevenue, triggeredRevenue, profit},
	favours: onlyControl,
	rewrite: func(v *visit, _ laidHazard) { v.exposureDelay = 6 * time.Hour },
}

// shortRetention takes a day of history from the units with each day that passes.
var shortRetention = &lifeHazard{
	name: "events are kept for less than the history", primaries: []string{regularsRevenue}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) { l.retention = 45 * day },
}

// soonerRows has each of those hazards alone, and each way to a sooner answer under reweights, caps and links.
func soonerRows() (rows []scenario) {
	for _, primary := range []string{triggeredRevenue, profit} {
		for _, errors := range []float64{3, 8} {
			l := plainLife(primary, 6000).withGainOf(errors)
			detail := fmt.Sprintf("%s, a gain of %g standard errors inside", primary, errors)
			rows = append(rows, alone(l, harmOutsideTrigger, treatment, detail).atMost(0.34))
		}
		rows = append(rows, alone(plainLife(primary, 6000), shadowsMissing, treatment, primary))
	}
	rows = append(rows,
		alone(plainLife(shadowedAUC, usualUnits), hardUnshadowed, treatment, ""),
		alone(plainLife(shadowedAUC, usualUnits), controlBlocks, treatment, ""),
		alone(plainLife(shadowedAUC, usualUnits), nothingAmiss, treatment, "A/A, "+shadowedAUC),
		alone(plainLife(regularsRevenue, 6000).withGainOf(4.5), exposureHoursLate, control, "a gain, with history"),
		alone(plainLife(regularsRevenue, 6000), shortRetention, treatment, "A/A"),
		alone(plainLife(regularsRevenue, 6000).withGainOf(4.5), shortRetention, control, "a gain"),
	)
	for _, primary := range []string{regularsRevenue, triggeredRevenue, profit} {
		equal := plainLife(primary, 6000)
		reweighted := equal
		reweighted.split = [2]float64{80, 20}
		reweighted.happens = []string{reweights}
		rows = append(rows,
			alone(equal, exposureHoursLate, control, "A/A, "+primary),
			alone(reweighted, nothingAmiss, treatment, "A/A with reweights, "+primary),
			alone(equal, plainCap, treatment, "A/A, "+primary),
			alone(equal, loginAtCheckout, treatment, "A/A, "+primary),
		)
	}
	return rows
}

var nothingAmiss = &lifeHazard{name: "nothing amiss"}
