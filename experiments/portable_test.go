package experiments_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
)

func published(t *testing.T, e experiments.Experiment) string {
	text, err := json.Marshal(compile(t, e).Published(e.Entry()))
	require.NoError(t, err)
	return string(text)
}

func TestOfADraftOnlyWhatIsServedIsPublished(t *testing.T) {
	draft := must(experiments.New(define(t, `"overrides":{"qa":"tried"},"eligibility":"secret","segments":["secret"],
		"variants":[{"key":"control","payload":1},{"key":"secret","payload":"secret"},{"key":"tried","payload":2}]`)))
	text := published(t, draft)
	require.NotContains(t, text, "secret")

	var entry experiments.Entry
	require.NoError(t, json.Unmarshal([]byte(text), &entry))
	ofSDK, err := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{entry}}, noon.UTC)
	require.NoError(t, err)
	for _, unit := range []string{"qa", "anyone"} {
		want, got := compile(t, draft).Decide(draft.Key, unit, nil, ""), ofSDK.Decide(draft.Key, unit, nil, "")
		require.Equal(t, []any{want.Variant, want.Payload, want.Reason}, []any{got.Variant, got.Payload, got.Reason})
	}
}

// SDKs that have been released read this form, so it may only gain fields.
func TestThePortableFormOfARuleIsPinned(t *testing.T) {
	const rule = `"eligibility":"not (id in [9007199254740993, \"a\"] and unit < x)"`
	text := published(t, running(t, `"traffic":0.25,`+rule))
	require.Contains(t, text, `"condition":{"op":"any","of":[`+
		`{"op":"in","not":true,"left":{"attribute":"id"},"among":[{"number":"9007199254740993"},{"text":"a"}]},`+
		`{"op":"compare","not":true,"relation":"\u003c","left":{"unit":true},"right":{"attribute":"x"}}]}`)
	require.Contains(t, text, `"from":0,"to":250000}`)
	require.Contains(t, text, `"ranges":[{"end":500000,"arm":0},{"end":1000000,"arm":1}]`)
}
