package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// Each test here plants an effect, or none, and the right verdict follows from that.

func arm(unit int) M { return M{"variant": []string{"control", "treatment"}[unit%2]} }

func requireVerdict(t *testing.T, r *report.Report, want report.Decision, says string) {
	t.Helper()
	require.Equal(t, want, r.Verdict.Decision, r.Verdict.Reason)
	require.Contains(t, r.Verdict.Reason, says)
}

func (c *scene) text(format string) string {
	return c.Do("GET", "/v1/experiments/"+c.key+"/reports/latest?format="+format, nil).Body
}

const shop = `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},{"name":"revenue","kind":"sum","outcome":"purchase"%s}],
	"decision":{"primary":"clicks","min_days":1,"guardrails":[{"metric":"revenue","margin":0.05}]}`

// shopFor has 1,200 units buy every day. Under the treatment a unit clicks more and spends 10% less.
// Who is served what comes from the service's own decisions, after change has had its turn on that day.
func (c *scene) shopFor(days int, change func(day int)) *report.Report {
	random := rand.New(rand.NewPCG(1, 1))
	for d := range days {
		c.set(time.Duration(d) * day)
		change(d)
		for unit := 100; unit < 1300; unit++ {
			at, spent := time.Duration(d)*day+time.Hour, 8+4*random.Float64()
			decision := c.Catalog.View().Decider.Decide(c.key, fmt.Sprint(c.key, "-", unit), nil, "")
			if d == 0 {
				c.expose(unit, at, M{"variant": decision.Variant})
			}
			clicks := 0.2
			if decision.Variant == "treatment" {
				clicks, spent = 0.8, 0.9*spent
			}
			if c.outcome("purchase", unit, at, nil, spent); random.Float64() < clicks {
				c.outcome("click", unit, at, nil, 1)
			}
		}
	}
	return c.reportAt(time.Duration(days) * day)
}

func TestHarmIsNotDilutedByTimeWithoutTheVariant(t *testing.T) {
	s, plain, windowed := newStage(t), fmt.Sprintf(shop, ""), fmt.Sprintf(shop, `,"window":"9d"`)
	for name, c := range map[string]struct {
		definition string
		change     func(c *scene)
	}{
		"traffic is lowered":   {plain, func(c *scene) { c.Put(c.key, plain+`,"traffic":0.1`) }},
		"a long pause":         {plain, func(c *scene) { c.Act(c.key, "pause", nil) }},
		"the rule is narrowed": {plain, func(c *scene) { c.Put(c.key, plain+`,"eligibility":"unit endsWith \"0\""`) }},
		"a window past a stop": {windowed, func(c *scene) { c.Act(c.key, "stop", nil) }},
	} {
		scene := s.scene(c.definition)
		r := scene.shopFor(12, func(day int) {
			if day == 2 {
				c.change(scene)
			}
		})
		requireVerdict(t, r, report.Rollback, "breaks the guardrail revenue")
		require.Contains(t, r.Verdict.Reason, map[string]string{report.ServedTime: "over served time", report.SurelyServedTime: "up to the stop or the new rule"}[r.Views[0].Name])
		served := r.Views[0].Metrics[len(r.Views[0].Metrics)-1]
		require.True(t, r.Views[0].Partial, name)
		require.InDelta(t, -0.1, float64(served.Comparisons["treatment"].Lift), 0.015, name)
		require.Greater(t, float64(r.Metric("revenue").Comparisons["treatment"].Lift), -0.04, "%s dilutes it", name)
		require.Equal(t, r.Metric("revenue").Values["control"].Units, served.Values["control"].Units, name)
		for _, format := range []string{"text", "markdown", "html"} {
			require.Contains(t, scene.text(format), " (partial)", name)
		}
		require.Contains(t, scene.text("csv"), "(view),"+r.Views[0].Name+",revenue")
	}
}

// The fixture's experiment e1 was started by the first release, which kept no record of ramps on the phase.
func TestRampsOfTheFirstReleaseComeFromHistory(t *testing.T) {
	s := stageOnFixture(t, "testdata/data-1.tar.gz")
	c, definition := &scene{stage: s, key: "e1"}, fmt.Sprintf(shop, "")
	r := c.shopFor(12, func(day int) {
		if day == 2 {
			c.Put(c.key, definition+`,"traffic":0.1`)
		}
	})
	require.Empty(t, s.Catalog.View().Find("e1").Phases[0].Ramps)
	requireVerdict(t, r, report.Rollback, "over served time")
	require.Contains(t, r.Check("config_changed").Message, "traffic lowered on 2025-03-03")
}

func TestRefundsDuringAPauseStillCount(t *testing.T) {
	c := newStage(t).scene(revenue + `,"decision":{"primary":"revenue","min_days":1}`)
	for unit := range 1000 {
		c.expose(unit, 0, arm(unit))
		c.outcome("purchase", unit, time.Hour, nil, float64(10+unit%7+unit%2))
	}
	requireVerdict(t, c.reportAt(2*day), report.Ship, "")
	c.Act(c.key, "pause", nil)
	for unit := range 1000 {
		c.outcome("purchase", unit, 8*day, nil, -float64(unit%2))
	}
	requireVerdict(t, c.reportAt(9*day), report.Continue, "not shown to be better or worse on revenue over all time")
}

func TestAnEffectThatComesAfterTheStopStillShips(t *testing.T) {
	c := newStage(t).scene(`"metrics":[{"name":"renewed","kind":"conversion","outcome":"renewal","window":"10d"}],"decision":{"primary":"renewed","min_days":1}`)
	for i, action := range []string{"pause", "start", "stop"} {
		c.set(5*day + time.Duration(i)*time.Minute)
		c.Act(c.key, action, nil)
	}
	for unit := range 2000 {
		if c.expose(unit, 0, arm(unit)); unit/2%10 < 3+2*(unit%2) {
			c.outcome("renewal", unit, 8*day, nil, 1)
		}
	}
	r := c.reportAt(16 * day)
	requireVerdict(t, r, report.Ship, "better than control on renewed over served time")
	require.Len(t, r.Views, 2)
}

const decidesOnAUC = binaryModel + `,"decision":{"primary":"auc","min_days":0}`

// score adds a labelled prediction.
func (c *scene) score(unit int, at time.Duration, request any, score, label float64) {
	c.predict(unit, at, request, score, arm(unit))
	c.outcome("label", unit, at, request, label)
}

func coin(random *rand.Rand, chance float64) float64 {
	if random.Float64() < chance {
		return 1
	}
	return 0
}

func TestABotDecidesNothingAndIsNamed(t *testing.T) {
	c, random := newStage(t).scene(decidesOnAUC), rand.New(rand.NewPCG(1, 1))
	for unit := range 2000 {
		c.expose(unit, 0, arm(unit))
		for request := range 4 {
			label := coin(random, 0.05)
			c.score(unit, time.Hour, request, 1.2*label-2+random.NormFloat64(), label)
		}
	}
	for request := range 600 {
		c.score(777, 2*time.Hour, 4+request, 1+random.NormFloat64(), 1)
	}
	r := c.reportAt(day)
	requireVerdict(t, r, report.Continue, "too few units")
	named := regexp.MustCompile(`treatment holds 7\d\.\d% .* auc .* find-unit (\w+)`).FindStringSubmatch(r.Check("dominant_unit").Message)
	require.NotNil(t, named, r.Check("dominant_unit").Message)
	require.Equal(t, c.key+"-777\n", testkit.MustRun(t, "analyzer", "find-unit", named[1], "--data", c.Data))
	require.Contains(t, testkit.Run(t, "analyzer", "find-unit", "12ab", "--data", c.Data).Err, "no exposed unit")

	c.Put(c.key, decidesOnAUC+`,"overrides":{"`+c.key+`-777":"treatment"}`)
	require.Empty(t, amiss(c.reportAt(day)))
}

func TestRetriesDoNotShipAWorseModel(t *testing.T) {
	c, random := newStage(t).scene(decidesOnAUC), rand.New(rand.NewPCG(1, 1))
	for unit := range 4000 {
		c.expose(unit, 0, arm(unit))
		label, worse := coin(random, 0.3), float64(unit%2)
		c.score(unit, time.Hour, "first", (1.2-0.1*worse)*label+random.NormFloat64(), label)
		for retry := range int(3 * label * worse) {
			c.score(unit, 2*time.Hour, retry, 3+random.NormFloat64(), 1)
		}
	}
	r := c.reportAt(day)
	requireVerdict(t, r, report.Continue, "not shown to be better or worse on auc over first predictions")
	require.Equal(t, []string{report.Better, report.FirstPredictions}, []string{r.Metric("auc").Comparisons["treatment"].Signal, r.Views[0].Name})
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, c.text(format), "First predictions only")
	}
}

func TestTotalFailurePauses(t *testing.T) {
	s, in := newStage(t), newInbox(t)
	const metrics = `"auto_pause":true,"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"},{"name":"crashed","kind":"conversion","outcome":"crash","better":"lower"}],
		"decision":{"primary":"bought","guardrails":[{"metric":"crashed","margin":0.1}]}`
	for says, happens := range map[string]func(unit int) (outcome string){
		"worse than control on bought": func(unit int) string { return map[bool]string{true: "purchase"}[unit%10 == 0] },
		"breaks the guardrail crashed": func(unit int) string { return map[bool]string{true: "crash"}[unit%10 == 1] },
	} {
		c := s.scene(metrics)
		for unit := range 2000 {
			if c.expose(unit, 0, arm(unit)); happens(unit) != "" {
				c.outcome(happens(unit), unit, time.Hour, nil, 1)
			}
		}
		require.NoError(t, c.runDaily(day, in))
		requireVerdict(t, c.stored()[0], report.Rollback, says)
		require.NotContains(t, c.stored()[0].Verdict.Reason, "n/a")
		require.Equal(t, experiments.Paused, s.Catalog.View().Find(c.key).Status)
	}
}

func TestARareHarmCanBeRuledOut(t *testing.T) {
	definition := func(kind string, margin float64) string {
		return fmt.Sprintf(`"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"},{"name":"timeouts","kind":%q,"outcome":"timeout","better":"lower"}],
			"decision":{"primary":"bought","min_days":0,"guardrails":[{"metric":"timeouts","absolute_margin":%g}]}`, kind, margin)
	}
	c := newStage(t).scene(definition("conversion", 0.01))
	for unit := range 12_000 {
		if c.expose(unit, 0, arm(unit)); unit%20 < 2 || unit%20 == 3 {
			c.outcome("purchase", unit, time.Hour, nil, 1)
		}
		if unit < 10 && unit%2 == 1 {
			c.outcome("timeout", unit, time.Hour, nil, 1)
		}
	}
	requireVerdict(t, c.reportAt(day), report.Ship, "In treatment, 5 of 6,000 units had the bad result")
	c.Put(c.key, definition("conversion", 0.003))
	requireVerdict(t, c.reportAt(day), report.Continue, "still open")
	c.Put(c.key, definition("count", 0.01))
	requireVerdict(t, c.reportAt(day), report.Continue, "as a conversion")
}

func TestAChangeOfSplitIsInvalid(t *testing.T) {
	// The split is 95/5, and then 50/50 in a week of higher spending. The weights are the overall split.
	c := newStage(t).scene(`"variants":[{"key":"control","weight":145},{"key":"treatment","weight":55}],` + decidesOnRevenue)
	for unit := range 14 * 200 {
		at, variant, spent := time.Duration(unit/200)*day, arm(0), 10.0
		if sale := unit >= 7*200; sale {
			variant, spent = arm(unit), 20
		} else if unit%20 == 1 {
			variant = treated
		}
		c.expose(unit, at, variant)
		c.outcome("purchase", unit, at, nil, spent+float64(unit%5))
	}
	r := c.reportAt(14 * day)
	requireVerdict(t, r, report.Invalid, "The weights may have changed")
	require.Equal(t, map[string]report.Status{"split_by_day": report.Fail}, amiss(r))
}

func TestLabelsOutsideTheWindowAreCounted(t *testing.T) {
	s := newStage(t)
	for _, by := range []string{"request", "unit"} {
		for slow, want := range map[int]report.Status{2: report.OK, 3: report.Warn} {
			c := s.scene(`"model":{"task":"regression","label":{"outcome":"label","window":"1h","by":"` + by + `"}}`)
			for unit := range 210 {
				c.expose(unit, 0)
				switch c.predict(unit, 0, "r", 30); {
				case unit < slow:
					c.outcome("label", unit, 90*time.Minute, "r", 90)
				case unit < 200:
					c.outcome("label", unit, 31*time.Minute, "r", 31)
				}
			}
			r := c.reportAt(day)
			requireCounts(t, r, report.Variant{Units: 210, Predictions: 210, Labelled: 200 - slow, Late: slow})
			require.Equal(t, []any{want, slow}, []any{r.Check("labels_outside_window").Status, r.Check("labels_outside_window").Count})
			require.Contains(t, c.text("text"), "labelled too late")
		}
	}
}

func TestTheHarmfulArmComesFirst(t *testing.T) {
	c, in := newStage(t).scene(`"variants":[{"key":"control"},{"key":"good"},{"key":"ruinous"}],`+fmt.Sprintf(shop, "")), newInbox(t)
	for unit := range 900 {
		c.expose(unit, 0, M{"variant": []string{"control", "good", "ruinous"}[unit%3]})
		c.outcome("purchase", unit, time.Hour, nil, []float64{100, 100, 50}[unit%3]+float64(unit%5))
		if unit%3 > 0 || unit%2 == 0 {
			c.outcome("click", unit, time.Hour, nil, 1)
		}
	}
	require.NoError(t, c.runDaily(day, in))
	v := c.stored()[0].Verdict
	require.Equal(t, []any{report.Ship, "good", report.Ship, report.Drop}, []any{v.Decision, v.Variant, v.Arms["good"].Decision, v.Arms["ruinous"].Decision})
	require.Regexp(t, `^ruinous breaks the guardrail revenue.*For good, the guardrail revenue holds`, v.Reason)
	require.Contains(t, in.received()[0], ": drop ruinous; ship good\nruinous breaks")
	require.Contains(t, c.text("text"), "ruinous: drop.")
}

func TestAPooledAUCThatEveryWeekContradictsDecidesNothing(t *testing.T) {
	s := newStage(t)
	// The model that drifts is the worse one in each week, and the better one over both.
	withDrift := func(drifting int) *scene {
		c, random := s.scene(decidesOnAUC), rand.New(rand.NewPCG(1, 1))
		for unit := range 6000 {
			week, drifts := float64(unit/3000), float64((unit+drifting+1)%2)
			at, label := time.Duration(week)*7*day, coin(random, 0.1+0.5*week)
			c.expose(unit, at, arm(unit))
			c.score(unit, at, "r", (0.8-0.4*drifts)*label+3*week*drifts+random.NormFloat64(), label)
		}
		return c
	}
	requireVerdict(t, withDrift(0).reportAt(14*day), report.Continue, "treatment is worse than control on auc")
	c := withDrift(1)
	r := c.reportAt(14 * day)
	require.Equal(t, map[string]report.Status{"time_consistency": report.Warn}, amiss(r))
	requireVerdict(t, r, report.Continue, "time_consistency")
	require.Equal(t, []string{"2025-03-01", "2025-03-08"}, []string{r.Weeks[0].Start, r.Weeks[1].Start})
	for _, week := range r.Weeks {
		require.InDelta(t, 0.611-0.714, float64(week.Metric.Comparisons["treatment"].Diff), 0.06, "Φ(0.4/√2) - Φ(0.8/√2)")
	}
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, c.text(format), "auc, week by week")
	}
}

func TestLiveAnswersThatDoNotFitAreFlagged(t *testing.T) {
	s := newStage(t)
	c := s.scene(`"model":{"task":"multiclass","label":{"outcome":"label"}}`)
	for unit := range 60 {
		name := []string{"cat", "dog", "eel"}[unit%3]
		c.expose(unit, 0, arm(unit))
		c.predict(unit, 0, "r", 0, arm(unit), M{"score": nil, "class": []any{name, unit % 3}[unit%2]})
		c.outcome("label", unit, 0, "r", 1, M{"class": name})
	}
	requireVerdict(t, c.reportAt(day), report.Invalid, `task_mismatch check fails, so the comparison cannot be trusted. 30 of 30 answers of treatment are no label's class: it answers "0", "1", "2", and the labels are "cat"`)

	c = s.scene(`"model":{"task":"ranking","label":{"outcome":"label"}}`)
	for unit, items := range [][]string{{"a"}, {}} {
		c.expose(unit, 0)
		c.predict(unit, 0, "r", 0, M{"items": items})
		c.outcome("label", unit, 0, "r", 1, M{"item": "a"})
	}
	r := c.reportAt(day)
	require.Equal(t, []any{0.5, report.Warn, 1}, []any{value(r, "mrr", "control"), r.Check("missing_values").Status, r.Check("missing_values").Count})
}
