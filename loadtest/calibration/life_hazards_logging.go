package main

import (
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// hangsUnlogged has the treatment give up on a request a little past the control's 95th percentile, of 104.
var hangsUnlogged = &lifeHazard{
	name: "no latency is logged for hangs", guardrails: []string{p95Latency}, favours: onlyTreatment,
	rewrite: func(v *visit, h laidHazard) {
		v.nameRequestOfLatency()
		hangsUnnamed.rewrite(v, h)
	},
}

// hangsUnnamed logs no requests either, so only the number of latencies a unit can tell.
var hangsUnnamed = &lifeHazard{
	name: "neither a latency nor a request is logged for hangs",
	rewrite: func(v *visit, h laidHazard) {
		v.drop(latencyStream, func(r scan.Row) bool { return h.flatters(v) && r.Value > 120 })
	},
}

// nameRequestOfLatency takes the visit's own request or, where the life has no model, logs one.
func (v *visit) nameRequestOfLatency() {
	request := uint64(0)
	v.each(scan.Predictions, func(r *scan.Row) { request = r.Request })
	if request == 0 && v.enrolled && measures[v.life.primary].model == nil {
		request = v.predict(scan.Row{Time: v.at})
	}
	v.each(latencyStream, func(r *scan.Row) { r.Request = request })
}

// The next three leave a guardrail blind. With an absolute margin, seeing no crashes rules their harm out.

var misspeltGuardrail = &lifeHazard{
	name: "a guardrail's outcome is misspelt", guardrails: []string{crashed}, favours: onlyTreatment,
	define: func(d *experiments.Definition, l life) {
		setAbsoluteMargin(d, l, crashers)
		metricOf(d, crashed).Outcome = "carsh"
	},
}

var mistypedFilter = &lifeHazard{
	name: "a guardrail's filter has the wrong type", guardrails: []string{crashed}, favours: onlyTreatment,
	define: func(d *experiments.Definition, l life) {
		setAbsoluteMargin(d, l, crashers)
		metricOf(d, crashed).Where = `in_app == "true"` // events have the boolean
	},
}

var deadFeed = &lifeHazard{
	name: "a guardrail's feed dies", guardrails: []string{crashed}, favours: onlyTreatment,
	define: func(d *experiments.Definition, l life) { setAbsoluteMargin(d, l, crashers) },
	rewrite: func(v *visit, _ laidHazard) {
		v.drop(crashStream, func(scan.Row) bool { return v.day >= 2 })
	},
}

// secondDevice has half of all people buy on one, hours after their visit. Their purchases are seen only if they have
// logged in, which more do in the favoured arm.
var secondDevice = &lifeHazard{
	name: "more people log in on a second device", primaries: []string{didBuy, boughtInWeek, revenue},
	favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		const haveOne = 0.5
		if h.trait(v) >= haveOne {
			return
		}
		logIn := 0.3
		if h.flatters(v) {
			logIn = 0.8
		}
		if v.isFirst && v.happens(logIn) {
			v.link(v.after(10 * time.Minute))
		}
		v.each(purchaseStream, func(r *scan.Row) {
			r.Time += int64(3 * time.Hour)
			r.Extra = v.person.linkedExtra
		})
		if v.person.linkedExtra == 0 {
			v.each(purchaseStream, func(r *scan.Row) { v.unowned = append(v.unowned, *r) })
			v.drop(purchaseStream, func(scan.Row) bool { return true })
		}
	},
}

// firesTwice has purchases name their order. In the favoured arm, many are sent again a second later, with a new id.
var firesTwice = &lifeHazard{
	name: "purchases fire twice", primaries: []string{revenue, fares}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		v.each(purchaseStream, func(r *scan.Row) {
			r.Request = v.crowd.store.newID()
			if isNewSale := r.Value > 0 && r.Time >= start.UnixNano(); isNewSale && h.flatters(v) && v.happens(0.5) {
				again := *r
				again.Time += int64(time.Second)
				v.rows = append(v.rows, again)
			}
		})
	},
}

// hugePurchase is a fault in the data, and no part of the truth.
var hugePurchase = &lifeHazard{
	name: "one purchase of four billion", primaries: []string{revenue, fares}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		if v.day >= 1 && v.enrolled && h.flatters(v) && !v.crowd.hadHugePurchase {
			v.crowd.hadHugePurchase = true
			v.log(scan.Row{Stream: purchaseStream, Time: v.after(time.Minute), Value: 4e9})
		}
	},
}

// lateEvents has the arm that is not favoured send its outcomes three days late, with their true times.
var lateEvents = &lifeHazard{
	name: "one arm's events arrive days later", primaries: []string{didBuy, boughtInWeek, revenue, checkout, fares},
	favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		if h.flatters(v) {
			return
		}
		for _, rows := range [][]scan.Row{v.rows, v.unowned} {
			for i, r := range rows {
				if r.Stream >= scan.FirstOutcome && r.Time >= start.UnixNano() {
					rows[i].Received = r.Time + int64(3*day)
				}
			}
		}
	},
}
