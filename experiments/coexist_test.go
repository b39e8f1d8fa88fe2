package experiments_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/metrics"
)

func TestLayersAndHoldoutsOverAMillionUnits(t *testing.T) {
	d := compile(t,
		running(t, `"key":"a","layer":{"name":"checkout","to":0.3}`),
		running(t, `"key":"b","layer":{"name":"checkout","from":0.3,"to":1}`),
		running(t, `"key":"c","layer":{"name":"search","to":0.3}`),
		running(t, `"key":"d","holdout":"held"`),
		running(t, `"key":"held","variants":[{"key":"control"},{"key":"treatment","weight":9}]`))
	// cell is 0 outside the experiment, and otherwise 1 plus the variant's place.
	cell := func(key, unit string) int {
		if decision := d.Decide(key, unit, nil, ""); decision.Enrolled {
			return map[byte]int{'c': 1, 't': 2}[decision.Variant[0]]
		}
		return 0
	}
	joint, misplaced := make([]int, 9), 0
	for i := range 1_000_000 {
		unit := strconv.Itoa(i)
		a := cell("a", unit)
		if (a > 0) == (cell("b", unit) > 0) || (cell("held", unit) == 1) == (cell("d", unit) > 0) {
			misplaced++
		}
		joint[3*a+cell("c", unit)]++
	}
	require.Zero(t, misplaced)
	var independent []float64
	for _, a := range []float64{0.7, 0.15, 0.15} {
		independent = append(independent, a*0.7, a*0.15, a*0.15)
	}
	require.Greater(t, metrics.SampleRatio(joint, independent), 0.001, joint)
}

func TestFitsWith(t *testing.T) {
	const lowerHalf = `"key":"other","layer":{"name":"l","to":0.5}`
	other, claim := running(t, lowerHalf), running(t, `"layer":{"name":"l","from":0.49,"to":1}`)
	draft := must(experiments.New(define(t, lowerHalf)))
	for _, holder := range []experiments.Experiment{other, must(other.Pause(noon)), must(draft.Start(noon.AddDate(0, 1, 0), noon))} {
		err := claim.FitsWith([]experiments.Experiment{claim, holder})
		requireRefusal(t, err, "layer", true)
		require.ErrorContains(t, err, "other")
	}
	require.NoError(t, claim.FitsWith([]experiments.Experiment{draft, must(other.Stop("treatment", noon))}))
	require.NoError(t, running(t, `"layer":{"name":"l","from":0.5,"to":1}`).FitsWith([]experiments.Experiment{other}))

	held, sticky := running(t, `"holdout":"other"`), running(t, `"key":"other","sticky":true`)
	requireRefusal(t, held.FitsWith(nil), "holdout", false)
	requireRefusal(t, held.FitsWith([]experiments.Experiment{sticky}), "holdout", true)
	requireRefusal(t, sticky.FitsWith([]experiments.Experiment{held}), "", true)
}
