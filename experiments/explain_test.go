package experiments_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
)

// By the bucketing vectors, user-42 has variant bucket 645720, traffic bucket 219567 and layer bucket 519226.
func TestEveryReasonHasItsSentence(t *testing.T) {
	type all = []experiments.Experiment
	plain := running(t, ``)
	draft := must(experiments.New(define(t, ``)))
	// Its control has all but one bucket in a thousand.
	holdout := running(t, `"key":"global","variants":[{"key":"held","weight":999},{"key":"rest","weight":1}]`)
	threeArms := running(t, `"sticky":true,"variants":[{"key":"control"},{"key":"treatment"},{"key":"other"}]`)
	dropped, _, err := threeArms.Reweight(experiments.Reweighting{Weights: map[string]float64{"other": 0}}, noon)
	require.NoError(t, err)
	const byCity = `"design":{"kind":"cluster","by":"city"},"decision":{"planned_units":40}`

	for _, c := range []struct {
		experiments all
		noUnit      bool
		earlier     string
		reason      experiments.Reason
		says        string
	}{
		{reason: experiments.UnknownExperiment, says: "There is no such experiment."},
		{experiments: all{plain}, noUnit: true, reason: experiments.InvalidUnit, says: "1 to 256 bytes long"},
		{
			experiments: all{running(t, `"overrides":{"user-42":"control"}`)},
			reason:      experiments.Override, says: "listed in overrides",
		},
		{experiments: all{draft}, reason: experiments.NotRunning, says: "is not running"},
		{
			experiments: all{must(draft.Start(noon.Add(time.Hour), noon))},
			reason:      experiments.NotRunning, says: "scheduled to start at 2026-03-01T13:00:00Z",
		},
		{experiments: all{threeArms}, earlier: "other", reason: experiments.Sticky, says: "keeps its variant"},
		{
			experiments: all{running(t, `"eligibility":"age < 18"`)},
			reason:      experiments.Ineligible, says: "not eligible: age < 18 is false",
		},
		{
			experiments: all{running(t, `"holdout":"global"`), holdout},
			reason:      experiments.Holdout, says: "The unit is in the control of the holdout global.",
		},
		{
			experiments: all{holdout, must(running(t, `"holdout":"global"`).Stop("treatment", noon))},
			reason:      experiments.Holdout, says: "The unit is in the control of the holdout global.",
		},
		{experiments: all{must(plain.Stop("treatment", noon))}, reason: experiments.Rollout, says: "as the winner"},
		{experiments: all{running(t, byCity)}, reason: experiments.NoCluster, says: "goes by the attribute city"},
		{
			experiments: all{running(t, `"layer":{"name":"checkout","from":0,"to":0.001}`)},
			reason:      experiments.OutsideLayer, says: "takes the buckets from 0 up to 1000.",
		},
		{
			experiments: all{running(t, `"traffic":0.2`)},
			reason:      experiments.OutsideTraffic, says: "traffic bucket is 219567",
		},
		{
			experiments: all{running(t, `"design":{"kind":"interleaving","outcome":"click"}`)},
			reason:      experiments.Interleaved, says: "a blend of both rankings",
		},
		{experiments: all{dropped}, earlier: "other", reason: experiments.Dropped, says: "variant that was dropped"},
		{
			experiments: all{plain},
			reason:      experiments.Assigned, says: "is 645720, and treatment takes the buckets from 500000",
		},
	} {
		t.Run(string(c.reason), func(t *testing.T) {
			unit := "user-42"
			if c.noUnit {
				unit = ""
			}
			attrs := []eligibility.Attribute{eligibility.Int("age", 31)}
			explained := compile(t, c.experiments...).Explain("fraud-v2", unit, attrs, c.earlier)
			require.Equal(t, c.reason, explained.Reason)
			require.Contains(t, explained.Why, c.says)
		})
	}
}
