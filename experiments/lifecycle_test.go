package experiments_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
)

func requireRefusal(t *testing.T, err error, field string, conflict bool) {
	t.Helper()
	var refusal *experiments.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, []any{field, conflict}, []any{refusal.Field, refusal.Conflict}, refusal.Message)
}

func TestBadDefinitionsNameTheField(t *testing.T) {
	const sum = `{"name":"a","kind":"sum","outcome":"x"}`
	for fields, field := range map[string]string{
		`"key":"Fraud"`:                                            "key",
		`"variants":[]`:                                            "variants",
		`"variants":[{"key":"a"},{"key":"a"}]`:                     "variants[1].key",
		`"variants":[{"key":"a"},{"key":"b\n"}]`:                   "variants[1].key",
		`"variants":[{"key":"a"},{"key":"b","weight":0}]`:          "variants[1].weight",
		`"variants":[{"key":"a","weight":1e-9},{"key":"b"}]`:       "variants[0].weight",
		`"variants":[{"key":"a","offline":{"x":1}},{"key":"b"}]`:   "variants[0].offline.x",
		`"traffic":20`:                                             "traffic",
		`"eligibility":"age >="`:                                   "eligibility",
		`"layer":{"name":"l","from":0.5,"to":0.5}`:                 "layer.to",
		`"holdout":"fraud-v2"`:                                     "holdout",
		`"overrides":{"qa":"other"}`:                               "overrides.qa",
		`"timezone":"Mars/Olympus"`:                                "timezone",
		`"model":{"task":"other"}`:                                 "model.task",
		`"model":{"label":{"outcome":"x","default":0}}`:            "model.label.default",
		`"model":{},"metrics":[{"name":"auc"}]`:                    "metrics[0].name",
		`"metrics":[` + sum + `,` + sum + `]`:                      "metrics[1].name",
		`"metrics":[{"name":"a","kind":"mode"}]`:                   "metrics[0].kind",
		`"metrics":[{"name":"a","kind":"sum"}]`:                    "metrics[0].outcome",
		`"metrics":[{"name":"a","kind":"conversion","cap":0.9}]`:   "metrics[0].cap",
		`"metrics":[{"name":"a","kind":"quantile","outcome":"x"}]`: "metrics[0].quantile",
		`"metrics":[{"name":"a","kind":"ratio","numerator":"a"}]`:  "metrics[0].numerator",
		`"decision":{"primary":"auc"}`:                             "decision.primary",
		`"model":{},"decision":{"primary":"ece"}`:                  "decision.primary",
		`"model":{},"decision":{"guardrails":[{"metric":"auc"}]}`:  "decision.guardrails[0].margin",
		`"decision":{"alpha":0}`:                                   "decision.alpha",
		`"decision":{"min_days":9,"max_days":8}`:                   "decision.max_days",
	} {
		_, err := experiments.New(define(t, fields))
		requireRefusal(t, err, field, false)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{`"7d"`: "7d", `"36h"`: "1d12h", `"2w"`: "14d", `"1.5d"`: "1d12h", `"90m"`: "1h30m", `"1d10s"`: "1d10s", `"20m"`: "20m", `0`: "0s"} {
		var d experiments.Duration
		require.NoError(t, json.Unmarshal([]byte(text), &d), text)
		require.Equal(t, want, d.String())
	}
	for _, text := range []string{`7`, `"7"`, `"-1h"`, `"7 days"`, `""`, `"99999999999999d"`, `"1d7"`} {
		require.Error(t, json.Unmarshal([]byte(text), new(experiments.Duration)), text)
	}
}

func TestEditsThatWouldMoveUnitsTakeARestart(t *testing.T) {
	e := running(t, ``)
	for fields, field := range map[string]string{
		`"variants":[{"key":"control"},{"key":"treatment","weight":2}]`: "variants",
		`"variants":[{"key":"treatment"},{"key":"control"}]`:            "variants",
		`"layer":{"name":"l","to":1}`:                                   "layer",
		`"holdout":"held"`:                                              "holdout",
	} {
		_, err := e.Edit(define(t, fields), noon)
		requireRefusal(t, err, field, true)
		require.ErrorContains(t, err, "restart")

		restarted := must(e.Restart(define(t, fields), noon.Add(time.Hour)))
		require.Equal(t, 2, restarted.Phase)
		require.Equal(t, restarted.Phases[0].End, restarted.Phases[1].Start)
		require.Equal(t, e.Variants, restarted.Phases[0].Variants)
	}
	require.True(t, e.Phases[0].End.IsZero(), "the original is untouched")
}

func TestOnlyRealChangesMakeAVersion(t *testing.T) {
	withPayload := func(payload string) string { return `"variants":[{"key":"a","payload":` + payload + `},{"key":"b"}]` }
	e := running(t, withPayload(`{"x":1,"y":9007199254740993}`))
	require.Equal(t, e, must(e.Edit(define(t, withPayload(`{ "y":9007199254740993, "x":1 }`)+`,"traffic":1`), noon)))

	edited := must(e.Edit(define(t, withPayload(`{"x":1,"y":9007199254740992}`)+`,"traffic":0.5,"decision":{"alpha":0.1}`), noon))
	require.Equal(t, e.Version+1, edited.Version)
	require.Equal(t, []experiments.Change{{Time: noon, Field: "payload"}, {Time: noon, Field: "decision"}}, edited.Phases[0].Changes)
}

func TestTransitions(t *testing.T) {
	draft := must(experiments.New(define(t, ``)))
	live := must(draft.Start(noon, noon))
	states := []experiments.Experiment{draft, live, must(live.Pause(noon)), must(live.Stop("", noon)), must(draft.Archive())}
	type step = func(experiments.Experiment) (experiments.Experiment, error)
	for action, c := range map[string]struct {
		step step
		// from draft, running, paused, stopped and archived; empty for a conflict
		to [5]experiments.Status
	}{
		"start":   {func(e experiments.Experiment) (experiments.Experiment, error) { return e.Start(time.Time{}, noon) }, [5]experiments.Status{"running", "", "running"}},
		"pause":   {func(e experiments.Experiment) (experiments.Experiment, error) { return e.Pause(noon) }, [5]experiments.Status{"", "paused"}},
		"stop":    {func(e experiments.Experiment) (experiments.Experiment, error) { return e.Stop("", noon) }, [5]experiments.Status{"", "stopped", "stopped", "stopped"}},
		"restart": {func(e experiments.Experiment) (experiments.Experiment, error) { return e.Restart(e.Definition, noon) }, [5]experiments.Status{"", "running", "running", "running"}},
		"archive": {experiments.Experiment.Archive, [5]experiments.Status{"archived", "", "", "archived"}},
	} {
		for i, from := range states {
			next, err := c.step(from)
			if c.to[i] == "" {
				requireRefusal(t, err, "", true)
				continue
			}
			require.NoError(t, err, "%s from %s", action, from.Status)
			require.Equal(t, []any{c.to[i], from.Version + 1}, []any{next.Status, next.Version})
		}
	}
}

func TestAPhaseKeepsTheMethodThatItOpenedWith(t *testing.T) {
	const sequential, hybrid = `"decision":{"method":"sequential"}`, `"decision":{"method":"hybrid"}`
	method := func(e experiments.Experiment) experiments.Method { return e.Phases[e.Phase-1].Method }
	e := running(t, ``)
	require.Equal(t, []experiments.Method{"", experiments.Hybrid}, []experiments.Method{e.Decision.Method, method(e)})
	require.Empty(t, must(e.Edit(define(t, hybrid), noon)).Phases[0].Changes)
	_, err := e.Edit(define(t, sequential), noon)
	requireRefusal(t, err, "decision.method", true)
	require.Equal(t, experiments.Sequential, method(must(e.Edit(define(t, sequential), e.Phases[0].Start.Add(-1)))), "before the start it is free")
	require.Equal(t, experiments.Sequential, method(must(must(e.Restart(define(t, sequential), noon)).Edit(define(t, ``), noon))))

	e.Phases[0].Method, e.Phases[0].Ramps = "", nil // as the first release stored it
	require.Equal(t, e, must(e.Edit(define(t, ``), noon)))
	require.Empty(t, must(e.Edit(define(t, `"traffic":0.5`), noon)).Phases[0].Ramps, "half a record would hide what came before")
	_, err = e.Edit(define(t, hybrid), noon)
	requireRefusal(t, err, "decision.method", true)
	require.Equal(t, experiments.Hybrid, method(must(e.Restart(e.Definition, noon))))

	const tuned = `"model":{},"tuning":{"space":{}},"decision":{"primary":"auc"`
	require.Equal(t, experiments.Sequential, method(running(t, tuned+`}`)))
	_, err = experiments.New(define(t, tuned+`,"method":"hybrid"}`))
	requireRefusal(t, err, "decision.method", false)
}

func TestAPhaseRecordsRampsAndChangesOfPlan(t *testing.T) {
	const plan = `"model":{"label":{"outcome":"l"}},"metrics":[{"name":"a","kind":"sum","outcome":"x"},{"name":"b","kind":"sum","outcome":"y"},
		{"name":"r","kind":"ratio","numerator":"a","denominator":"requests"}],"traffic":1,
		"decision":{"primary":"auc","guardrails":[{"metric":"r","margin":0.1},{"metric":"f1","margin":0.2}],"min_days":7}`
	e := running(t, plan)
	edit := func(from, to string) experiments.Phase {
		require.Contains(t, plan, from)
		return must(e.Edit(define(t, strings.Replace(plan, from, to, 1)), noon)).Phases[0]
	}
	for _, c := range []struct{ from, to, want string }{
		{`"auc"`, `"b"`, "primary"}, {`"l"`, `"l","window":"1d"`, "primary guardrails"}, {`"x"`, `"z"`, "guardrails"}, {`0.1`, `0.3`, "guardrails"},
		{`"min_days":7`, `"alpha":0.1,"max_days":9`, "alpha max_days"}, {`"min_days":7`, `"min_days":1`, ""}, {`"y"`, `"z"`, ""},
		{`"model":{`, `"model":{"threshold":0.7,`, "guardrails"}, {`"traffic":1`, `"outcome_delay":"1d"`, ""},
		{`"outcome":"x"},`, `"outcome":"x","window":"1d"},`, "guardrails"},
		{`{"metric":"r","margin":0.1},{"metric":"f1","margin":0.2}`, `{"metric":"f1","margin":0.2},{"metric":"r","margin":0.1}`, ""},
	} {
		var fields []string
		for _, change := range edit(c.from, c.to).PlanChanges {
			fields = append(fields, change.Field)
		}
		require.Equal(t, c.want, strings.Join(fields, " "), c.to)
	}
	waiting := strings.Replace(plan, `"x"`, `"x","window":"1d"`, 1)
	delayed := must(running(t, waiting).Edit(define(t, waiting+`,"outcome_delay":"1d"`), noon))
	require.Equal(t, []experiments.Change{{Time: noon, Field: "outcome_delay"}}, delayed.Phases[0].PlanChanges)
	require.Len(t, edit(`"y"`, `"z"`).Ramps, 1)
	require.Equal(t, []experiments.Ramp{{Time: e.Phases[0].Start, Traffic: 1}, {Time: noon, Traffic: 0.1}}, edit(`"traffic":1`, `"traffic":0.1`).Ramps)
}
