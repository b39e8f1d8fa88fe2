package console_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// everyField also holds what a form or YAML is apt to change.
const everyField = `{
	"description": "\n two\r\nlines ", "traffic": 0.1234567890123456, "eligibility": "age >= 18\n  and country == \"US\"",
	"variants": [
		{"key": " no", "weight": 0.1, "payload": {"big": 123456789012345678901234567890, "one": 1.0, "text": "1e3"}, "offline": {"auc": 0.8}},
		{"key": "007", "payload": "text", "threshold": 0.4}],
	"layer": {"name": "l", "from": 0, "to": 0.5}, "overrides": {"1": "007"}, "sticky": true, "segments": ["a, b"],
	"timezone": "Europe/Paris", "outcome_delay": "1d", "auto_pause": true,
	"model": {"max_fpr": 0.01, "label": {"outcome": "label", "by": "unit", "window": "3d", "default": 0}},
	"metrics": [
		{"name": "revenue", "kind": "sum", "outcome": "purchase", "cuped": "14d", "cap": 0.99},
		{"name": "each", "kind": "ratio", "numerator": "revenue", "denominator": "requests"}],
	"decision": {"primary": "auc", "alpha": 0.01, "guardrails": [{"metric": "revenue", "margin": 2}]}}`

func errorAt(r reply, name string) string {
	match := regexp.MustCompile(`id="` + regexp.QuoteMeta(name) + `-error">(.*)</p>`).FindStringSubmatch(r.Text)
	return append(match, "", "")[1]
}

func TestErrorsShowAtTheirFieldAndKeepTheInput(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Put("taken", "")
	for _, c := range []struct {
		at, says string
		typed    []string
	}{
		{"key", "lower-case", []string{"key", "Bad Key"}},
		{"key", "is taken", []string{"key", "taken"}},
		{"traffic", "0 to 100", []string{"traffic", "120"}},
		{"eligibility", "", []string{"eligibility", "age >"}},
		{"segments", "twice", []string{"segments", "a, a"}},
		{"variants[1].payload", "must be JSON", []string{"variants[1].payload", "{"}},
		{"variants[2].weight", "positive", []string{"variants[0].key", "", "variants[2].key", "c", "variants[2].weight", "-1"}},
		{"metrics[0].name", "required", []string{"metrics[0].name", "", "metrics[0].outcome", "purchase"}},
		{"model.label.window", "not a duration", []string{"model.task", "binary", "model.label.window", "soon"}},
		{"yaml", "Line 4: variants[1].weight", []string{"yaml", "key: x\nvariants:\n- {key: a}\n- {key: b, weight: 0}"}},
		{"yaml", "not valid YAML", []string{"yaml", "key: [x"}},
	} {
		r := visit(s, "/new", values(append([]string{"key", "new", "variants[0].key", "a", "variants[1].key", "b"}, c.typed...)...))
		require.GreaterOrEqual(t, r.StatusCode, 400, c.at)
		require.NotEmpty(t, errorAt(r, c.at), c.at)
		require.Contains(t, errorAt(r, c.at), c.says)
		require.Contains(t, r.Text, c.typed[len(c.typed)-1])
	}
	require.Len(t, s.Catalog.View().All, 1)
}

func TestYAMLGivesADefinitionBackUnchanged(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.OK("PUT", "/v1/experiments/odd", everyField, nil)
	s.Put("plain", `"model":{"label":{"outcome":"label"}}`)
	for key, holds := range map[string]string{"odd": "123456789012345678901234567890", "plain": "- key: control"} {
		text := html.UnescapeString(regexp.MustCompile(`(?s)<textarea[^>]*>\n(.*)</textarea>`).FindStringSubmatch(visit(s, "/experiments/"+key+"/edit?as=yaml", nil).Body)[1])
		require.Contains(t, text, holds)
		require.Equal(t, 303, visit(s, "/experiments/"+key+"/edit", values("version", "1", "yaml", text)).StatusCode)
		require.Equal(t, 1, saved(s, key).Version)
	}
}

func TestARemovedRowLeavesTheOthersWhole(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", `"variants":[{"key":"a"},{"key":"b","threshold":0.2},{"key":"c","threshold":0.3}]`)
	form := values("version", "2", "variants[0].key", "a", "variants[1].key", "", "variants[2].key", "c")
	require.Contains(t, visit(s, "/experiments/e/edit", form).Text, "use Save and restart, below")

	form.Set("intent", "restart")
	require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	e := saved(s, "e")
	require.Equal(t, 2, e.Phase)
	require.Len(t, e.Variants, 2)
	require.Equal(t, 0.3, *e.Variants[1].Threshold)
}

func answerIn(r reply) string {
	return append(regexp.MustCompile(`name="answer" value="(\w+)"`).FindStringSubmatch(r.Body), "", "")[1]
}

func TestAnEditOfAnEarlierVersionIsMerged(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", `"traffic":0.1`)
	visit(s, "/experiments/e/ramp", values("version", "2", "traffic", "50"))
	const path = "/experiments/e/edit"
	require.Contains(t, visit(s, "/experiments/e/pause", values("version", "2")).Text, "has changed since you opened")
	require.Contains(t, visit(s, path, values("version", "2", "traffic", "10", "description", "mine")).Header.Get("Location"), "done=merge")
	require.Equal(t, []any{0.5, "mine"}, []any{*saved(s, "e").Traffic, saved(s, "e").Description})

	form := values("version", "2", "traffic", "20", "owner", "me")
	r := visit(s, path, form)
	require.Equal(t, 409, r.StatusCode)
	require.Regexp(t, `(?s)theirs <code><mark>0.5</mark>.*yours <code><mark>0.2</mark>`, r.Text)
	form.Set("answer", answerIn(r))
	visit(s, "/experiments/e/ramp", values("version", "4", "traffic", "60"))
	r = visit(s, path, form)
	require.Contains(t, r.Text, "theirs <code><mark>0.6</mark>", "the answer was to another question")
	form.Set("answer", answerIn(r))
	require.Equal(t, 303, visit(s, path, form).StatusCode)
	e := saved(s, "e")
	require.Equal(t, []any{0.2, "mine", "me"}, []any{*e.Traffic, e.Description, e.Owner})
}

func TestSavingAWeightOffersTheReweight(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", "")
	form := values("version", "2", "description", "too", "variants[0].key", "control", "variants[1].key", "treatment", "variants[1].weight", "3")
	r := visit(s, "/experiments/e/edit", form)
	require.Contains(t, r.Text, "control 25.0%, treatment 75.0%</bdi>. About 25.0% of enrolled units")
	require.Equal(t, 2, saved(s, "e").Version)
	form.Set("answer", answerIn(r))
	for range 2 {
		require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	}
	e := saved(s, "e")
	require.Equal(t, []any{1, 4, 3.0, "too"}, []any{e.Phase, e.Version, e.Weights()["treatment"], e.Description})
}

func TestTheFormOfANewDraft(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	require.Contains(t, visit(s, "/new", values("intent", "yaml", "key", "")).Text, "- key: control")
	const auc = `"model":{"label":{"outcome":"l","window":"1d","default":0}},"decision":{"primary":"auc"}`
	s.Put("e", auc)
	r := visit(s, "/experiments/e/edit", values("version", "1", "model.task", "binary", "model.label.outcome", "", "model.label.window", "1d", "eligibility", "country == US"))
	require.Zero(t, saved(s, "e").Model.Label)
	require.Regexp(t, `(?s)role="status".*The model has no label.*write "US"`, visit(s, r.Header.Get("Location"), nil).Text)
	require.Equal(t, 2, saved(s, "e").Version)
}

func TestTheFormTellsOfAReweightThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", "")
	s.Act("e", "reweight", M{"weights": M{"control": 99}})
	for version, conflicts := range map[string]bool{"2": true, "3": false} {
		r := visit(s, "/experiments/e/edit", values("version", version, "variants[0].key", "control", "variants[0].weight", "2", "variants[1].key", "treatment", "variants[1].weight", "2"))
		require.Contains(t, r.Text, "control 50.0%, treatment 50.0%")
		require.Equal(t, conflicts, strings.Contains(r.Text, `theirs <code>{"control":<mark>99`))
	}
}

func TestEditsOfALibraryMetricAreMerged(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	save := func(version, more string) string {
		return visit(s, "/library?edit=m", values("version", version, "yaml", "{name: m, kind: sum, outcome: o"+more+"}")).Text
	}
	save("0", "")
	save("1", ", cap: 0.9")
	save("1", ", window: 7d")
	require.Contains(t, visit(s, "/library", nil).Text, "window: 7d, cap: 0.9")
	clash := save("1", ", cap: 0.8")
	require.Regexp(t, `(?s)name="version" value="3".*theirs <code><mark>0.9.*window: 7d, cap: 0.8}</textarea>`, clash)
	require.Contains(t, clash, `name="theirs" value="{name: m, kind: sum, outcome: o, window: 7d, cap: 0.9}"`)
}

func TestADraftsDefaultMinDaysFollowsItsPrimaryUntilTheStart(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Put("e", `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
		{"name":"week","kind":"sum","outcome":"purchase","window":"7d"}]`)
	require.NotContains(t, visit(s, "/experiments/e/edit?as=yaml", nil).Text, "min_days")
	require.NotRegexp(t, `name="decision.min_days"[^>]* value="7"`, visit(s, "/experiments/e/edit", nil).Body)

	form := values("version", "1", "decision.primary", "revenue", "decision.min_days", "")
	require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	require.Equal(t, 14, *saved(s, "e").Decision.MinDays)

	s.Act("e", "start", nil)
	require.Regexp(t, `name="decision.min_days"[^>]* value="14"`, visit(s, "/experiments/e/edit", nil).Body)
	form = values("version", "3", "decision.primary", "week", "decision.min_days", "", "intent", "restart")
	require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	require.Equal(t, 2, saved(s, "e").Phase)
	require.Equal(t, 14, *saved(s, "e").Decision.MinDays)
}

func TestALibraryMetricIsRemovedOnlyWhileNothingUsesIt(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.OK("PUT", "/v1/metrics/m", `{"kind":"sum","outcome":"o"}`, nil)
	s.Put("e", `"metrics":[{"use":"m"}]`)
	removal := values("name", "m", "version", "1")
	require.Contains(t, visit(s, "/library/remove", removal).Text, "m is used by e")
	s.Act("e", "archive", nil)
	require.Equal(t, 303, visit(s, "/library/remove", removal).StatusCode)
	require.Equal(t, 404, s.Do("GET", "/v1/metrics/m", nil).Status)
	require.Equal(t, "o", saved(s, "e").Metrics[0].Outcome)
}

func TestARestartKeepsADropThatItsFormHasNotSeen(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", `"variants":[{"key":"a"},{"key":"b"},{"key":"c"}]`)
	s.Act("e", "reweight", M{"weights": M{"a": 3, "c": 0}})
	form := values("version", "2", "description", "mine", "intent", "restart")
	r := visit(s, "/experiments/e/edit", form)
	require.Contains(t, r.Text, "The new phase will have: a 75.0%, b 25.0%.")
	form.Set("answer", answerIn(r))
	require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	e := saved(s, "e")
	require.Equal(t, []any{2, "mine", map[string]float64{"a": 3, "b": 1}}, []any{e.Phase, e.Description, e.Weights()})
}

func TestWhatWasTypedIsSavedOrRefused(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.OK("PUT", "/v1/metrics/shared", `{"kind":"sum","outcome":"o"}`, nil)
	s.Put("e", `"metrics":[{"name":"m","kind":"count","outcome":"own","cap":0.9}]`)
	form := values("version", "1", "metrics[0].name", "m", "metrics[0].use", "shared", "metrics[0].window", "3d")
	require.Equal(t, 303, visit(s, "/experiments/e/edit", form).StatusCode)
	m := saved(s, "e").Metrics[0]
	require.Equal(t, []string{"m", "o", "3d"}, []string{m.Name, m.Outcome, m.Window.String()})
	require.Nil(t, m.Cap)

	s.Launch("bandit", `"allocation":"thompson","sticky":true,"decision":{"primary":"m"},
		"metrics":[{"name":"m","kind":"conversion","outcome":"o","window":"1d"}]`)
	form = values("version", "2", "intent", "restart",
		"variants[0].key", "control", "variants[1].key", "treatment", "variants[1].weight", "4")
	require.Contains(t, visit(s, "/experiments/bandit/edit", form).Text, "Thompson sampling starts with equal shares")
}
