//go:build long

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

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
				require.True(t, r.keepsPromise(runs[s.key]), "%+v", r)
				if r.name == "p95_latency" && s.key == "false-positives" {
					r.measured = r.beside
					r.bound = upper // only too many will do
					require.False(t, r.keepsPromise(runs[s.key]), "the rows must be correlated enough to mislead")
				}
			}
		})
	}
}
