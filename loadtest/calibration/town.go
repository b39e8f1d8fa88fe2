package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// town is an experiment whose weights change, and its visitors. Its metrics read one outcome.
type town struct {
	experiments.Experiment
	random   *rand.Rand
	decider  *experiments.Decider
	visitors []*visitor
	// withoutNotes leaves out the record of those who were turned away from a dropped arm.
	withoutNotes bool
}

type visitor struct {
	id         string
	rows       []scan.Row
	turnedAway int64
}

const outcomes = scan.FirstOutcome

func newTown(seed uint64, members string) *town {
	t := &town{random: rand.New(rand.NewPCG(seed, 20))}
	t.adopt(must(must(experiments.New(must(strict.Definition(fmt.Appendf(nil, `{"key":"e",%s}`, members))))).Start(start, start)))
	return t
}

func (t *town) adopt(e experiments.Experiment) {
	t.Experiment, t.decider = e, must(experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}, func() time.Time { return start }))
}

func endOf(days int) time.Time { return start.Add(time.Duration(days) * day) }

func reweighted(e experiments.Experiment, r experiments.Reweighting, now time.Time) (experiments.Experiment, error) {
	e, _, err := e.Reweight(r, now)
	return e, err
}

func (t *town) reweight(days int, weights map[string]float64, add ...experiments.Variant) {
	t.adopt(must(reweighted(t.Experiment, experiments.Reweighting{Weights: weights, Add: add}, endOf(days))))
}

func (t *town) newVisitor() *visitor {
	t.visitors = append(t.visitors, &visitor{id: strconv.FormatUint(t.random.Uint64(), 36)})
	return t.visitors[len(t.visitors)-1]
}

// visit decides, and logs the exposure and then what the visitor does in the arm that it is served.
func (t *town) visit(v *visitor, at time.Time, does func(arm int) []scan.Row) {
	d := t.decider.Decide(t.Key, v.id, nil, "")
	arm := slices.IndexFunc(t.Variants, func(v experiments.Variant) bool { return v.Key == d.Variant })
	rows := does(arm)
	if d.Enrolled {
		rows = append(rows, scan.Row{Stream: scan.Exposures, Period: uint32(d.Period)})
	} else if v.turnedAway == 0 {
		v.turnedAway = at.UnixNano()
	}
	for _, r := range rows {
		r.Variant, r.Key, r.Time, r.Received = uint8(arm+1), uint64(len(v.rows)), at.UnixNano(), at.UnixNano()
		v.rows = append(v.rows, r)
	}
}

// newcomers has so many come once, in the middle of the day before a number of days have passed.
func (t *town) newcomers(n, days int, does func(arm int) []scan.Row) {
	for range n {
		t.visit(t.newVisitor(), endOf(days).Add(-day/2), does)
	}
}

// buys is for a conversion.
func (t *town) buys(rate func(arm int) float64) func(int) []scan.Row {
	return func(arm int) []scan.Row {
		if t.random.Float64() < rate(arm) {
			return []scan.Row{row(outcomes, 1)}
		}
		return nil
	}
}

func (t *town) units(yield func(scan.Unit) bool) {
	notes := plan.ReopensBuckets(t.Phases[0]) && !t.withoutNotes
	for _, v := range t.visitors {
		rows := v.rows
		if notes && v.turnedAway != 0 {
			rows = append(rows, scan.Row{Stream: scan.TurnedAway, Phase: 1, Time: v.turnedAway, Received: v.turnedAway})
		}
		yield(scan.Unit{Hash: uint64(bucketing.NewUnit(v.id)), Rows: rows, Extras: extras})
	}
}

func (t *town) report(days int) *report.Report {
	return reportOn(t.Experiment, endOf(days), onlyTheVerdict, t.units)
}

// unweighted reports as if the weights had never changed.
func (t *town) unweighted(days int) *report.Report {
	e := t.Experiment
	e.Phases = slices.Clone(e.Phases)
	e.Phases[0].Periods = nil
	return reportOn(e, endOf(days), onlyTheVerdict, func(yield func(scan.Unit) bool) {
		for u := range t.units {
			u.Rows = slices.Clone(u.Rows)
			for i := range u.Rows {
				u.Rows[i].Period = 0
			}
			yield(u)
		}
	})
}
