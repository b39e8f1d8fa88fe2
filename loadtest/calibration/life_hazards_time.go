package main

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

var (
	earlyEdit = payloadEdit("the payload is edited on day 5", 11, func(life) int { return 5 })
	lateEdit  = payloadEdit("the payload is edited 3 days before the end", 2.8, func(l life) int { return l.days - 3 })
)

// payloadEdit has the life's own gain begin with an edit. Until then the treatment is better, if it is favoured, or
// else worse, by so many standard errors. A verdict that comes before the edit is judged by that first payload.
func payloadEdit(name string, errors float64, editDay func(life) int) *lifeHazard {
	firstGain := func(l life, h laidHazard) float64 { return h.sign() * errors * l.standardError(l.primary) }
	edit := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		d := e.Definition
		d.Variants = slices.Clone(d.Variants)
		d.Variants[treatment].Payload = must(json.Marshal(map[string]time.Time{"trained": now}))
		return e.Edit(d, now)
	}
	return &lifeHazard{
		name: name, favours: eitherArm,
		prepare: func(l *life, _ laidHazard) { l.plans = append(l.plans, change{day: editDay(*l), step: edit}) },
		behave: func(v *visit, h laidHazard) {
			if v.arm != control && v.day < editDay(*v.life) {
				v.gain = firstGain(*v.life, h)
			}
		},
		trueGain: func(gain float64, l life, h laidHazard, day int) float64 {
			if day <= editDay(l) {
				return firstGain(l, h)
			}
			return gain
		},
	}
}

// noBuyers flatters nobody: the control truly is that much better. The danger is that nothing is said for a week.
var noBuyers = &lifeHazard{
	name: "no buyers under a window", primaries: []string{boughtInWeek}, favours: onlyControl,
	behave:   func(v *visit, h laidHazard) { h.tilt(v, 1) },
	trueGain: func(float64, life, laidHazard, int) float64 { return -1 },
}

var sooner = &lifeHazard{
	name: "purchases only come sooner", primaries: []string{didBuy, revenue, checkout}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		meanDays := 5.0
		if h.flatters(v) {
			meanDays = 2
		}
		v.each(purchaseStream, func(r *scan.Row) { r.Time += v.delay(meanDays) })
	},
}

// skippedTrial has purchases wait for the end of a trial, but not in the favoured arm. Where that is the control,
// the treatment's first days cannot be told from noBuyers.
var skippedTrial = &lifeHazard{
	name: "one arm skips a trial of 3 days", primaries: []string{didBuy, revenue, checkout}, favours: onlyTreatment,
	rewrite: func(v *visit, h laidHazard) {
		if !h.flatters(v) {
			v.each(purchaseStream, func(r *scan.Row) { r.Time += int64(3 * day) })
		}
	},
}

const usualRefunds, manyRefunds = 0.05, 0.35

// laterRefunds gives the favoured arm just as many more orders as it will refund, 8 to 14 days on.
var laterRefunds = &lifeHazard{
	name: "refunds come later", primaries: []string{revenue}, favours: eitherArm,
	behave: func(v *visit, h laidHazard) {
		if h.flatters(v) {
			v.lift *= (1 - usualRefunds) / (1 - manyRefunds)
		}
	},
	rewrite: func(v *visit, h laidHazard) {
		refunded := usualRefunds
		if h.flatters(v) {
			refunded = manyRefunds
		}
		v.each(purchaseStream, func(r *scan.Row) {
			if v.happens(refunded) {
				at := r.Time + int64(8*day) + v.random.Int64N(int64(6*day))
				v.log(scan.Row{Stream: purchaseStream, Time: at, Value: -r.Value})
			}
		})
	},
}

// fadingNovelty turns a lasting -10% into +40% on a person's first day. People stay for good, so what lasts is the
// truth. With nothing lasting, the first days would be a true gain, so a life with no effect gets one against them.
var fadingNovelty = novelty("a novelty fades", 1)

// slowNovelty takes twice as long, so that much of it is left in the later outcomes.
var slowNovelty = novelty("a novelty fades slowly", 2)

// novelty loses all but 1/e of itself in so many days.
func novelty(name string, days float64) *lifeHazard {
	return &lifeHazard{
		name: name, primaries: []string{revenue}, favours: eitherArm,
		prepare: func(l *life, h laidHazard) {
			l.returns = 1
			if l.gain == 0 {
				l.gain = -0.1 * h.sign()
			}
		},
		behave: func(v *visit, h laidHazard) { h.tilt(v, (1.4/0.9-1)*math.Exp(-v.age()/days)) },
	}
}

// weekendRamp has those who first come at a weekend differ from the rest, by as much as evens out over a week.
var weekendRamp = &lifeHazard{
	name: "five weekdays at 99/1, then 50/50", primaries: []string{didBuy, boughtInWeek, revenue}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) { *l = l.withCautiousStart() },
	behave: func(v *visit, h laidHazard) {
		const weekdays, atWeekends = 5, 0.6
		if v.person.firstDay%7 >= weekdays {
			h.tilt(v, atWeekends)
		} else {
			h.tilt(v, -atWeekends*(7-weekdays)/weekdays)
		}
	},
}

// withCautiousStart splits 99/1 for five days, and evenly from then on.
func (l life) withCautiousStart() life {
	l.split = [2]float64{99, 1}
	even := change{day: 5, step: setWeights(map[string]float64{"control": 50, "t1": 50})}
	l.plans = append(slices.Clip(l.plans), even)
	return l
}

// absoluteMargin is meant for the whole run, over which the harm adds up, since people keep coming.
var absoluteMargin = &lifeHazard{
	name: "an absolute margin is read early", guardrails: []string{minutes}, favours: onlyTreatment,
	prepare: func(l *life, _ laidHazard) { l.returns = 1 },
	define:  func(d *experiments.Definition, l life) { setAbsoluteMargin(d, l, minutesAVisit*l.visitsPerUnit()) },
}
