//go:build long

package main

import (
	"cmp"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// Each share must lie within the 99.99% binomial limits of what is promised.
func TestPromisesHold(t *testing.T) {
	runs := map[string]int{
		"false-positives": 80, "daily": 10, "coverage": 40, "power": 24, "hybrid": 16, "floor": 20, "rare-harm": 500,
		"requests": 20, "quantiles": 30, "time": 20, "lives-none": 24, "lives-harm": 12, "lives-gain": 16,
		"weights": 30, "arms": 4, "ratio": 2, "checks": 2, "thompson": 1, "links": 100, "points": 12, "sampling": 30,
		"clusters": 12, "cluster-verdicts": 12, "switchback": 12, "interleaving": 10, "readout": 100,
		"truth-rows": 12, "truth-fresh": 12, "truth-grave": 8, "truth-settling": 8,
		"groups": 6, "watch-small": 6, "watch-large": 1, "watch-fall": 14,
		"sooner": 10, "truth-sooner": 8, "adjustment": 30, "truth-mixed": 200, "truth-clean": 6,
	}
	require.Len(t, runs, len(studies))
	for _, s := range studies {
		t.Run(s.key, func(t *testing.T) {
			for _, r := range s.run(runs[s.key]) {
				n := float64(cmp.Or(r.runs, runs[s.key]))
				hits, binomial := math.Round(r.measured*n), distuv.Binomial{N: n, P: r.promised}
				if r.promised == 0 || r.promised == 1 {
					require.Equal(t, r.promised, r.measured, r.name)
				} else if !math.IsNaN(r.promised) {
					require.True(t, r.bound == lower || binomial.Survival(hits-1) > 0.00005, "%+v", r)
					require.True(t, r.bound == upper || binomial.CDF(hits) > 0.00005, "%+v", r)
				}
				if r.name == "p95_latency" && s.key == "false-positives" {
					require.Less(t, binomial.Survival(r.beside*n), 0.00005, "the rows must be correlated enough to mislead")
				}
			}
		})
	}
}
