package e2e_test

import (
	"fmt"
	"maps"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// Every expected number in this file is worked out by hand from the events beside it.

const day = 24 * time.Hour

// clock is a service's time, as a duration after longAgo.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time      { return longAgo.Add(time.Duration(c.offset.Load())) }
func (c *clock) set(d time.Duration) { c.offset.Store(int64(d)) }

// stage is a service with a clock that the test moves.
type stage struct {
	*testkit.Service
	clock
	scenes int
}

func newStage(t *testing.T) *stage {
	s := new(stage)
	s.Service = testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Now: s.now}, StickyTimeout: time.Minute})
	return s
}

// scene is one experiment, started at longAgo, with units of its own.
type scene struct {
	*stage
	key    string
	events []M
}

func (s *stage) scene(members string) *scene {
	s.scenes++
	c := &scene{stage: s, key: fmt.Sprint("e", s.scenes)}
	s.set(0)
	s.Launch(c.key, members)
	return c
}

func (c *scene) add(unit any, at time.Duration, event M, more []M) {
	event["unit"], event["time"] = fmt.Sprint(c.key, "-", unit), longAgo.Add(at)
	for _, fields := range more {
		maps.Copy(event, fields)
	}
	c.events = append(c.events, event)
}

func (c *scene) expose(unit any, at time.Duration, more ...M) {
	c.add(unit, at, M{"type": "exposure", "experiment": c.key, "variant": "control"}, more)
}

func (c *scene) predict(unit any, at time.Duration, request any, score float64, more ...M) {
	c.add(unit, at, M{"type": "prediction", "experiment": c.key, "variant": "control", "request": request, "score": score}, more)
}

func (c *scene) outcome(name string, unit any, at time.Duration, request any, value float64, more ...M) {
	c.add(unit, at, M{"type": "outcome", "name": name, "request": request, "value": value}, more)
}

// reportAt sends the events so far and reports, at the given time or as of an earlier one.
func (c *scene) reportAt(now time.Duration, asOf ...string) *report.Report {
	c.set(now)
	c.Send(c.events...)
	c.events = nil
	return c.Report(c.key, asOf...)
}

func requireCounts(t *testing.T, r *report.Report, want report.Variant) {
	t.Helper()
	want.Key, want.States = "control", r.Variants[0].States
	require.Equal(t, want, r.Variants[0])
}

var treated = M{"variant": "treatment"}

const revenue = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}]`

func TestJoinRules(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	const hour = time.Hour

	t.Run("a unit counts in its first variant, from its exposure on", func(t *testing.T) {
		c := s.scene(revenue)
		c.expose(1, 2*hour, treated)
		c.expose(1, hour)
		c.outcome("purchase", 1, hour-6*time.Second, nil, 100)
		c.outcome("purchase", 1, hour-5*time.Second, nil, 1)
		c.outcome("purchase", 1, 3*hour, nil, 2)
		c.expose(2, hour)
		c.outcome("purchase", "never exposed", hour, nil, 100)
		c.expose("before the start", -hour, M{"phase": 1})
		r := c.reportAt(day)
		require.Equal(t, []any{2, 1.5}, []any{r.Units(), value(r, "revenue", "control")})
	})

	t.Run("the first prediction and the latest label win", func(t *testing.T) {
		c := s.scene(binaryModel)
		c.expose(1, 0)
		c.predict(1, 2*hour, "a", 0.1)
		c.predict(1, hour, "a", 0.9)
		c.outcome("label", 1, 4*hour, "a", 1)
		c.outcome("label", 1, 3*hour, "a", 0)
		c.predict(1, hour, "b", 0.2)
		c.outcome("label", 1, 0, "b", 1) // a label file that gives only the day, and its correction
		c.outcome("label", 1, 0, "b", 0)
		c.predict(1, hour, "unlabelled", 0.9)
		c.outcome("label", 2, hour, "unlabelled", 0)
		c.outcome("label", 1, hour, "unlabelled", 0, M{"item": "another item"})
		c.predict(1, hour, nil, 0.9)
		c.predict(1, hour, nil, 0.9)
		c.outcome("label", 1, -day, nil, 1)
		r := c.reportAt(day)
		requireCounts(t, r, report.Variant{Units: 1, Predictions: 5, Labelled: 2})
		require.InDelta(t, (0.01+0.04)/2, value(r, "brier", "control"), 1e-12)
		require.InDelta(t, 0.8, value(r, "positive_rate", "control"), 1e-12)
	})

	t.Run("a repeat counts at its earliest time", func(t *testing.T) {
		c := s.scene(revenue)
		c.expose(1, hour)
		c.outcome("purchase", 1, 2*hour, nil, 100, M{"id": "x"})
		c.outcome("purchase", 1, -hour, nil, 100, M{"id": "x"})
		c.outcome("purchase", 1, 2*hour, "r1", 1, M{"id": "y"})
		c.outcome("purchase", 1, 2*hour, "r2", 2, M{"id": "y"})
		require.InDelta(t, 3, value(c.reportAt(day), "revenue", "control"), 0)
	})

	t.Run("windows, the delay, defaults and censoring", func(t *testing.T) {
		c := s.scene(`"outcome_delay":"1d","model":{"label":{"outcome":"label","window":"2d","default":0}}`)
		c.expose(1, 0)
		c.predict(1, 0, "in time", 0.9)
		c.outcome("label", 1, 2*day, "in time", 1)
		c.predict(1, 0, "too late", 0.3)
		c.outcome("label", 1, 2*day+1, "too late", 1)
		c.predict(1, 0, "blocked", 0.1, M{"censored": true, "positive": true})
		c.predict(1, 1, "labelled but open", 0.9)
		c.outcome("label", 1, hour, "labelled but open", 1)
		r := c.reportAt(3 * day)
		requireCounts(t, r, report.Variant{Units: 1, Predictions: 3, Labelled: 2, Pending: 1, Censored: 1, Late: 1})
		require.InDelta(t, (0.01+0.09)/2, value(r, "brier", "control"), 1e-12)
		require.InDelta(t, 2.0/3, value(r, "positive_rate", "control"), 1e-12)
	})

	t.Run("by unit, each prediction takes the earliest label from then on", func(t *testing.T) {
		c := s.scene(`"model":{"label":{"outcome":"label","by":"unit"}}`)
		c.expose(1, 0)
		c.predict(1, hour, "a", 0.9)
		c.outcome("label", 1, hour, nil, 1)
		c.predict(1, 2*hour, "b", 0.2)
		c.outcome("label", 1, 3*hour, nil, 0)
		c.outcome("label", 1, 4*hour, nil, 1)
		c.predict(1, 5*hour, "c", 0.5)
		r := c.reportAt(day)
		requireCounts(t, r, report.Variant{Units: 1, Predictions: 3, Labelled: 2})
		require.InDelta(t, (0.01+0.04)/2, value(r, "brier", "control"), 1e-12)
	})

	t.Run("business metrics", func(t *testing.T) {
		c := s.scene(`"metrics":[
			{"name":"revenue","kind":"sum","outcome":"purchase","window":"2d"},{"name":"orders","kind":"count","outcome":"purchase","window":"2d"},
			{"name":"bought","kind":"conversion","outcome":"purchase"},{"name":"basket","kind":"ratio","numerator":"revenue","denominator":"orders"},
			{"name":"per_request","kind":"ratio","numerator":"orders","denominator":"requests"},
			{"name":"loss","kind":"sum","outcome":"loss","by":"request","window":"2d"},
			{"name":"loss_per_request","kind":"ratio","numerator":"loss","denominator":"requests"},
			{"name":"median","kind":"quantile","quantile":0.5,"outcome":"purchase"}]`)
		c.expose(1, 0)
		c.outcome("purchase", 1, hour, nil, 10)
		c.outcome("purchase", 1, 2*day, nil, 20)
		c.outcome("purchase", 1, 3*day, nil, 40)
		for request, at := range map[string]time.Duration{"a": 0, "b": day, "c": 2 * day, "d": 2*day + hour, "open": 4 * day} {
			c.predict(1, at, request, 0.5)
		}
		c.outcome("loss", 1, 3*day, "a", 100)
		c.outcome("loss", 1, 3*day, "b", 8)
		c.outcome("loss", 1, 4*day, "open", 100)
		c.outcome("loss", 1, hour, "unknown", 100)
		c.expose(2, 0)
		c.outcome("purchase", 2, hour, nil, 0)
		c.expose("open", 4*day)
		c.outcome("purchase", "open", 4*day, nil, 80)
		r := c.reportAt(5 * day)
		for name, want := range map[string]float64{
			"revenue": 15, "orders": 1, "bought": 2.0 / 3, "basket": 15, "per_request": 2.0 / 3, "loss": 4, "loss_per_request": 2, "median": 20,
		} {
			require.InDelta(t, want, value(r, name, "control"), 1e-12, name)
		}
	})

	t.Run("a cap cuts sizes, and zeros do not pull it down", func(t *testing.T) {
		c := s.scene(`"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","cap":0.5}]`)
		for unit := range 1000 {
			c.expose(unit, 0, M{"variant": []string{"control", "treatment"}[unit%2]})
		}
		c.outcome("purchase", 0, hour, nil, -1000)
		c.outcome("purchase", 1, hour, nil, 10)
		c.outcome("purchase", 3, hour, nil, 20)
		m := c.reportAt(day).Metric("revenue")
		require.InDelta(t, 20, *m.Cap, 0)
		require.InDelta(t, 50.0/500, float64(m.Comparisons["treatment"].Diff), 1e-12)
		require.InDelta(t, 1030.0/500, float64(m.Comparisons["treatment"].Uncapped.Diff), 1e-12)
	})

	t.Run("as of a time, or the end of a day in the experiment's zone", func(t *testing.T) {
		c := s.scene(revenue + `,"timezone":"Asia/Shanghai"`)
		c.expose(1, 0)
		c.outcome("purchase", 1, 16*hour-time.Millisecond, nil, 1)
		c.outcome("purchase", 1, 16*hour, nil, 2)
		c.outcome("purchase", 1, 16*hour+2*time.Millisecond, nil, 4)
		for asOf, want := range map[string]float64{"2025-03-01": 1, "2025-03-01T16:00:00.001Z": 3, "2025-03-02T00:00:00.003+08:00": 7} {
			require.InDelta(t, want, value(c.reportAt(9*day, asOf), "revenue", "control"), 0, asOf)
		}
		require.Equal(t, "2025-03-01", c.reportAt(9*day, "2025-03-01").Date)
	})

	t.Run("phases and pauses", func(t *testing.T) {
		c := s.scene(binaryModel + "," + revenue)
		for at, action := range []string{"pause", "start"} {
			c.set(time.Duration(at+1) * day)
			c.Act(c.key, action, nil)
		}
		c.set(3 * day)
		c.Act(c.key, "restart", M{"model": M{"threshold": 0.9, "label": M{"outcome": "label"}}})
		c.expose(1, 0)
		c.expose("while paused", day+hour)
		c.predict(1, 0, "a", 0.7)
		c.outcome("label", 1, 4*day, "a", 1)
		c.predict(1, day+hour, "while paused", 0.7)
		c.outcome("purchase", 1, 2*day, nil, 1)
		c.expose(1, 3*day, treated)
		c.outcome("purchase", 1, 4*day, nil, 2)
		second := c.reportAt(5 * day)
		require.Equal(t, []any{2, 1, 2.0, 2.0}, []any{second.Phase, second.Units(), value(second, "revenue", "treatment"), second.Days})

		var first report.Report
		c.OK("POST", "/v1/experiments/"+c.key+"/reports", M{"phase": 1}, &first)
		requireCounts(t, &first, report.Variant{Units: 1, Predictions: 1, Labelled: 1})
		require.Equal(t, []float64{1, 1, 2}, []float64{value(&first, "revenue", "control"), value(&first, "accuracy", "control"), first.Days},
			"phase 1 keeps its own threshold")
		require.Equal(t, report.OK, first.Check("multiple_exposures").Status)
	})
}
