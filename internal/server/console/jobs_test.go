//go:build long

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func (b browser) shows(name string) bool {
	b.t.Helper()
	return b.evaluate(`document.getElementById("`+name+`").checkVisibility()`) == true
}

// enter takes names and texts in turn. Like a person, it can only fill in what is in view.
func (b browser) enter(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		require.True(b.t, b.shows(pairs[i]), pairs[i])
		b.evaluate(fmt.Sprintf(`{
			const field = document.getElementById(%q);
			field.value = %q;
			["input", "change"].forEach((type) => field.dispatchEvent(new Event(type, {bubbles: true})));
			true
		}`, pairs[i], pairs[i+1]))
	}
}

// purchases gives each variant 400 units, which spend about so much.
func purchases(key string, spent map[string]float64) (events []M) {
	for variant, amount := range spent {
		for i := range 400 {
			unit := fmt.Sprint(key, variant, i)
			events = append(events, M{"type": "exposure", "experiment": key, "unit": unit, "variant": variant},
				M{"type": "outcome", "name": "purchase", "unit": unit, "value": amount + float64(i%5)})
		}
	}
	return events
}

func TestOrdinaryJobsInChromium(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.OK("PUT", "/v1/metrics/sales", `{"kind":"sum","outcome":"purchase"}`, nil)
	window := openBrowser(t)
	job := func(name string, do func(t *testing.T, b browser, open func(path string))) {
		t.Run(name, func(t *testing.T) {
			b := browser{t, window.ctx}
			do(t, b, func(path string) { b.do(chromedp.Navigate(s.URL + path)) })
		})
	}
	const threeArms = `"variants":[{"key":"a"},{"key":"b"},{"key":"c"}]`
	const deciding = `"metrics":[{"use":"sales","name":"takings"}],"decision":{"primary":"takings","min_days":0}`

	job("the form finishes what it offers", func(t *testing.T, b browser, open func(string)) {
		open("/new")
		require.False(t, b.shows("model.threshold") || b.shows("metrics[0].quantile"))
		for range 3 {
			b.follow(`[value="add metrics"]`)
		}
		b.enter("key", "form", "model.task", "binary", "model.label.outcome", "label",
			"metrics[0].name", "p95", "metrics[0].kind", "quantile", "metrics[0].outcome", "latency",
			"metrics[0].quantile", "0.95", "metrics[1].use", "sales",
			"metrics[2].name", "each", "metrics[2].outcome", "typed too soon", "metrics[2].kind", "ratio",
			"metrics[2].numerator", "sales", "metrics[2].denominator", "requests",
			"decision.primary", "value_recall_at_fpr@0.01",
			"decision.guardrails[0].metric", "cost", "decision.guardrails[0].margin", "5")
		require.False(t, b.shows("metrics[2].outcome"))
		b.follow("#save")
		b.enter("model.amount", "amount")
		b.follow("#save")
		b.enter("model.costs.fp", "5", "model.costs.fn", "100")
		b.follow("#save")
		require.Equal(t, "Created, as a draft.", b.text(".alert"))
		require.Equal(t, experiments.Sum, saved(s, "form").Metrics[1].Kind)

		open("/experiments/form/edit")
		b.do(chromedp.Click("#Model summary"))
		b.enter("model.metrics", "", "model.task", "ranking", "model.k", "5, 20", "decision.primary", "ndcg@5",
			"decision.guardrails[0].metric", "", "metrics[0].kind", "mean")
		b.follow("#save")
		e := saved(s, "form")
		require.Equal(t, []any{[]int{5, 20}, ""}, []any{e.Model.K, e.Model.Amount}, b.text(".alert"))
	})

	job("a restart that was overtaken is told once", func(t *testing.T, b browser, open func(string)) {
		for _, action := range []string{"pause", "restart"} {
			s.Launch(action, "")
			open("/experiments/" + action + "/edit")
			b.enter("description", "mine")
			phase := s.Act(action, action, nil).Phase
			b.do(chromedp.Click(".save summary"))
			b.follow("#save-restart")
			require.Contains(t, b.text("#question"), "its state has changed")
			require.Equal(t, "Saved, and restarted in a new phase.", b.clickTwice("#agree"))
			require.Equal(t, []any{phase + 1, "mine"}, []any{saved(s, action).Phase, saved(s, action).Description})
		}
	})

	job("the form has the present weights", func(t *testing.T, b browser, open func(string)) {
		s.Launch("weights", threeArms)
		s.Act("weights", "reweight", M{"weights": M{"a": 3, "c": 0}})
		open("/experiments/weights/edit")
		require.Equal(t, []any{"3", "0"}, []any{b.value("variants[0].weight"), b.value("variants[2].weight")})
		b.enter("variants[2].weight", "1")
		b.follow("#save")
		require.Contains(t, b.text(".alert.fail"), "c was dropped")
		b.enter("variants[2].weight", "0", "variants[0].weight", "1")
		b.follow("#save")
		b.follow("#agree")
		require.Equal(t, map[string]float64{"a": 1, "b": 1, "c": 0}, saved(s, "weights").Weights())

		open("/experiments/weights/edit")
		b.enter("variants[1].weight", "4")
		b.do(chromedp.Click(".save summary"))
		b.follow("#save-restart")
		require.Equal(t, map[string]float64{"a": 1, "b": 4}, saved(s, "weights").Weights())
	})

	job("a preview says what will happen", func(t *testing.T, b browser, open func(string)) {
		s.Launch("preview", threeArms)
		open("/experiments/preview/reweight")
		b.enter("weight-0", "4")
		b.follow("#preview")
		require.Contains(t, b.text("[role=status].ok"), "33.3% of enrolled units change variant, and leave the report")
		b.enter("weight-0", "1", "weight-2", "0")
		b.follow("#preview")
		require.Regexp(t, `(?s)a\s+33.3%.*33.3%\s+b\s+33.3%.*33.3%\s+c\s+33.3%.*dropped`, b.text(".weights"))
		require.Contains(t, b.text("[role=status].ok"), "get no more than before")
	})

	job("two people change the end of a long rule", func(t *testing.T, b browser, open func(string)) {
		rule := strings.Repeat("visits >= 1 and ", 30) + "age >= "
		for button, kept := range map[chromedp.CSS]string{"#agree": "21", "#keep-theirs": "16"} {
			s.Put("rule", `"eligibility":"`+rule+`18"`)
			open("/experiments/rule/edit")
			b.enter("eligibility", rule+"21", "owner", "me")
			s.Put("rule", `"description":"theirs","eligibility":"`+rule+`16"`)
			b.follow("#save")
			marked := b.evaluate(`[...document.querySelectorAll("mark")].map((m) => m.innerText).join(" ")`)
			require.Equal(t, "16 21", marked)
			b.follow(button)
			e := saved(s, "rule")
			require.Equal(t, []string{rule + kept, "me", "theirs"}, []string{e.Eligibility, e.Owner, e.Description})
		}
	})

	job("rolling out a harmful treatment is warned of", func(t *testing.T, b browser, open func(string)) {
		s.Launch("harm", deciding)
		s.Send(purchases("harm", map[string]float64{"control": 10, "treatment": 5})...)
		s.Report("harm")
		open("/experiments/harm")
		b.do(chromedp.Click("#rollout summary"))
		b.enter("rollout-variant", "control")
		require.NotContains(t, b.text("#rollout"), "harmful")
		b.enter("rollout-variant", "treatment")
		require.Contains(t, b.text("#rollout"), "treatment has been found harmful")
		require.Contains(t, s.Do("POST", "/v1/experiments/harm/stop", M{"variant": "treatment"}).Body, "found harmful")
	})

	job("each arm has its own past result", func(t *testing.T, b browser, open func(string)) {
		s.Launch("past", threeArms+","+deciding)
		s.Launch("namesake", `"metrics":[{"name":"sales","kind":"sum","outcome":"purchase"}]`)
		s.Send(purchases("past", map[string]float64{"a": 10, "b": 5, "c": 15})...)
		s.Send(purchases("namesake", map[string]float64{"control": 10, "treatment": 11})...)
		s.Act("namesake", "stop", nil)
		s.Report("namesake")
		s.Report("past")
		open("/results?use=sales")
		require.NotContains(t, b.text("main"), "past b", "it is still running")

		open("/experiments/past")
		require.Equal(t, "Drop b. Ship c", b.text("#verdict"))
		b.follow("#drop button")
		require.Zero(t, saved(s, "past").Weights()["b"])
		s.Act("past", "stop", M{"variant": "c"})
		open("/library")
		b.follow(".links a")
		require.Regexp(t, `(?s)past b · as takings.*Drop.*past c · as takings.*Ship`, b.text(".results"))
		require.NotContains(t, b.text(".results"), "namesake")
	})

	job("Back shows the filters of its list", func(t *testing.T, b browser, open func(string)) {
		open("/")
		_, err := chromedp.RunResponse(b.ctx, chromedp.Evaluate[chromedp.Void](
			`verdict.value = "ship", verdict.dispatchEvent(new Event("change"))`))
		require.NoError(t, err)
		b.do(chromedp.NavigateBack())
		require.Empty(t, b.value("verdict"))
	})
}

func TestTheNextVisitorOfATabSeesNothingThatTheLastTyped(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"ann", "bob"}}})
	b := openBrowser(t)
	signIn := func(token string) {
		b.do(chromedp.Navigate(s.URL + "/new"))
		b.fill("token", token)
		b.follow(".narrow button")
	}
	signIn("ann")
	b.enter("description", "a secret plan")
	// The sign-in ends unseen by the page, as when it expires.
	b.evaluate(`fetch("/sign-out", {method: "POST"}).then(() => (document.title = "out")), true`)
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`document.title === "out"`))
	require.NoError(t, err)
	signIn("bob")
	require.Empty(t, b.value("description"))
}
