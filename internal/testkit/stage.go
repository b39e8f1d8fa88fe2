package testkit

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Stage is a service with a clock that the test moves. Package memory is far quicker, for a scene that needs
// no route, no stored report and no outcome that must find its unit.
type Stage struct {
	*Service
	sinceStart atomic.Int64
	scenes     int
}

// NewStage starts a service whose clock stands at scene.Start.
func NewStage(t testing.TB) *Stage {
	s := new(Stage)
	s.Open(t, app.Storage{})
	return s
}

// Open gives the stage a new service, on the given storage and the stage's clock.
func (s *Stage) Open(t testing.TB, storage app.Storage) {
	storage.Now = s.Time
	s.Service = Start(t, app.ServiceConfig{Storage: storage, StickyTimeout: time.Minute})
}

// Time reads the clock.
func (s *Stage) Time() time.Time { return scene.Start.Add(time.Duration(s.sinceStart.Load())) }

// Set moves the clock.
func (s *Stage) Set(now time.Duration) { s.sinceStart.Store(int64(now)) }

// Scene is one experiment on a stage, with units of its own.
type Scene struct {
	*Stage
	scene.Script
}

// Scene sets the clock back to scene.Start, and launches an experiment. The stage's are named e1, e2 and so on.
func (s *Stage) Scene(members string) *Scene {
	s.scenes++
	c := s.SceneOf(fmt.Sprint("e", s.scenes))
	s.Set(0)
	s.Launch(c.Key, members)
	return c
}

// SceneOf returns a scene for an experiment that the test launches itself.
func (s *Stage) SceneOf(key string) *Scene {
	return &Scene{Stage: s, Script: scene.Script{Key: key}}
}

// SendAt moves the clock, and sends the events so far.
func (c *Scene) SendAt(now time.Duration) {
	c.T.Helper()
	c.Set(now)
	c.Send(c.Take()...)
}

// ReportAt sends the events so far and reports, at the given time or as of an earlier one.
func (c *Scene) ReportAt(now time.Duration, asOf ...string) *report.Report {
	c.T.Helper()
	c.SendAt(now)
	return c.Report(c.Key, asOf...)
}

// RunDaily sends the events so far, and runs the daily job once.
func (c *Scene) RunDaily(now time.Duration, inbox *Inbox) error {
	c.T.Helper()
	c.SendAt(now)
	return c.Daily(daily.Webhook{URL: inbox.URL}).Once(c.T.Context())
}

// Visit asks for decisions on the units from one number up to another.
// Each then buys for half, or one and a half times, the amount of its variant.
func (c *Scene) Visit(now time.Duration, from, to int, amounts map[string]float64) []experiments.Decision {
	c.T.Helper()
	c.Set(now)
	var requests []M
	for unit := from; unit < to; unit++ {
		requests = append(requests, M{"experiment": c.Key, "unit": c.UnitID(unit)})
	}
	var reply struct{ Decisions []experiments.Decision }
	c.OK(http.MethodPost, "/v1/assignments", M{"requests": requests}, &reply)
	for i, d := range reply.Decisions {
		unit := from + i
		c.Outcome("purchase", unit, now, nil, amounts[d.Variant]*(0.5+float64(unit%2)))
	}
	return reply.Decisions
}

// Present returns the experiment as it is now.
func (c *Scene) Present() *experiments.Experiment { return c.Catalog.View().Find(c.Key) }

// History returns the experiment's changes, oldest first.
func (c *Scene) History() []catalog.Entry {
	c.T.Helper()
	entries, err := c.Catalog.History(c.T.Context(), c.Key)
	require.NoError(c.T, err)
	return entries
}

// Stored returns the experiment's stored reports, oldest first.
func (c *Scene) Stored() (reports []*report.Report) {
	c.T.Helper()
	names, err := c.Reporter.Archive.Names(c.T.Context(), c.Key, 0)
	require.NoError(c.T, err)
	for _, name := range names {
		r, err := c.Reporter.Archive.Stored(c.T.Context(), c.Key, name)
		require.NoError(c.T, err)
		reports = append(reports, r)
	}
	return reports
}

// Text returns the latest stored report in a format.
func (c *Scene) Text(format string) string {
	c.T.Helper()
	return c.Do(http.MethodGet, "/v1/experiments/"+c.Key+"/reports/latest?format="+format, nil).Body
}
