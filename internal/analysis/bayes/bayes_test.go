package bayes_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/testkit/figures"
)

// The reference is that of tools/bayes_reference.py, which integrates over a grid.
func TestTheReadoutIsThatOfNumericalIntegration(t *testing.T) {
	var reference struct {
		Past  []bayes.Lift
		Prior bayes.Prior
		Cases []struct {
			Gain             bayes.Lift
			Fitted, Declared bayes.Posterior
		}
	}
	text, err := os.ReadFile("testdata/reference.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &reference))
	prior := bayes.Fit(reference.Past)
	figures.RequireClose(t, reference.Prior, prior, 1e-12, nil)
	require.Len(t, reference.Cases, 5)
	for _, c := range reference.Cases {
		figures.RequireClose(t, c.Fitted, prior.Given(c.Gain), 1e-8, nil)
		figures.RequireClose(t, c.Declared, bayes.Declared(0.05).Given(c.Gain), 1e-8, nil)
	}
}

func TestAnyLiftIsShrunkAndNoneOverflows(t *testing.T) {
	random, past := rand.New(rand.NewPCG(1, 1)), []bayes.Lift{{Value: 1e4, SE: 1e-9}}
	anyLift := func() bayes.Lift {
		return bayes.Lift{Value: random.NormFloat64() * math.Exp(5*random.NormFloat64()), SE: math.Exp(3*random.NormFloat64() - 5)}
	}
	for range 30 {
		past = append(past, anyLift())
	}
	prior := bayes.Fit(past)
	for range 500 {
		gain := anyLift()
		post, opposite := prior.Given(gain), prior.Given(bayes.Lift{Value: -gain.Value, SE: gain.SE})
		require.InDelta(t, 0.5, post.Mean/gain.Value, 0.5+1e-6, gain)
		require.InDelta(t, 1, post.ChanceOfGain+opposite.ChanceOfGain, 1e-6, gain)
		require.True(t, post.ExpectedLoss >= 0 && post.Interval[0] < post.Interval[1], gain)
	}
}

// NumPy simulations of the same prior gave coverages of 94%, 87%, and 94 to 97% for usual lifts.
func TestTheDeclaredPriorCoversLiftsFarBeyondTheUsual(t *testing.T) {
	const runs = 4000
	for _, c := range []struct {
		name         string
		usual        float64 // the standard deviation of the true lifts around their mean
		mean, se     float64
		least, below float64
	}{
		{name: "a cost that rose 92%", mean: -0.92, se: 0.048, least: 0.92, below: 0.96},
		{name: "a noisy gain of 30%", mean: 0.3, se: 0.075, least: 0.85, below: 0.89},
		{name: "usual lifts", usual: 0.05, se: 0.02, least: 0.93, below: 0.97},
		{name: "small lifts", usual: 0.02, se: 0.01, least: 0.94, below: 0.97},
	} {
		random := rand.New(rand.NewPCG(5, 1))
		prior := bayes.Declared(bayes.DefaultScale)
		covered := 0.0
		for range runs {
			truth := c.mean + c.usual*random.NormFloat64()
			interval := prior.Given(bayes.Lift{Value: truth + c.se*random.NormFloat64(), SE: c.se}).Interval
			if interval[0] <= truth && truth <= interval[1] {
				covered++
			}
		}
		t.Logf("%s: %.1f%%", c.name, 100*covered/runs)
		require.GreaterOrEqual(t, covered/runs, c.least, c.name)
		require.Less(t, covered/runs, c.below, c.name)
	}
}
