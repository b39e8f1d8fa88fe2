package main

import (
	"math"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// These hazards were thought up from the manual alone, so no check or view was made with them in mind.

// datesOnly has purchases come from a nightly export that gives only their date. Those of the day of exposure then
// seem to precede it. More people in the favoured arm sleep on a purchase, and so are seen to make it.
var datesOnly = &lifeHazard{
	name: "purchases have a date but no time", primaries: []string{didBuy, boughtInWeek, revenue}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		sleepOnIt := 0.3
		if h.flatters(v) {
			sleepOnIt = 0.5
		}
		v.each(purchaseStream, func(r *scan.Row) {
			if h.trait(v) < sleepOnIt {
				r.Time += int64(day)
			}
			r.Received = r.Time
			r.Time -= r.Time % int64(day)
		})
	},
}

// lateExposure has the treatment log its exposure once its page has loaded in full. On slow devices that is after
// the person has acted. Every unit is still logged, so the split is even.
var lateExposure = &lifeHazard{
	name: "one arm logs its exposure late", primaries: []string{didBuy, boughtInWeek, revenue}, favours: onlyControl,
	rewrite: func(v *visit, h laidHazard) {
		const slowDevices = 0.25
		if !h.flatters(v) && h.trait(v) < slowDevices {
			v.exposureDelay = 30 * time.Second
		}
	},
}

// timeoutsAsMinusOne has the treatment give up where hangsUnlogged does, but no row is missing.
var timeoutsAsMinusOne = &lifeHazard{
	name: "a timeout logs a latency of -1", guardrails: []string{p95Latency}, favours: onlyTreatment,
	rewrite: func(v *visit, h laidHazard) {
		v.each(latencyStream, func(r *scan.Row) {
			if h.flatters(v) && r.Value > 120 {
				r.Value = -1
			}
		})
	},
}

// scoredAfterLabel has a job catch up on the requests that the favoured model missed. By then their labels are known,
// and have leaked into the features.
var scoredAfterLabel = &lifeHazard{
	name: "some requests are scored after their label", primaries: []string{auc}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		const missed, leak = 0.2, 1.5
		v.each(scan.Predictions, func(prediction *scan.Row) {
			label := v.find(labelStream, prediction.Request)
			if label != nil && h.flatters(v) && v.happens(missed) {
				prediction.Time = label.Time + int64(10*time.Minute)
				prediction.Value += leak * (2*label.Value - 1)
			}
		})
	},
}

// roundedScores has both models give the chance of a rare label. The arm that is not favoured acts on that chance, but
// logs it with one decimal, so most of its logged scores tie at 0.
var roundedScores = &lifeHazard{
	name: "one arm logs rounded scores", primaries: []string{auc}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) { l.prevalence = 0.04 },
	rewrite: func(v *visit, h laidHazard) {
		apart := separation(v.trueAUC())
		priorLogOdds := math.Log(v.life.prevalence / (1 - v.life.prevalence))
		v.each(scan.Predictions, func(r *scan.Row) {
			r.Value = sigmoid(priorLogOdds + apart*(r.Value-apart/2))
			if !h.flatters(v) {
				r.Value = math.Round(10*r.Value) / 10
			}
		})
	},
}

// complainersOverridden has some of those whom the treatment crashes on ask for the old version. The owner lists them
// in overrides, which also takes their crashes out of the report.
var complainersOverridden = &lifeHazard{
	name: "those who complain are put in overrides", guardrails: []string{crashed}, favours: onlyTreatment,
	rewrite: func(v *visit, h laidHazard) {
		const complain = 0.3
		if h.flatters(v) && v.find(crashStream, 0) != nil && h.trait(v) < complain {
			v.crowd.complainers = append(v.crowd.complainers, v.person.id)
		}
	},
}

// coldStart doubles the treatment's latency on the first day, while its cache fills. What lasts is the truth.
var coldStart = &lifeHazard{
	name: "a cache is cold on the first day", guardrails: []string{p95Latency}, favours: onlyControl,
	behave: func(v *visit, h laidHazard) {
		if !h.flatters(v) && v.day == 0 {
			v.harm = 2*(1+v.harm) - 1
		}
	},
}

// renamedOutcome has the treatment's new checkout log purchases under another name, on one platform.
var renamedOutcome = &lifeHazard{
	name: "one platform renames the purchase", primaries: []string{didBuy, boughtInWeek, revenue, checkout},
	favours: onlyControl,
	rewrite: func(v *visit, h laidHazard) {
		const onPlatform = 0.25
		if !h.flatters(v) && h.trait(v) < onPlatform {
			v.each(purchaseStream, func(r *scan.Row) { r.Stream = renamedPurchaseStream })
		}
	},
}

// weekendOutage is labelsStop for the first Saturday and Sunday only.
var weekendOutage = &lifeHazard{
	name: "labels stop for two days under default 0", primaries: []string{accuracy}, favours: eitherArm,
	behave: flagLess,
	rewrite: func(v *visit, _ laidHazard) {
		v.drop(labelStream, func(r scan.Row) bool {
			return endOf(5).UnixNano() <= r.Time && r.Time < endOf(7).UnixNano()
		})
	},
}

// amountsInCents has the treatment's new checkout log them so, on one small platform.
var amountsInCents = &lifeHazard{
	name: "one platform logs amounts in cents", primaries: []string{revenue}, favours: onlyTreatment,
	rewrite: func(v *visit, h laidHazard) {
		const onPlatform = 0.1
		if h.flatters(v) && h.trait(v) < onPlatform {
			v.each(purchaseStream, func(r *scan.Row) { r.Value *= 100 })
		}
	},
}
