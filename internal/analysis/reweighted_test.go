package analysis_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// reweightedPhase went from 1:1 to 1:4 after two of its four days.
func reweightedPhase(t *testing.T, start time.Time) *plan.Phase {
	d, err := strict.Definition([]byte(`{"key":"e","variants":[{"key":"a"},{"key":"b"}],"segments":["os"],` +
		`"metrics":[{"name":"spend","kind":"sum","outcome":"order"}]}`))
	require.NoError(t, err)
	e, err := experiments.New(d)
	require.NoError(t, err)
	e, err = e.Start(start, start)
	require.NoError(t, err)
	oneToFour := experiments.Reweighting{Weights: map[string]float64{"a": 1, "b": 4}}
	e, _, err = e.Reweight(oneToFour, start.Add(48*time.Hour))
	require.NoError(t, err)
	phase, err := plan.NewPhase(e, 1, start.Add(96*time.Hour))
	require.NoError(t, err)
	return phase
}

// Every unit has the variant of its bucket, so no segment's split is wrong, although the periods differ in their mix.
func TestAUnitThatAReweightLeavesOutKeepsItsOwnSegment(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	phase := reweightedPhase(t, start)
	systems := []string{"ios", "web"}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		var units []scan.Unit
		for range 6000 {
			hash := random.Uint64()
			period := random.IntN(2)
			at := start.Add(time.Duration(period*48+5) * time.Hour).UnixNano()
			system := systems[random.IntN(2)]
			if random.IntN(2) == 0 {
				system = systems[period]
			}
			arm := phase.Allocation.Periods[period].Arm(phase.Allocation.Bucket(hash))
			exposure := scan.Row{
				Stream: scan.Exposures, Variant: uint8(arm + 1), Key: hash, Time: at, Received: at,
				Period: uint32(period + 1), Phase: 1, Extra: 1,
			}
			extras := []scan.Extra{{}, {Attributes: []string{system}}}
			units = append(units, scan.Unit{Hash: hash, Rows: []scan.Row{exposure}, Extras: extras})
		}
		r, err := analysis.Live{Phase: phase, Source: scan.Units(slices.Values(units))}.Report(t.Context())
		require.NoError(t, err)
		i := slices.IndexFunc(r.Health, func(c report.Check) bool { return c.Check == "segment_sample_ratio" })
		require.Greater(t, *r.Health[i].P, 0.001, "seed %d", seed)
	}
}
