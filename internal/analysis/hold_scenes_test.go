package analysis_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func requireHeldBy(t *testing.T, r *report.Report, check, says string) {
	t.Helper()
	scene.RequireVerdict(t, r, report.Continue, "withheld, because")
	require.Contains(t, r.Verdict.HeldBy, check)
	require.Contains(t, r.Check(check).Message, says)
}

// scoring has one scored request a unit, with 20% positives. The treatment's model is the better.
func scoring(c *memory.Scene, log func(unit string, arm int, score, label float64)) {
	random := rand.New(rand.NewPCG(2, 8))
	each(c, 1500, 0, func(unit string, _, arm int) {
		label := scene.Coin(random, 0.2)
		c.Outcome("purchase", unit, 0, nil, 10+random.Float64())
		log(unit, arm, []float64{0.5, 3}[arm]*label+random.NormFloat64(), label)
	})
}

func TestAModelThatBlocksCasesIsNotJudgedOnTheRest(t *testing.T) {
	t.Parallel()
	// Each model blocks about its top 15%.
	isBlocked := func(arm int, score float64) bool { return score > []float64{1.15, 2.45}[arm] }
	c := memory.Launch(t, scene.Revenue+","+scene.DecidesOnAUC)
	scoring(c, func(unit string, arm int, score, label float64) {
		c.Predict(unit, 0, "r", score, scene.Arm(arm))
		if !isBlocked(arm, score) {
			c.Outcome("label", unit, 0, "r", label)
		}
	})
	r := c.ReportAt(day)
	requireHeldBy(t, r, "label_balance", "The mean label is")
	require.Contains(t, r.Verdict.Reason, "Or decide on revenue.")
	require.Empty(t, r.Metric("auc").Comparisons["treatment"].Signal)

	c = memory.Launch(t, scene.DecidesOnAUC)
	blocked := 0
	scoring(c, func(unit string, arm int, score, label float64) {
		probability := 1.0
		if isBlocked(arm, score) {
			blocked++
			probability = 0.5
		}
		isLetThrough := probability == 1 || blocked%2 == 0
		c.Predict(unit, 0, "r", score, scene.Arm(arm), M{"censored": !isLetThrough})
		if isLetThrough {
			c.Outcome("label", unit, 0, "r", label, M{"probability": probability})
		}
	})
	r = c.ReportAt(day)
	require.Equal(t, report.Ship, r.Verdict.Decision, "a random share was let through: "+r.Verdict.Reason)
	require.True(t, r.Check("censoring").Note)
}

func TestUnloggedFirstRequestsWithholdModelMetrics(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnAUC)
	scoring(c, func(unit string, arm int, score, label float64) {
		for request := range 2 {
			if isHard := arm == 1 && request == 0 && score < -1; !isHard {
				c.Predict(unit, time.Duration(request)*time.Hour, request, score, scene.Arm(arm))
				c.Outcome("label", unit, 2*time.Hour, request, label)
			}
		}
	})
	requireHeldBy(t, c.ReportAt(day), "prediction_coverage", "a prediction soon after their exposure")
}

func TestLabelsThatAreSlowerThanTheirWindowAreWithheld(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"1h"}},
		"decision":{"primary":"auc","min_days":0}`)
	random := rand.New(rand.NewPCG(4, 4))
	scoring(c, func(unit string, arm int, score, label float64) {
		c.Predict(unit, 0, "r", score, scene.Arm(arm))
		c.Outcome("label", unit, time.Duration(min(random.ExpFloat64()*4, 20)*float64(time.Hour)), "r", label)
	})
	requireHeldBy(t, c.ReportAt(day), "labels_outside_window", "Lengthen model.label.window.")
}

// guardingCrashes gains on revenue, and rules a rare crash out. Any further members of that metric start with a comma.
func guardingCrashes(t *testing.T, more string) *memory.Scene {
	return memory.Launch(t, `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
		{"name":"crashed","kind":"conversion","outcome":"crash","better":"lower"`+more+`}],
		"decision":{"primary":"revenue","min_days":1,"guardrails":[{"metric":"crashed","absolute_margin":0.2}]}`)
}

func TestAnOutcomeThatWasNeverSeenRulesNoHarmOut(t *testing.T) {
	t.Parallel()
	c := guardingCrashes(t, "")
	c.Spenders(0, 1.3)
	c.Outcome("app_crash", "someone", 0, nil, 1)
	r := c.ReportAt(day)
	requireHeldBy(t, r, "unseen_outcomes", `"crash" has ever come in. Those that have are purchase, app_crash.`)
	require.Equal(t, "unseen/crash", r.Losses[0].ID)

	c.Outcome("crash", "a test", day, nil, 1)
	require.Equal(t, report.Ship, c.ReportAt(day+time.Hour).Verdict.Decision)
}

func TestHarmOnAMetricThatIsNotWithheldStillRollsBack(t *testing.T) {
	t.Parallel()
	c := guardingCrashes(t, "")
	c.Spenders(0, 0.7)
	r := c.ReportAt(day)
	scene.RequireVerdict(t, r, report.Rollback, "crashed is withheld")
	require.True(t, r.Verdict.Held)
	require.True(t, r.Verdict.Arms["treatment"].Firm)
}

func TestAFilterOfTheWrongTypeRulesNoHarmOut(t *testing.T) {
	t.Parallel()
	crashing := func(where string) *memory.Scene {
		c := guardingCrashes(t, `,"where":"`+where+`"`)
		c.Spenders(0, 1.3)
		each(c, 2, 0, func(unit string, _, _ int) {
			c.Outcome("crash", unit, 0, nil, 1, M{"attributes": M{"fatal": "true"}})
		})
		return c
	}
	onlyRare := crashing("fatal == 'false'")
	require.Equal(t, report.Ship, onlyRare.ReportAt(day).Verdict.Decision)
	c := crashing("fatal == true")
	requireHeldBy(t, c.ReportAt(day), "empty_filter", "crashed filters on fatal")
	c.Outcome("crash", "a test", day, nil, 1, M{"attributes": M{"fatal": true}})
	require.Equal(t, report.Ship, c.ReportAt(day+time.Hour).Verdict.Decision)
}

func TestAFeedThatFallsSilentIsWithheld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		comesOn func(day int) bool
		says    string
	}{
		"it dies":              {comesOn: func(day int) bool { return day < 10 }, says: "03-11 to 2025-03-14"},
		"it stops a week":      {comesOn: func(d int) bool { return d < 3 || d > 9 }, says: "03-04 to 2025-03-10"},
		"it died before":       {comesOn: func(day int) bool { return day < -2 }, says: "02-27 to 2025-03-14"},
		"it rests at weekends": {comesOn: func(day int) bool { return (day+21)%7 < 5 }},
		"it is a weekly batch": {comesOn: func(day int) bool { return (day+21)%7 == 0 }},
	} {
		s := guardingCrashes(t, "")
		for today := -14; today < 14; today++ {
			at := time.Duration(today) * day
			if today >= 0 {
				s.Buyers(20, "control", at, 10)
				s.Buyers(20, "treatment", at, 13)
			}
			for crash := 0; crash < 6 && c.comesOn(today); crash++ {
				s.Outcome("crash", crash, at, nil, 1)
			}
		}
		s.Expose("one who crashed", 0)
		s.Outcome("crash", "one who crashed", -day*14, nil, 1)
		r := s.ReportAt(14 * day)
		if c.says == "" {
			require.Empty(t, r.Check("silent_feed").Status, name)
		} else {
			requireHeldBy(t, r, "silent_feed", c.says)
		}
	}
}

func TestTestEventsBeforeTheStartSetNoRhythm(t *testing.T) {
	t.Parallel()
	reportWith := func(crashesOn func(day int) bool) *report.Report {
		c := guardingCrashes(t, "")
		for tester := range 5 {
			c.Outcome("crash", tester, -10*day, nil, 1)
		}
		for today := range 14 {
			at := time.Duration(today) * day
			each(c, 40, at, func(unit string, n, arm int) {
				c.Outcome("purchase", unit, at, nil, float64(10+n%3+3*arm))
				if n < 5 && crashesOn(today) {
					c.Outcome("crash", unit, at, nil, 1)
				}
			})
		}
		return c.ReportAt(14 * day)
	}
	requireHeldBy(t, reportWith(func(day int) bool { return day < 2 }), "silent_feed", "03-03 to 2025-03-14")
	require.Equal(t, report.Ship, reportWith(func(day int) bool { return day >= 4 }).Verdict.Decision)
}

func TestADroppedArmsCensoringHoldsNoOtherBack(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.ThreeArms+","+scene.DecidesOnAUC)
	decider, random := c.Decider(), rand.New(rand.NewPCG(1, 1))
	for n := range 1500 {
		variant, label := decider.Decide(c.Key, c.UnitID(n), nil, "").Variant, float64(n%2)
		skill := map[string]float64{"control": 0.1, "treatment": 0.3}[variant]
		c.Expose(n, 0, M{"variant": variant})
		c.Predict(n, 0, "r", random.Float64()/2+label*skill, M{"variant": variant, "censored": variant == "b"})
		if variant != "b" {
			c.Outcome("label", n, 0, "r", label)
		}
	}
	c.SendAt(day)
	c.Reweight(experiments.Reweighting{Weights: map[string]float64{"b": 0}})
	require.Equal(t, report.Ship, c.ReportAt(3*day).Verdict.Decision)
}

func TestOneGiantClusterWithholdsEveryMetric(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, byCity)
	size := func(city int) int { return map[bool]int{true: 150, false: 10}[city == 0] }
	inCities(c, "rider", size, func(city int) float64 { return float64(10 + 2*(city%2)) }, time.Hour)
	requireHeldBy(t, c.ReportAt(day), "dominant_cluster", `"city 0" has 34.1% of all units`)
}

func TestOneHugePurchaseIsNamed(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	c.Spenders(0, 0.73)
	c.Buyers(1, "treatment", 0, 4e9)
	r := c.ReportAt(14 * day)
	const says = "One unit of treatment has 100.0% of its total of revenue"
	scene.RequireVerdict(t, r, report.Continue, says)
	require.Contains(t, r.Verdict.Reason, "analyzer find-unit")
	require.Contains(t, r.Notes[0], says)
	require.False(t, r.Verdict.Held)
}

func TestARatioIsTakenAtItsWord(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
		{"name":"orders","kind":"count","outcome":"purchase"},
		{"name":"basket","kind":"ratio","numerator":"revenue","denominator":"orders"}],
		"decision":{"primary":"basket","min_days":1}`)
	each(c, 400, 0, func(unit string, n, arm int) {
		if n%4 >= arm {
			c.Outcome("purchase", unit, 0, nil, float64(10+10*(n%4)))
		}
	})
	scene.RequireVerdict(t, c.ReportAt(day), report.Ship, "The ratio basket is taken at its word")
}

func TestOutcomesThatMatchNoPredictionDecideNothing(t *testing.T) {
	t.Parallel()
	const (
		labels = `"model":{"label":{"outcome":"fraud","window":"1h","default":0}},
			"metrics":[{"name":"frauds","kind":"count","outcome":"fraud"}],
			"decision":{"primary":"accuracy","min_days":0}`
		guardrail = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
			{"name":"frauds","kind":"count","outcome":"fraud","by":"request","better":"lower"}],
			"decision":{"primary":"revenue","min_days":0,"guardrails":[{"metric":"frauds","absolute_margin":0.05}]}`
	)
	// The treatment sells more. It flags half of the frauds, where the control flags all. Under the guardrail, it
	// has twice as many.
	reportOn := func(definition string, request any, more scene.M) *report.Report {
		c := memory.Launch(t, definition)
		each(c, 1500, 0, func(unit string, n, arm int) {
			isFraud := n%10 < 2 || definition == guardrail && arm == 1 && n%10 < 4
			isFlagged := isFraud && (arm == 0 || n%10 == 0)
			c.Predict(unit, 0, "r", map[bool]float64{true: 0.9, false: 0.1}[isFlagged], scene.Arm(arm))
			c.Outcome("purchase", unit, 0, nil, float64(10+n%3+arm))
			if isFraud {
				c.Outcome("fraud", unit, time.Minute, request, 1, more)
			}
		})
		return c.ReportAt(day)
	}
	for _, definition := range []string{labels, guardrail} {
		scene.RequireVerdict(t, reportOn(definition, "r", nil), report.Rollback, "")
		for _, request := range []any{nil, "R"} {
			r := reportOn(definition, request, nil)
			require.Equal(t, report.Continue, r.Verdict.Decision)
			require.Contains(t, r.Verdict.HeldBy, "unjoined_outcomes")
			require.Contains(t, r.Check("unjoined_outcomes").Message, `00 outcomes named "fraud" has the request`)
		}
	}
	withItems := reportOn(labels, "r", scene.M{"item": "card"})
	requireHeldBy(t, withItems, "unjoined_outcomes", "which a label needs")
	require.False(t, withItems.IsWithheld("frauds"), "it is read by unit")
	require.Equal(t, report.Rollback, reportOn(guardrail, "r", scene.M{"item": "card"}).Verdict.Decision)
}
