package tuning_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/tuning"
)

var seeds = flag.Int("seeds", 20, "seeds for each median")

func space(t testing.TB, text string) (s tuning.Space) {
	require.NoError(t, json.Unmarshal([]byte(text), &s))
	return s
}

func cube(dimensions int) tuning.Space {
	s := tuning.Space{}
	for i := range dimensions {
		s[fmt.Sprint("x", i)] = tuning.Parameter{Min: new(0.0), Max: new(1.0)}
	}
	return s
}

func x(p tuning.Point, i int) float64 { return p[fmt.Sprint("x", i)].(float64) }

// The two standard test functions, with their published minima taken off.
func branin(p tuning.Point) float64 {
	a, b := 15*x(p, 0)-5, 15*x(p, 1)
	return math.Pow(b-5.1/(4*math.Pi*math.Pi)*a*a+5/math.Pi*a-6, 2) + 10*(1-1/(8*math.Pi))*math.Cos(a) + 10 - 0.397887
}

func hartmann6(p tuning.Point) float64 {
	steepness := [4][6]float64{{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}}
	centres := [4][6]float64{{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991}, {2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381}}
	regret := 3.32237
	for i, depth := range []float64{1, 1.2, 3, 3.2} {
		exponent := 0.0
		for j := range 6 {
			exponent += steepness[i][j] * math.Pow(x(p, j)-centres[i][j]/1e4, 2)
		}
		regret -= depth * math.Exp(-exponent)
	}
	return regret
}

func minimise(t testing.TB, s tuning.Space, method tuning.Method, trials int, seed uint64, f func(tuning.Point) float64) (*tuning.Searcher, []tuning.Point) {
	searcher, err := tuning.New(s, tuning.Options{Method: method, Minimize: true, Trials: trials, Seed: seed})
	require.NoError(t, err)
	var tried []tuning.Point
	for range trials {
		p, more := searcher.Ask()
		if !more {
			break
		}
		tried = append(tried, p)
		require.NoError(t, searcher.Tell(tuning.Observation{Point: p, Value: f(p)}))
	}
	return searcher, tried
}

func best(s *tuning.Searcher, _ ...[]tuning.Point) tuning.Observation {
	o, _ := s.Best()
	return o
}

func median(t *testing.T, run func(seed uint64) float64) float64 {
	values := make([]float64, *seeds)
	for seed := range values {
		values[seed] = run(uint64(seed))
	}
	slices.Sort(values)
	middle := (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	t.Logf("median %.3g, from %.3g to %.3g", middle, values[0], values[len(values)-1])
	return middle
}

const mixed = `{"rate":{"min":1e-5,"max":1,"log":true},"depth":{"min":1,"max":12,"integer":true},"loss":{"choices":["hinge",2,null,{"a":true}]}}`

func mixedLoss(p tuning.Point) float64 {
	loss := math.Pow(math.Log10(p["rate"].(float64))+3, 2) + math.Abs(float64(p["depth"].(int64))-7)/3
	if p["loss"] != nil {
		loss++
	}
	return loss
}

func TestEveryMethodStaysInTheSpaceAndRepeatsItselfOnlyBySeed(t *testing.T) {
	for _, method := range []tuning.Method{tuning.Grid, tuning.Random, tuning.Bayes} {
		searcher, tried := minimise(t, space(t, mixed), method, 60, 1, mixedLoss) // Tell refuses a point outside
		_, again := minimise(t, space(t, mixed), method, 60, 1, mixedLoss)
		require.Equal(t, tried, again)
		for i, p := range tried {
			require.NotContains(t, tried[:i], p)
		}
		if method != tuning.Random {
			require.Less(t, best(searcher).Value, 0.4, method)
		}
		_, tried = minimise(t, space(t, `{"n":{"min":1,"max":9,"integer":true,"log":true},"b":{"choices":[true,false]}}`), method, 30, 1, func(tuning.Point) float64 { return 1 })
		require.Len(t, tried, 18, "a finite space is used up")
	}
}

func TestBatchesSpreadAndKeepAwayFromInfeasiblePoints(t *testing.T) {
	searcher, err := tuning.New(cube(2), tuning.Options{Method: tuning.Bayes})
	require.NoError(t, err)
	lateBreaches := 0
	for round := range 10 {
		var batch []tuning.Point
		for range 4 {
			p, _ := searcher.Ask()
			require.NotContains(t, batch, p)
			batch = append(batch, p)
		}
		for _, p := range batch {
			require.NoError(t, searcher.Tell(tuning.Observation{Point: p, Value: x(p, 0) - math.Abs(x(p, 1)-0.5), Noise: 0.01, Infeasible: x(p, 0) > 0.6}))
			if round >= 5 && x(p, 0) > 0.75 {
				lateBreaches++
			}
		}
	}
	require.LessOrEqual(t, lateBreaches, 1)
	require.InDelta(t, 0.55, x(best(searcher).Point, 0), 0.05)
}

func TestKnownNoiseDiscountsALuckyDraw(t *testing.T) {
	searcher, err := tuning.New(cube(1), tuning.Options{Method: tuning.Random})
	require.NoError(t, err)
	for i := range 11 {
		at := float64(i) / 10
		require.NoError(t, searcher.Tell(tuning.Observation{Point: tuning.Point{"x0": at}, Value: -math.Pow(at-0.3, 2), Noise: 0.001}))
	}
	require.NoError(t, searcher.Tell(tuning.Observation{Point: tuning.Point{"x0": 0.85}, Value: 0.5, Noise: 1}))
	require.InDelta(t, 0.3, x(best(searcher).Point, 0), 0)
}

func TestBadSpacesNameTheParameter(t *testing.T) {
	for text, says := range map[string]string{
		`{}`: "from 1 to 50", `{"a":{"max":1}}`: "a: needs min", `{"a":{"min":1,"max":1}}`: "a: min must be under",
		`{"a":{"min":0,"max":1,"log":true}}`: "a: a log scale", `{"a":{"min":0.5,"max":3,"integer":true}}`: "a: an integer",
		`{"a":{"choices":[]}}`: "a: choices is empty", `{"a":{"choices":[1,1.0]}}`: "twice", `{"a":{"choices":[1],"min":0}}`: "a: give either",
	} {
		require.ErrorContains(t, space(t, text).Check(), says)
	}
}

func BenchmarkProposalAt200Observations(b *testing.B) {
	_, tried := minimise(b, cube(6), tuning.Random, 200, rand.Uint64(), hartmann6)
	for b.Loop() {
		searcher, _ := tuning.New(cube(6), tuning.Options{Method: tuning.Bayes, Minimize: true})
		for _, p := range tried {
			require.NoError(b, searcher.Tell(tuning.Observation{Point: p, Value: hartmann6(p)}))
		}
		searcher.Ask()
		searcher.Ask() // of two in a row, at least one is not exploration
	}
}
