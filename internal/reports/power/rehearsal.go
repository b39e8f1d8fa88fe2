package power

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const day = 24 * time.Hour

// rehearsal is an A/A test that is played on stored outcomes, for an experiment that has no data of its own. Each unit
// enters at its first event of any name.
type rehearsal struct {
	*report.Report
	// Units entered for so many days from some time. share is of all such units.
	from        time.Time
	days, share float64
	// seesOnlyBuyers is set where most visitors' first event is an outcome that the metrics read, so that those with
	// none cannot be seen. Every unit with a history is then taken to enter too.
	seesOnlyBuyers bool
	// Of all units that entered, the visitors had an event in those days, and the newcomers had none before.
	units, visitors, newcomers float64
}

// rehearse measures the business metrics of a definition, whose max_days bounds the days.
func rehearse(
	ctx context.Context, events warehouse.Reader, d experiments.Definition, now time.Time,
) (*rehearsal, error) {
	draft, err := experiments.New(d)
	if err != nil {
		return nil, err
	}
	from, until, err := rehearsedDays(ctx, events, draft.Definition, now)
	if err != nil {
		return nil, err
	}
	e, err := draft.Start(from, from)
	if err != nil {
		return nil, err
	}
	if e, err = e.Stop("", until); err != nil {
		return nil, err
	}
	phase, err := plan.NewPhase(e, 1, until.Add(time.Duration(d.LongestWindow())))
	if err != nil {
		return nil, err
	}
	visitors, err := events.Visitors(ctx, join.New(phase.WithAges()).Query())
	if err != nil {
		return nil, err
	}
	r := &rehearsal{from: from, days: until.Sub(from).Hours() / 24, share: visitors.Share}
	r.count(visitors)
	r.Report, err = analysis.Live{Phase: phase, Source: r.expose(visitors)}.Report(ctx)
	return r, err
}

// rehearsedDays picks the latest days whose windows the stored outcomes cover. Where those reach back less than twice
// max_days, it leaves the first half as history.
func rehearsedDays(
	ctx context.Context, events warehouse.Reader, d experiments.Definition, now time.Time,
) (from, until time.Time, err error) {
	feeds, err := events.Feeds(ctx, scan.Query{Experiment: d.Key, Outcomes: d.Outcomes()})
	if err != nil {
		return from, until, err
	}
	var days []int
	for _, feed := range feeds {
		days = slices.AppendSeq(days, maps.Keys(feed.ByDay))
	}
	today := scan.Day(now.UnixNano())
	days = slices.DeleteFunc(days, func(day int) bool { return day >= today })
	if len(days) == 0 {
		return from, until, cannotPlan("no outcome that it reads is stored from before today; send or import some")
	}
	window := int((time.Duration(d.LongestWindow()) + day - 1) / day)
	end := slices.Max(days) + 1 - window
	covered := end - slices.Min(days)
	if covered < 1 {
		return from, until, cannotPlan(fmt.Sprintf("the stored outcomes cover no window of %s", d.LongestWindow()))
	}
	const week = 7
	length := min(*d.Decision.MaxDays, covered, max(week, covered/2))
	midnight := func(number int) time.Time { return time.Unix(0, 0).Add(time.Duration(number) * day).UTC() }
	return midnight(end - length), midnight(end), nil
}

func cannotPlan(why string) error { return &experiments.Error{Message: why, Conflict: true} }

func (r *rehearsal) count(visitors warehouse.Visitors) {
	var byOwnOutcome, others float64
	visitors.Units(func(unit scan.Unit) bool {
		first, isVisitor := visitors.First[unit.Hash]
		switch {
		case !isVisitor && r.hasHistory(unit):
			others++
		case isVisitor && slices.ContainsFunc(unit.Rows, func(row scan.Row) bool { return row.Time == first }):
			byOwnOutcome++
			r.newcomers += accumulate.Indicator(!r.hasHistory(unit))
		}
		return true
	})
	r.visitors = float64(len(visitors.First))
	r.units = r.visitors
	r.seesOnlyBuyers = byOwnOutcome > r.visitors/2
	if r.seesOnlyBuyers {
		r.units += others
	}
}

func (r *rehearsal) hasHistory(unit scan.Unit) bool {
	return slices.ContainsFunc(unit.Rows, func(row scan.Row) bool {
		return row.Stream >= scan.FirstOutcome && row.Time < r.from.UnixNano()
	})
}

// expose gives each unit that enters an exposure. One that did not visit enters along with some visitor, so that the
// day of entry says nothing of who buys.
func (r *rehearsal) expose(visitors warehouse.Visitors) scan.Units {
	hashes := slices.Sorted(maps.Keys(visitors.First))
	return func(yield func(scan.Unit) bool) {
		var rows []scan.Row
		enter := func(unit scan.Unit, at int64) bool {
			exposure := scan.Row{Stream: scan.Exposures, Variant: 1 + uint8(unit.Hash%2), Time: at}
			rows = append(append(rows[:0], unit.Rows...), exposure)
			unit.Rows = rows
			return yield(unit)
		}
		withoutRows := maps.Clone(visitors.First)
		visitors.Units(func(unit scan.Unit) bool {
			delete(withoutRows, unit.Hash)
			if first, isVisitor := visitors.First[unit.Hash]; isVisitor {
				return enter(unit, first)
			}
			if r.seesOnlyBuyers && r.hasHistory(unit) {
				return enter(unit, visitors.First[hashes[unit.Hash/2%uint64(len(hashes))]])
			}
			return true
		})
		noExtras := []scan.Extra{{}}
		for _, hash := range hashes {
			if first, found := withoutRows[hash]; found && !enter(scan.Unit{Hash: hash, Extras: noExtras}, first) {
				return
			}
		}
	}
}
