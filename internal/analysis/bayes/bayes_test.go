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
	require.Len(t, reference.Cases, 4)
	for _, c := range reference.Cases {
		figures.RequireClose(t, c.Fitted, prior.Given(c.Gain), 1e-8, nil)
		figures.RequireClose(t, c.Declared, bayes.Declared(0).Given(c.Gain), 1e-8, nil)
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
