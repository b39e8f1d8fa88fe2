package main

import (
	"math"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// This file has what people do for the measures that have a history, a trigger or a shadow.

// disagreements is the share of requests to which the treatments give another answer than the control.
const disagreements = 0.2

// predictAll adds the answer of the visit's variant, and those of its shadows.
func (v *visit) predictAll(at int64, scoreOf func(arm int) float64) (request uint64) {
	request = v.predict(scan.Row{Time: at, Value: scoreOf(v.arm)})
	for _, arm := range v.shadows {
		v.rows = append(v.rows, scan.Row{
			Stream: scan.Predictions, Variant: uint8(arm + 1), Flags: event.HasValue | event.Shadow,
			Request: request, Time: at, Value: scoreOf(arm),
		})
	}
	return request
}

// consult logs every model's answer to a request, if the person is enrolled.
func (v *visit) consult(at int64) (request uint64, isDisputed bool) {
	if !v.enrolled {
		return 0, false
	}
	isDisputed = v.happens(disagreements)
	return v.predictAll(at, func(arm int) float64 {
		if isDisputed && arm != control {
			return 1
		}
		return 0
	}), isDisputed
}

// shopAgain is shop for people who have bought before they first come. No hazard touches those purchases.
func (v *visit) shopAgain() {
	const pastVisits, pastDays = 3, 89
	for i := 0; v.isFirst && i < pastVisits && v.person.buysAt < v.life.buyers; i++ {
		if v.happens(0.4) {
			v.crowd.store.send(v.person, scan.Row{
				Stream: purchaseStream, Flags: event.HasValue, Extra: outcomeExtra,
				Time:  v.at - int64(2*day) - v.random.Int64N(int64(pastDays*day)),
				Value: math.Exp(3 + v.person.bias + v.life.spread*v.random.NormFloat64()),
			})
		}
	}
	v.shop()
}

// shopOnceTriggered is shop, with a gain only from the person's first disagreement on.
func (v *visit) shopOnceTriggered() {
	_, isDisputed := v.consult(v.at)
	v.person.isTriggered = v.person.isTriggered || isDisputed
	if !v.person.isTriggered {
		v.gain = v.gainOutside
	}
	v.shop()
}

// pay has three requests, and the gain as a lift in what a disputed one brings.
func (v *visit) pay() {
	for i := range 3 {
		at := v.after(time.Duration(i) * time.Minute)
		request, isDisputed := v.consult(at)
		gain := v.gainOutside
		if isDisputed {
			gain = v.gain
		}
		if v.happens(0.7) {
			paid := max(0, 1+gain) * v.season * v.lift * math.Exp(3+v.person.bias+0.5*v.random.NormFloat64())
			v.log(scan.Row{Stream: purchaseStream, Request: request, Time: at + int64(time.Second), Value: paid})
		}
	}
}

// scoreInTheShadow has the gain as a rise in AUC. The models' errors have a correlation of 0.8.
func (v *visit) scoreInTheShadow() {
	if !v.enrolled {
		return
	}
	label, shared := chance(v.random, v.life.prevalence), v.person.bias+math.Sqrt(0.55)*v.random.NormFloat64()
	request := v.predictAll(v.at, func(arm int) float64 {
		auc := v.life.controlAUC
		if v.life.gaining(arm) {
			auc += v.life.gain
		}
		return sigmoid(separation(auc)*label + shared + math.Sqrt(0.2)*v.random.NormFloat64() - 1)
	})
	v.log(scan.Row{Stream: labelStream, Request: request, Time: v.after(time.Minute), Value: label})
}
