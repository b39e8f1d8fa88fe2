package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// The arms that a hazard can favour.
const (
	control   = 0
	treatment = 1
)

// visit is one person's coming, and the events that it brings about, then or later.
type visit struct {
	crowd  *crowd
	life   *life
	random *rand.Rand
	person *person
	at     int64
	// day counts from 0 at the start, and is negative before it.
	day, arm          int
	isFirst, enrolled bool

	// shadows has the other arms that are to score its requests.
	shadows []int

	// gain and harm are those of the visit's arm. season and lift multiply what people do, and are usually 1.
	gain, harm, season, lift float64
	// gainOutside is the gain that is left where a trigger takes none to be.
	gainOutside float64
	// missShare is the share of a classifier's errors that are missed positives.
	missShare float64
	// staysAway is set where the visit does not take place after all.
	staysAway bool
	// exposureDelay is how long after the visit its exposure is logged, and dated.
	exposureDelay time.Duration

	// rows are the person's own. unowned are theirs too, but come under an id that is linked to nobody.
	// A row that has no time of receipt is received at once.
	rows, unowned []scan.Row
}

func (v *visit) happens(p float64) bool { return v.random.Float64() < p }

func (v *visit) after(d time.Duration) int64 { return v.at + int64(d) }

// delay draws an exponential one, in nanoseconds.
func (v *visit) delay(meanDays float64) int64 {
	return int64(v.random.ExpFloat64() * meanDays * float64(day))
}

// age is in days since the person first came.
func (v *visit) age() float64 { return float64(v.at-v.person.firstAt) / float64(day) }

// log adds an outcome.
func (v *visit) log(outcome scan.Row) {
	outcome.Flags = event.HasValue
	outcome.Extra = outcomeExtra
	v.rows = append(v.rows, outcome)
}

// predict adds a prediction by the visit's variant, and returns its request.
func (v *visit) predict(prediction scan.Row) (request uint64) {
	prediction.Stream = scan.Predictions
	prediction.Variant = uint8(v.arm + 1)
	prediction.Request = v.crowd.store.newID()
	if prediction.Flags == 0 {
		prediction.Flags = event.HasValue
	}
	v.rows = append(v.rows, prediction)
	return prediction.Request
}

// each lets edit change every row of a stream. It may log more, once it is done with its row, and does not meet those.
func (v *visit) each(stream uint8, edit func(*scan.Row)) {
	for i := range len(v.rows) {
		if v.rows[i].Stream == stream {
			edit(&v.rows[i])
		}
	}
}

// drop takes out the rows of a stream that are lost.
func (v *visit) drop(stream uint8, isLost func(scan.Row) bool) {
	v.rows = slices.DeleteFunc(v.rows, func(r scan.Row) bool { return r.Stream == stream && isLost(r) })
}

// find returns the row of a stream that has a request, or nil.
func (v *visit) find(stream uint8, request uint64) *scan.Row {
	i := slices.IndexFunc(v.rows, func(r scan.Row) bool { return r.Stream == stream && r.Request == request })
	if i < 0 {
		return nil
	}
	return &v.rows[i]
}

// link ties the person's other id to the one that is exposed, unless that has been done.
func (v *visit) link(at int64) {
	if v.person.linkedExtra == 0 {
		v.person.linkedExtra = v.crowd.store.addExtra(scan.Extra{LinkedAt: at})
		v.rows = append(v.rows, scan.Row{Stream: scan.Aliases, Time: at})
	}
}
