package experiments_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
)

const (
	shadowed  = `"design":{"kind":"shadow"},"model":{}`
	profit    = `{"name":"profit","kind":"sum","outcome":"paid","trigger":"disagreement"}`
	triggered = `"metrics":[` + profit + `]`
	twoModels = `"variants":[{"key":"a","payload":1},{"key":"b","payload":2,"threshold":0.7}]`
)

func TestOnlyAnEnrolledUnitIsToldWhatElseToScore(t *testing.T) {
	shadows := map[string][]experiments.ShadowVariant{
		"a": {{Variant: "b", Payload: json.RawMessage("2"), Threshold: new(0.7)}},
		"b": {{Variant: "a", Payload: json.RawMessage("1"), Threshold: new(0.5)}},
	}
	for fields, served := range map[string][]string{shadowed: {"a"}, `"model":{},` + triggered: {"a", "b"}} {
		decider := deciderAt(t, fields+`,"traffic":0.5,`+twoModels, noon)
		enrolled := map[string]bool{}
		for unit := range 100 {
			d := decider.Decide("fraud-v2", fmt.Sprint(unit), nil, "")
			if !d.Enrolled {
				require.Empty(t, d.Shadows)
				continue
			}
			enrolled[d.Variant] = true
			require.Contains(t, served, d.Variant)
			require.Equal(t, shadows[d.Variant], d.Shadows)
		}
		require.Len(t, enrolled, len(served))
		require.Zero(t, testing.AllocsPerRun(10, func() { decider.Decide("fraud-v2", "1", nil, "") }))
	}
	require.Empty(t, deciderAt(t, `"model":{}`, noon).Decide("fraud-v2", "1", nil, "").Shadows)
}

func TestWhatShadowsCannotTellIsRefused(t *testing.T) {
	const orders = `{"name":"orders","kind":"count","outcome":"paid"}`
	const ratio = `{"name":"r","kind":"ratio","numerator":"profit","denominator":"orders"}`
	for _, c := range []struct{ fields, says string }{
		{`"design":{"kind":"shadow"}`, "model: is required"},
		{`"design":{"kind":"shadow"},"model":{"task":"ranking"}`, "model.task: cannot go with a shadow test"},
		{shadowed + `,"auto_pause":true`, "auto_pause: "},
		{shadowed + `,"metrics":[` + orders + `],"decision":{"primary":"orders"}`, "decision.primary: orders is a bus"},
		{
			shadowed + `,"metrics":[` + orders + `],"decision":{"guardrails":[{"metric":"orders","margin":0.1}]}`,
			"decision.guardrails[0].metric: orders is a business metric",
		},
		{triggered, "metrics[0].trigger: needs a model"},
		{triggered + `,"model":{"task":"regression"}`, "metrics[0].trigger: cannot go with a regression"},
		{triggered + `,"model":{},` + byCity, "metrics[0].trigger: cannot go with a cluster design"},
		{`"model":{},"metrics":[{"name":"m","kind":"sum","outcome":"o","trigger":"x"}]`, `"x" is not disagreement`},
		{`"model":{},"metrics":[` + profit + "," + orders + "," + ratio + `]`, "metrics[2].trigger: is required"},
	} {
		_, err := experiments.New(define(t, c.fields))
		require.ErrorContains(t, err, c.says)
	}
}

func TestANewThresholdChangesATriggeredPrimary(t *testing.T) {
	const decides = triggered + `,"decision":{"primary":"profit"},`
	e := running(t, decides+`"model":{}`)
	edited := must(e.Edit(define(t, decides+`"model":{"threshold":0.6}`), noon.Add(time.Hour)))
	require.Equal(t, "primary", edited.Phases[0].PlanChanges[0].Field)
}
