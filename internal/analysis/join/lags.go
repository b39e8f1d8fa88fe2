package join

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Lags says, by stream and then by arm, how long after their own time events were received. It has one event of each
// unit, since those of one unit are alike.
type Lags [][]armLags

type armLags struct {
	// days goes by the scan.Day of the event's own time, from that of the phase's start.
	days []dayLags
	// bins counts the lags of up to an hour, and then those up to each further lagBound.
	bins [lagBins]float64
}

// dayLags adds up, in hours, the lags, their squares, and the times of day at which the events happened.
type dayLags struct{ events, lags, squares, times float64 }

const (
	binsADoubling = 4
	lagBins       = 14 * binsADoubling // which reaches past a year

	lagsDifferP = 0.001
	// leastLagGap is in hours.
	leastLagGap = 1
	// negligibleShare of an arm's events may still be on their way.
	negligibleShare = 0.01
)

// lagBound is the longest lag of a bin, in hours.
func lagBound(bin int) float64 { return math.Exp2(float64(bin) / binsADoubling) }

func newLags(streams, arms int) Lags {
	lags := make(Lags, streams)
	for stream := range lags {
		lags[stream] = make([]armLags, arms)
	}
	return lags
}

// noteLags takes the unit's first event, since its exposure, in each stream that the verdict rests on.
func (j *Joiner) noteLags() {
	arm, firstDay := j.armOf(j.exposure), scan.Day(j.timeline.From)
	for _, stream := range j.decidingStreams {
		rows := between(j.streams[stream], max(j.exposure.Time, j.timeline.From), plan.Forever)
		if len(rows) > 0 {
			j.faults.Lags[stream][arm].add(scan.Day(rows[0].Time)-firstDay, rows[0])
		}
	}
}

func (a *armLags) day(day int) *dayLags {
	if day >= len(a.days) {
		a.days = append(a.days, make([]dayLags, day+1-len(a.days))...)
	}
	return &a.days[day]
}

func (a *armLags) add(day int, r *scan.Row) {
	lag := max(0, time.Duration(r.Received-r.Time).Hours())
	a.day(day).merge(dayLags{events: 1, lags: lag, squares: lag * lag, times: time.Duration(r.Time % oneDay).Hours()})
	bin := 0
	if lag > 1 {
		bin = min(int(math.Ceil(binsADoubling*math.Log2(lag))), lagBins-1)
	}
	a.bins[bin]++
}

const oneDay = int64(24 * time.Hour)

func (d *dayLags) merge(other dayLags) {
	d.events += other.events
	d.lags += other.lags
	d.squares += other.squares
	d.times += other.times
}

func (l Lags) merge(other Lags) {
	for stream, arms := range other {
		for arm, from := range arms {
			into := &l[stream][arm]
			for day, lags := range from.days {
				into.day(day).merge(lags)
			}
			for bin, events := range from.bins {
				into.bins[bin] += events
			}
		}
	}
}

// Wait returns how long it takes until as many of a treatment's events are in as of the control's. That is 0 unless one
// of the two is surely slower. slower is then that arm.
func (l Lags) Wait(treatment int) (wait time.Duration, slower int) {
	for _, arms := range l {
		control, treated := &arms[0], &arms[treatment]
		if control.cameInOneLoad() && treated.cameInOneLoad() {
			continue
		}
		gap := surelySlower(control, treated)
		if level := timeToLevel(control, treated); gap != 0 && level > wait {
			wait = level
			slower = treatment
			if gap < 0 {
				slower = 0
			}
		}
	}
	return wait, slower
}

// surelySlower returns by how many hours the treatment's events lag behind the control's, or 0 if that is not sure.
// It compares them within each day, since the lags that can be seen are shorter on later days. A gap that few days
// have, and not the latest, is a backfill that is over.
func surelySlower(control, treatment *armLags) float64 {
	var weights, lagGaps, timeGaps, variance float64
	var days, daysWithGap int
	latestHasGap := false
	for day := range min(len(control.days), len(treatment.days)) {
		c, t := control.days[day], treatment.days[day]
		if c.events*t.events == 0 {
			continue
		}
		both := c
		both.merge(t)
		weight := c.events * t.events / both.events
		latestHasGap = math.Abs(t.lags/t.events-c.lags/c.events) > leastLagGap
		days++
		if latestHasGap {
			daysWithGap++
		}
		weights += weight
		lagGaps += weight * (t.lags/t.events - c.lags/c.events)
		timeGaps += weight * (t.times/t.events - c.times/c.events)
		variance += weight * (both.squares - both.lags*both.lags/both.events) / (both.events - 1)
	}
	isSure := 2*distuv.UnitNormal.CDF(-math.Abs(lagGaps)/math.Sqrt(variance)) < lagsDifferP
	lagGap, receiptGap := lagGaps/weights, (lagGaps+timeGaps)/weights
	// In one batch, events that happened sooner have longer lags, although none is received later.
	isHabit := latestHasGap || 3*daysWithGap >= days
	if isSure && isHabit && (min(lagGap, receiptGap) > leastLagGap || max(lagGap, receiptGap) < -leastLagGap) {
		return lagGap
	}
	return 0
}

// cameInOneLoad reports whether the events of several days were all received within one, as a past test's are.
func (a *armLags) cameInOneLoad() bool {
	const severalDays, hoursADay = 3, 24
	var receipts []float64
	for day, d := range a.days {
		if d.events > 0 {
			receipts = append(receipts, float64(hoursADay*day)+(d.times+d.lags)/d.events)
		}
	}
	return len(receipts) >= severalDays && slices.Max(receipts)-slices.Min(receipts) < hoursADay
}

// timeToLevel returns the lag from which on the arms have the same share of their events in.
func timeToLevel(control, treatment *armLags) time.Duration {
	var controlEvents, treatmentEvents float64
	for bin := range lagBins {
		controlEvents += control.bins[bin]
		treatmentEvents += treatment.bins[bin]
	}
	gap := 0.0
	for bin := lagBins - 1; bin > 0; bin-- {
		gap += treatment.bins[bin]/treatmentEvents - control.bins[bin]/controlEvents
		if math.Abs(gap) > negligibleShare {
			return time.Duration(lagBound(bin) * float64(time.Hour))
		}
	}
	return 0
}
