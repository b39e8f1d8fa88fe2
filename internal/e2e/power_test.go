package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func plan(t *testing.T, flags string) []power.Answer {
	var out struct{ Metrics []power.Answer }
	require.NoError(t, json.Unmarshal([]byte(testkit.MustRun(t, "analyzer", strings.Fields("power --format json "+flags)...)), &out))
	return out.Metrics
}

// By hand, from n = (1.95996 + 0.84162)² · (variance + variance) / effect² an arm.
func TestPowerFromNumbers(t *testing.T) {
	t.Parallel()
	const z2 = 7.848880
	for flags, units := range map[string]float64{
		"--rate 0.1 --effect 0.02":                                    2 * z2 * (0.09 + 0.1056) / 0.0004,
		"--mean 50 --sd 20 --lift 0.02":                               2 * z2 * 800,
		"--mean 50 --sd 20 --effect -1 --weights 90,10":               z2 * 400 / 0.09,
		"--mean 50 --sd 20 --effect 1 --per-unit 5 --correlation 0.5": 2 * z2 * 800 * 3 / 5,
		"--mean 50 --sd 20 --effect 1 --history-correlation 0.5":      2 * z2 * 800 * 0.75,
		"--mean 50 --sd 20 --effect 1 --disagreement 0.1":             2 * z2 * 800 * 0.1,
		"--mean 50 --sd 20 --effect 1 --model-correlation 0.5":        z2 * (400 + 400 - 2*0.5*400),
		"--rate 0.1 --margin 0.05":                                    2 * z2 * 0.18 / 0.000025,
	} {
		answer := plan(t, flags)[0]
		require.InDelta(t, units, float64(answer.Fixed.Units), 2, flags)
		require.Greater(t, answer.Sequential.Units, 1.6*answer.Fixed.Units)
		// The final look alone takes ((2.05375 + 0.84162)/(1.95996 + 0.84162))² times the units.
		require.InDelta(t, 1.068, float64(answer.Hybrid.Units/answer.Fixed.Units), 0.02, flags)
	}
	require.InDelta(t, 1, float64(plan(t, "--mean 50 --sd 20 --days 2 --units-per-day 6279")[0].Fixed.Effect), 1e-4)
	require.Contains(t, testkit.Run(t, "analyzer", "power", "--rate", "10", "--lift", "0.1").Err, "0.1 for 10%")
}

func TestPowerFromAnExperiment(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", trafficAnalysis+`,"decision":{"primary":"auc","guardrails":[{"metric":"revenue","margin":0.1}]}`, time.Now().Add(-2*day))
	s.Send(traffic("e", 600)...)
	r := s.Report("e")
	answers := plan(t, strings.Join(s.Command("e", "--effect", "0.01"), " "))
	// 600 units gave this standard error, and the plan needs one of 0.01/2.80158.
	ratio := float64(r.Metric("auc").Comparisons["treatment"].SE) / (0.01 / 2.801585)
	require.InEpsilon(t, 600*ratio*ratio, float64(answers[0].Fixed.Units), 0.001)
	require.InDelta(t, float64(answers[0].Fixed.Units)/300, float64(answers[0].Fixed.Days), 1.01)
	require.True(t, answers[1].Guardrail)
	require.InDelta(t, 0.1, float64(answers[1].Fixed.Lift), 1e-12)
}

// storeVisitors sends 100 visitors a day for 30 days, up to midnight. Every other one spends 10, and in the first half
// of those days an earlier purchase tells which.
func storeVisitors(s *testkit.Service, withVisits bool) {
	var events []M
	midnight := time.Now().UTC().Truncate(day)
	for unit := range 1500 {
		at := midnight.Add(-time.Duration(1+unit/100)*day + time.Hour)
		outcome := func(name string, at time.Time) {
			events = append(events, M{"type": "outcome", "name": name, "unit": unit, "time": at, "value": 10})
		}
		if withVisits {
			outcome("visit", at)
		}
		if unit%2 == 0 {
			outcome("purchase", at.Add(time.Minute))
		}
		if unit%4 == 0 {
			outcome("purchase", midnight.Add(-30*day))
		}
	}
	s.Send(events...)
}

// By hand: spending has a mean of 5 and a variance of 25. Of those with no history a third buy, so that leaves
// 0.75 · 100 · 2/9 = 16.7, or two thirds. One look at a lift of 10% needs 4 · 7.849 · 16.7 / 0.25 = 2,093 units.
func TestPowerOfADraftFromStoredOutcomes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Put("e", scene.DecidesOnRevenue+`,"model":{},"traffic":0.5`)
	require.Contains(t, testkit.Run(t, "analyzer", s.Command("power", "e")...).Err, "no outcome that it reads")

	storeVisitors(s, true)
	answer := plan(t, strings.Join(s.Command("e", "--lift", "0.1", "--disagreement", "0.2"), " "))[0]
	require.InDelta(t, 5, answer.Baseline, 1e-9)
	require.InEpsilon(t, 2093, float64(answer.Fixed.Units), 0.04)
	require.InDelta(t, float64(answer.Fixed.Units)/50, float64(answer.Fixed.Days), 1)
	history, trigger := answer.Sooner[0], answer.Sooner[1]
	require.True(t, history.InUse)
	require.InEpsilon(t, 2.0/3, history.Share, 0.04)
	require.InDelta(t, 1.5*float64(answer.Hybrid.Days), float64(history.Without.Days), 3)
	require.False(t, trigger.InUse)
	require.InDelta(t, 0.2*float64(answer.Hybrid.Days), float64(trigger.With.Days), 1)

	s.Launch("triggered", `"model":{},"decision":{"primary":"revenue"},
		"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","trigger":"disagreement"}]`)
	begun := plan(t, strings.Join(s.Command("triggered", "--lift", "0.1", "--disagreement", "0.2"), " "))[0]
	require.InDelta(t, 0.2*float64(answer.Fixed.Units), float64(begun.Fixed.Units), 1)
	require.True(t, begun.Sooner[1].InUse)

	page := s.Do("GET", "/experiments/e", nil).Body
	require.Contains(t, page, "adjustment for history")
	require.Contains(t, page, "assumes that the models disagree for 10% of units")
}

// Buyers alone all spend 10, which among many others is a variance of 100 for each. A history tells of half of them.
// With twice as many units the mean is 5, and the variance at most 25.
func TestPowerOfADraftThatSeesOnlyBuyers(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Put("e", scene.DecidesOnRevenue)
	storeVisitors(s, false)
	unseen := plan(t, strings.Join(s.Command("e", "--lift", "0.1"), " "))[0]
	require.InEpsilon(t, 4*7.849*50, float64(unseen.Fixed.Units), 0.001)
	require.InDelta(t, 0.5, unseen.Sooner[0].Share, 1e-9)
	told := plan(t, strings.Join(s.Command("e", "--lift", "0.1", "--units-per-day", "100"), " "))[0]
	require.InDelta(t, 5, told.Baseline, 1e-9)
	require.InEpsilon(t, 4*7.849*25/0.25, float64(told.Fixed.Units), 0.001)
}
