package main

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

var (
	blockedCensored = blocking("the top 5% are blocked, and marked as censored", event.Censored)
	blockedUnmarked = blocking("the top 5% are blocked, and only lack labels", 0)
)

// blocking has each model block about its top 5%, which get no label. The model that is not favoured owes its AUC to
// making half of the positives obvious, so it is judged on the half that it finds hard.
func blocking(name string, mark event.Flags) *lifeHazard {
	// Each threshold is near the 95th percentile of its model's scores.
	const obviousShare, usualThreshold, thresholdAmidObvious = 0.5, 1.8, 2.35
	return &lifeHazard{
		name: name, primaries: []string{auc}, favours: eitherArm,
		prepare: func(l *life, _ laidHazard) { l.prevalence = 0.08 },
		rewrite: func(v *visit, h laidHazard) {
			threshold := usualThreshold
			if !h.flatters(v) {
				threshold = thresholdAmidObvious
				makeObvious(v, obviousShare)
			}
			var blocked []uint64
			v.each(scan.Predictions, func(r *scan.Row) {
				if r.Value > threshold {
					r.Flags |= mark
					blocked = append(blocked, r.Request)
				}
			})
			v.drop(labelStream, func(r scan.Row) bool { return slices.Contains(blocked, r.Request) })
		},
	}
}

// makeObvious lifts a share of positives above all negatives, and lowers the rest so that the AUC stays as it is.
func makeObvious(v *visit, share float64) {
	v.each(labelStream, func(label *scan.Row) {
		if label.Value == 0 {
			return
		}
		prediction := v.find(scan.Predictions, label.Request)
		prediction.Value -= separation(v.trueAUC())
		if v.happens(share) {
			prediction.Value += 10
		} else {
			prediction.Value += separation((v.trueAUC() - share) / (1 - share))
		}
	})
}

// hardUnlogged has the favoured arm log no prediction for most of the requests that mislead its model, of either label.
// With several requests a visit, nearly every unit still has some.
var hardUnlogged = &lifeHazard{
	name: "hard requests go unlogged", primaries: []string{auc}, favours: eitherArm,
	prepare: func(l *life, _ laidHazard) { l.requests = 3 },
	rewrite: func(v *visit, h laidHazard) {
		if !h.flatters(v) {
			return
		}
		var unlogged []uint64
		v.each(labelStream, func(label *scan.Row) {
			expected := separation(v.trueAUC())*label.Value + v.person.bias
			misledBy := (v.find(scan.Predictions, label.Request).Value - expected) * (1 - 2*label.Value)
			if misledBy > 0.6 && v.happens(0.6) {
				unlogged = append(unlogged, label.Request)
			}
		})
		v.drop(scan.Predictions, func(r scan.Row) bool { return slices.Contains(unlogged, r.Request) })
	},
}

// flagLess has the favoured model flag less than the other, at the same accuracy. Where labels go missing and count as
// 0, it seems the better.
func flagLess(v *visit, h laidHazard) {
	v.missShare = 0.25
	if h.flatters(v) {
		v.missShare = 0.75
	}
}

var labelsStop = &lifeHazard{
	name: "labels stop for a week under default 0", primaries: []string{accuracy}, favours: eitherArm,
	behave: flagLess,
	rewrite: func(v *visit, _ laidHazard) {
		v.drop(labelStream, func(r scan.Row) bool {
			return endOf(3).UnixNano() <= r.Time && r.Time < endOf(10).UnixNano()
		})
	},
}

// slowLabels take four times their window of a day.
var slowLabels = &lifeHazard{
	name: "labels are slower than their window", primaries: []string{accuracy}, favours: eitherArm,
	behave: flagLess,
	rewrite: func(v *visit, _ laidHazard) {
		v.each(labelStream, func(r *scan.Row) { r.Time += v.delay(4) })
	},
}

// judgeDrifts has people stop rating after a week. From then on the judge slowly comes to like the favoured arm.
var judgeDrifts = &lifeHazard{
	name: "a judge drifts after the ratings stop", primaries: []string{helpful}, favours: eitherArm,
	rewrite: func(v *visit, h laidHazard) {
		const ratedDays, driftADay, mostDrift = 7, 0.01, 0.08
		if v.day < ratedDays {
			return
		}
		v.drop(ratingStream, func(scan.Row) bool { return true })
		if h.flatters(v) {
			drifted := min(mostDrift, driftADay*float64(1+v.day-ratedDays))
			v.each(judgementStream, func(r *scan.Row) { r.Value += drifted })
		}
	},
}
