package power

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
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
	// byOwnOutcome is the share of units whose first event was an outcome that the metrics read. Near 1, those who
	// have no such outcome cannot be seen.
	byOwnOutcome float64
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

// expose gives each visitor an exposure, and notes how many came with an outcome of their own.
func (r *rehearsal) expose(visitors warehouse.Visitors) scan.Units {
	exposure := func(hash uint64) scan.Row {
		return scan.Row{Stream: scan.Exposures, Variant: 1 + uint8(hash%2), Time: visitors.First[hash]}
	}
	return func(yield func(scan.Unit) bool) {
		var rows []scan.Row
		withoutRows, byOwnOutcome := maps.Clone(visitors.First), 0.0
		visitors.Units(func(unit scan.Unit) bool {
			first, isVisitor := visitors.First[unit.Hash]
			if !isVisitor {
				return true
			}
			delete(withoutRows, unit.Hash)
			if slices.ContainsFunc(unit.Rows, func(row scan.Row) bool { return row.Time == first }) {
				byOwnOutcome++
			}
			rows = append(append(rows[:0], unit.Rows...), exposure(unit.Hash))
			return yield(scan.Unit{Hash: unit.Hash, Rows: rows, Extras: unit.Extras})
		})
		r.byOwnOutcome = byOwnOutcome / float64(len(visitors.First))
		noExtras := []scan.Extra{{}}
		for _, hash := range slices.Sorted(maps.Keys(withoutRows)) {
			rows = append(rows[:0], exposure(hash))
			if !yield(scan.Unit{Hash: hash, Rows: rows, Extras: noExtras}) {
				return
			}
		}
	}
}
