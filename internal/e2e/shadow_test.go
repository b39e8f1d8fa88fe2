package e2e_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Of 400 requests the control errs on 100, the treatment on 50 of those, and b on 200.
func TestAShadowTestLeadsToACanary(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", scene.ThreeArms+","+binaryModel+`,"design":{"kind":"shadow"},"overrides":{"qa":"b"},
		"decision":{"primary":"accuracy","min_days":0}`, time.Now().Add(-day))
	d := s.Assign("e", "first", nil)
	require.Equal(t, "control", d.Variant)
	require.Equal(t, "b", d.Shadows[1].Variant)

	var events []M
	for unit := range 400 {
		label := unit % 2
		events = append(events, M{"type": "exposure", "experiment": "e", "unit": unit, "variant": "control"})
		for variant, errors := range map[string]int{"control": 100, "treatment": 50, "b": 200} {
			score := label
			if unit < errors {
				score = 1 - label
			}
			events = append(events, M{
				"type": "prediction", "experiment": "e", "unit": unit, "request": "r", "variant": variant,
				"score": score, "shadow": variant != "control",
			})
		}
		events = append(events, M{"type": "outcome", "name": "label", "unit": unit, "request": "r", "value": label})
	}
	s.Send(events...)
	r := s.Report("e")
	require.Equal(t, report.Prefer, r.Verdict.Decision, r.Verdict.Reason)
	require.Contains(t, r.Verdict.Reason, "variants that leave out b")
	require.Equal(t, 1+3*400, strings.Count(s.Analyzer("export", "e", "--rows", "predictions"), "\n"))
	planned := plan(t, strings.Join(s.Command("e", "--effect", "0.125", "--alpha", "0.1"), " "))[0]
	require.InDelta(t, 7.849*0.125*0.875/(0.125*0.125), float64(planned.Fixed.Units), 1.5, "as for one sample")

	require.Contains(t, s.Do("GET", "/experiments/e", nil).Body, "Start a canary")
	s.Do("POST", "/experiments/e/canary", url.Values{"traffic": {"5"}, "version": {"2"}}.Encode(),
		"Content-Type", "application/x-www-form-urlencoded")
	var e experiments.Experiment
	s.OK("GET", "/v1/experiments/e", nil, &e)
	require.Nil(t, e.Design)
	require.InDelta(t, 0.05, *e.Traffic, 0)
	require.Equal(t, map[string]float64{"control": 1, "treatment": 1}, e.Weights())
	require.Equal(t, report.Prefer, s.Report("e", e.Phases[1].Start.Format(time.RFC3339Nano)).Verdict.Decision)
}
