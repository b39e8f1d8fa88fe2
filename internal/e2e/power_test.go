package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/command/power"
	"github.com/evenhand-ab/evenhand/internal/testkit"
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
