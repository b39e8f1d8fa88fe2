//go:build long

// Package faults_test sends traffic to a cluster while killing its parts, and
// then checks that everything acknowledged counts exactly once.
package faults_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

var (
	full = flag.Bool("full", false, "run each test at the size that docs/faults.md gives, which takes an hour")
	seed = flag.Uint64("seed", 1, "chooses the events, and the order and spacing of the kills")
)

// size gives the least number of events, which are spread over about that much time.
type size struct {
	events, killsOfEach int
	spread              time.Duration
}

var (
	shortSize = size{events: 20_000, killsOfEach: 1, spread: 4 * time.Second}
	fullSize  = size{events: 1_000_000, killsOfEach: 12, spread: 80 * time.Second}
)

const (
	senders, askers = 4, 2
	// hangLimit only ends a run that is stuck.
	hangLimit = 8 * time.Minute
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestAcknowledgedEventsCountOnceUnderFaults(t *testing.T) {
	size := shortSize
	if *full {
		size = fullSize
	}
	testkit.Binary(t, "assign")
	built := time.Now()
	c := startCluster(t)
	load := newTraffic(c, size)

	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	workers, ctx := errgroup.WithContext(ctx)
	defer func() { cancel(); _ = workers.Wait() }()
	for range senders {
		workers.Go(func() error { return load.sendEvents(ctx) })
	}
	for range askers {
		workers.Go(func() error { return load.askForDecisions(ctx) })
	}
	var watch reportWatch
	workers.Go(func() error { return watch.run(ctx, load) })

	began := time.Now()
	// One insert is stored and unanswered before any kill, so that even a short run has repeats.
	testkit.Eventually(t, func() bool { return c.dropper.dropped.Load() > 0 || ctx.Err() != nil })
	kills := c.killInTurn(ctx, rand.New(rand.NewPCG(*seed, 0)), size.killsOfEach)
	c.dropper.healed.Store(true)
	load.faultsOver.Store(true)
	require.NoError(t, workers.Wait())

	t.Logf("seed %d, %v of traffic", *seed, time.Since(began).Round(time.Second))
	t.Logf("kills: %v; insert replies dropped: %d", kills, c.dropper.dropped.Load())
	t.Logf("events acknowledged: %d; decisions answered: %d; requests cut off by a kill: %d",
		load.acknowledged().units()*eventsPerUnit, len(load.decided[plainKey])+len(load.decided[stickyKey]), load.cutOff.Load())
	t.Logf("reports during the faults: %d complete, %d with a warning, %d refused or cut off", watch.complete, watch.warned, watch.failed)
	checkReports(t, c, load)
	checkRows(t, c, load)
	t.Logf("%v in all, after building the commands", time.Since(built).Round(time.Second))
}
