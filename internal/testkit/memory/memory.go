// Package memory plays a scene with no service and no database: the real lifecycle, decoder, join and verdict
// run over events that are held in memory.
//
// Under the tag long, a service on ClickHouse plays each scene too, and must give the same reports.
package memory

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Scene is one experiment, its events and a clock that the test moves.
type Scene struct {
	scene.Script

	t          testing.TB
	now        time.Time
	experiment experiments.Experiment
	source     source
	witness    witness
	// last is the latest report, or nil. A watch needs each of its reports to be of a later day.
	last *report.Report
}

// Launch starts the experiment e1 at scene.Start, from the members of its definition.
func Launch(t testing.TB, members string) *Scene {
	t.Helper()
	c := &Scene{Script: scene.Script{Key: "e1"}, t: t, now: scene.Start, witness: newWitness(t)}
	c.become(experiments.New(c.definition(members)))
	c.witness.call(c.now, "PUT", "/v1/experiments/e1", scene.Definition(t, members))
	c.Resume()
	return c
}

// Set moves the clock.
func (c *Scene) Set(now time.Duration) { c.now = scene.Start.Add(now) }

// Edit saves another definition.
func (c *Scene) Edit(members string) {
	c.t.Helper()
	c.become(c.experiment.Edit(c.definition(members), c.now))
	c.witness.call(c.now, "PUT", "/v1/experiments/e1", scene.Definition(c.t, members))
}

// Pause pauses the experiment.
func (c *Scene) Pause() {
	c.t.Helper()
	c.become(c.experiment.Pause(c.now))
	c.witness.call(c.now, "POST", "/v1/experiments/e1/pause", nil)
}

// Resume starts the experiment again.
func (c *Scene) Resume() {
	c.t.Helper()
	c.become(c.experiment.Start(time.Time{}, c.now))
	c.witness.call(c.now, "POST", "/v1/experiments/e1/start", nil)
}

// Stop stops the experiment, with no winner.
func (c *Scene) Stop() {
	c.t.Helper()
	c.become(c.experiment.Stop("", c.now))
	c.witness.call(c.now, "POST", "/v1/experiments/e1/stop", nil)
}

// Watch stops the experiment, and watches the rollout of the treatment.
func (c *Scene) Watch() {
	c.t.Helper()
	c.become(c.experiment.StopAndWatch("treatment", experiments.Watching{}, time.Time{}, c.now))
	c.witness.call(c.now, "POST", "/v1/experiments/e1/stop", scene.M{"variant": "treatment", "watch": scene.M{}})
}

// Restart opens a new phase, in which the given members of the definition are replaced.
func (c *Scene) Restart(patch scene.M) {
	c.t.Helper()
	definition, err := strict.Patched(c.experiment.Definition, c.marshal(patch))
	require.NoError(c.t, err)
	c.become(c.experiment.Restart(definition, c.now))
	c.witness.call(c.now, "POST", "/v1/experiments/e1/restart", patch)
}

// Reweight changes the shares, and may add variants.
func (c *Scene) Reweight(change experiments.Reweighting) {
	c.t.Helper()
	next, _, err := c.experiment.Reweight(change, c.now)
	c.become(next, err)
	c.witness.call(c.now, "POST", "/v1/experiments/e1/reweight", change)
}

// Decider decides as a service would now.
func (c *Scene) Decider() *experiments.Decider {
	c.t.Helper()
	snapshot := experiments.Snapshot{Experiments: []experiments.Entry{c.experiment.Entry()}}
	decider, err := experiments.Compile(snapshot, func() time.Time { return c.now })
	require.NoError(c.t, err)
	return decider
}

// SendAt moves the clock, and has the events so far arrive.
func (c *Scene) SendAt(now time.Duration) {
	c.t.Helper()
	c.Set(now)
	if len(c.Events) == 0 {
		return
	}
	batch := c.marshal(c.Take())
	require.NoError(c.t, c.source.receive(batch, c.experiment.Segments, c.now))
	c.witness.call(c.now, "POST", "/v1/events", json.RawMessage(batch))
}

// ReportAt has the events so far arrive, and reports on the latest phase.
func (c *Scene) ReportAt(now time.Duration) *report.Report {
	c.t.Helper()
	c.SendAt(now)
	return c.ReportOnPhase(c.experiment.Phase)
}

// ReportOnPhase reports now, on the events that have arrived. The report comes through JSON, as a service's does.
func (c *Scene) ReportOnPhase(number int) *report.Report {
	c.t.Helper()
	phase, err := plan.NewPhase(c.experiment, number, c.now)
	require.NoError(c.t, err)
	live := analysis.Live{Phase: phase, Source: &c.source}
	if c.last != nil && c.last.Phase == number {
		live.EarlierWatch = c.last.Watch
	}
	made, err := live.Report(c.t.Context())
	require.NoError(c.t, err)
	parsed, err := report.Parse(c.marshal(made))
	require.NoError(c.t, err)
	c.last = parsed
	scene.RequireNoDoubtedVerdict(c.t, parsed)
	c.witness.confirm(c.now, parsed)
	return parsed
}

// Text writes a report in a format.
func Text(t testing.TB, r *report.Report, formatName string) string {
	t.Helper()
	format, err := render.ByName(formatName)
	require.NoError(t, err)
	format.Full = true
	var text strings.Builder
	require.NoError(t, format.Write(&text, r))
	return text.String()
}

func (c *Scene) definition(members string) experiments.Definition {
	c.t.Helper()
	definition, err := strict.Definition(c.marshal(scene.Definition(c.t, members)))
	require.NoError(c.t, err)
	definition.Key = c.Key
	return definition
}

// become takes the result of a step of the lifecycle.
func (c *Scene) become(next experiments.Experiment, err error) {
	c.t.Helper()
	require.NoError(c.t, err)
	c.experiment = next
}

func (c *Scene) marshal(value any) []byte {
	c.t.Helper()
	text, err := json.Marshal(value)
	require.NoError(c.t, err)
	return text
}
