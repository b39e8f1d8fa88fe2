package main

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestTruthContradictsOnlyWrongVerdicts(t *testing.T) {
	for _, c := range []struct {
		truth                        truth
		shipIsWrong, rollbackIsWrong bool
	}{
		{truth: truth{gain: 0.1}, rollbackIsWrong: true},
		{truth: truth{}, shipIsWrong: true, rollbackIsWrong: true},
		{truth: truth{gain: -0.1}, shipIsWrong: true},
		{truth: truth{gain: 0.1, guardrailBroken: true}, shipIsWrong: true},
	} {
		require.Equal(t, c.shipIsWrong, c.truth.contradicts(report.Ship), c.truth)
		require.Equal(t, c.rollbackIsWrong, c.truth.contradicts(report.Rollback), c.truth)
		require.False(t, c.truth.contradicts(report.Inconclusive), c.truth)
	}
}

func TestAnEditChangesTheTruthFromTheNextReport(t *testing.T) {
	l := plainLife(didBuy, usualUnits).withGain(-0.1).with(earlyEdit, treatment)
	require.True(t, l.truthOn(5).deservesToShip())
	require.True(t, l.truthOn(6).isHarmful())
}

func TestEveryHazardHasAScenarioOfItsOwn(t *testing.T) {
	scenarios := slices.Concat(hazardRows(), freshRows(), graveRows(), soonerRows())
	for _, h := range lifeHazards {
		isItsOwn := func(s scenario) bool { return strings.HasPrefix(s.name, h.name) }
		require.True(t, slices.ContainsFunc(scenarios, isItsOwn), h.name)
	}
}

// purchasesSeen gives the values of those that a scan brings, and the count that the feed gives.
func purchasesSeen(t *testing.T, s *store, days int) (values []float64, counted int) {
	s.advance(endOf(days))
	q := scan.Query{Outcomes: []string{"crash", "purchase"}, From: start.UnixNano(), AsOf: endOf(days).UnixNano()}
	_, err := s.Scan(t.Context(), q, func(_ int, units iter.Seq[scan.Unit]) {
		for unit := range units {
			for _, r := range unit.Rows {
				if r.Stream == scan.FirstOutcome+1 {
					values = append(values, r.Value)
				}
			}
		}
	})
	require.NoError(t, err)
	feeds, err := s.Feeds(t.Context(), q)
	require.NoError(t, err)
	return values, feeds[1].SinceStart
}

func TestStoreShowsAnEventOnlyOnceItIsReceived(t *testing.T) {
	s, buyer := newStore(), new(person)
	s.send(buyer, scan.Row{Stream: scan.Exposures, Time: start.UnixNano()})
	s.send(buyer, scan.Row{Stream: purchaseStream, Time: start.UnixNano(), Received: endOf(2).UnixNano(), Value: 7})

	values, counted := purchasesSeen(t, s, 2)
	require.Empty(t, values)
	require.Zero(t, counted)

	values, counted = purchasesSeen(t, s, 3)
	require.Equal(t, []float64{7}, values)
	require.Equal(t, 1, counted)
}

func TestStoreCountsOutcomesThatBelongToNobody(t *testing.T) {
	s := newStore()
	s.send(nil, scan.Row{Stream: purchaseStream, Time: start.UnixNano(), Value: 7})
	values, counted := purchasesSeen(t, s, 1)
	require.Empty(t, values)
	require.Equal(t, 1, counted)
}

// The truth of a hazard with no trueGain rests on this: over all time, it leaves both arms the same revenue.
func TestHazardsThatMoveRevenueKeepItsTotal(t *testing.T) {
	for _, h := range []*lifeHazard{sooner, laterRefunds, weekendRamp, cappedHarm} {
		l := plainLife(revenue, 140_000).lasting(7).comingOnce().with(h, treatment)
		l.split = [2]float64{50, 50}
		c := l.begin()
		for range l.days {
			c.liveADay()
		}
		c.crowd.store.advance(endOf(100))
		totals := map[string]float64{}
		for _, p := range c.crowd.store.exposed {
			for _, r := range p.rows {
				totals[p.variant] += r.Value
			}
		}
		// The ratio's standard error is under 2%, and each hazard moves what a report sees by far more.
		require.InDelta(t, 1, totals["t1"]/totals["control"], 0.05, h.name)
	}
}

func TestAComplainerLeavesTheReportOnceOverridden(t *testing.T) {
	c := plainLife(didBuy, usualUnits).begin()
	c.liveADay()
	units := func() int {
		variants := c.report().Variants
		return variants[control].Units + variants[treatment].Units
	}
	before := units()

	c.crowd.complainers = []string{c.crowd.store.exposed[0].id}
	c.makeChanges(0)
	require.Equal(t, before-1, units())
}
