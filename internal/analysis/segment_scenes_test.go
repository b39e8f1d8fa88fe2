package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

const guardedShop = `"segments":["os"],"metrics":[
	{"name":"bought","kind":"conversion","outcome":"purchase","window":"1h"},
	{"name":"latency","kind":"mean","outcome":"page","better":"lower"}],
	"decision":{"primary":"bought","min_days":0,"guardrails":[{"metric":"latency","margin":0.1}]}`

// platforms has 6,000 units, a tenth of them on Android. The treatment raises conversion from 40% to 55%, but on
// Android it has the given conversion and a latency of so many times the usual.
func platforms(t *testing.T, members string, bought, slower float64) *memory.Scene {
	c, random := memory.Launch(t, members), rand.New(rand.NewPCG(32, 1))
	for unit := range 6000 {
		os, chance, latency := "ios", 0.4+0.15*float64(unit%2), 90+20*random.Float64()
		if unit/2%10 == 0 {
			os = "android"
		}
		if os == "android" && unit%2 == 1 {
			chance, latency = bought, latency*slower
		}
		c.Expose(unit, time.Hour, scene.Arm(unit), scene.M{"attributes": scene.M{"os": os}})
		c.Outcome("page", unit, time.Hour, nil, latency)
		c.Outcome("purchase", unit, time.Hour, nil, scene.Coin(random, chance))
	}
	return c
}

func harmed(r *report.Report) (all []string) {
	for _, h := range r.Verdict.Harmed {
		all = append(all, fmt.Sprint(h.Variant, " ", h.Metric, " ", h.Attribute, " ", h.Value))
	}
	return all
}

func TestAShipNamesTheGroupWhoseConversionHalved(t *testing.T) {
	r := platforms(t, guardedShop, 0.18, 1).ReportAt(2 * scene.Day)
	require.Equal(t, report.Ship, r.Verdict.Decision)
	require.Equal(t, []string{"treatment bought os android"}, harmed(r))
	require.Equal(t, `(not has(os) or os not in ["android"])`, r.Verdict.Harmed[0].Rule)
	for _, format := range []string{"text", "markdown", "html", "csv"} {
		require.Contains(t, memory.Text(t, r, format), "1 group is harmed", format)
		require.Contains(t, memory.Text(t, r, format), "os not in", format)
	}
}

func TestAGuardrailThatBreaksOnOnePlatformIsShownThere(t *testing.T) {
	r := platforms(t, guardedShop, 0.7, 1.3).ReportAt(2 * scene.Day)
	require.Equal(t, report.Ship, r.Verdict.Decision)
	require.Equal(t, []string{"treatment latency os android"}, harmed(r))
	require.Regexp(t, `(?s)Segments: latency.*os ios .* holds\n +os android .* harmed\n`, memory.Text(t, r, "text"))

	withinItsMargin := platforms(t, guardedShop, 0.7, 1.08).ReportAt(2 * scene.Day)
	require.Empty(t, harmed(withinItsMargin))
}

func TestHarmThatCannotDecideNamesNoGroup(t *testing.T) {
	const unsettled = `"segments":["os"],"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"}],
		"decision":{"primary":"bought"}`
	require.Empty(t, harmed(platforms(t, unsettled, 0.1, 1).ReportAt(2*scene.Day)))

	invalid := platforms(t, guardedShop, 0.1, 1)
	invalid.Buyers(900, "control", time.Hour, 1)
	r := invalid.ReportAt(2 * scene.Day)
	require.Equal(t, report.Invalid, r.Verdict.Decision)
	require.Empty(t, harmed(r))
}

// Both models are right on every easy request, and on half of the hard ones. The treatment only calls more of the easy
// ones confident, which leaves it the hard ones among the rest.
func TestAnAttributeThatFollowsFromTheTreatmentNamesNoGroup(t *testing.T) {
	c := memory.Launch(t, `"model":{"label":{"outcome":"label"},"segments":["confident"]},
		"decision":{"primary":"accuracy","min_days":0}`)
	random := rand.New(rand.NewPCG(32, 2))
	for unit := range 4000 {
		label, isEasy := scene.Coin(random, 0.5), random.Float64() < 0.7
		score := label
		if !isEasy {
			score = scene.Coin(random, 0.5)
		}
		confident := isEasy && random.Float64() < 0.3+0.6*float64(unit%2)
		c.Expose(unit, time.Hour, scene.Arm(unit))
		c.Predict(unit, time.Hour, "r", score, scene.Arm(unit), scene.M{"attributes": scene.M{"confident": confident}})
		c.Outcome("label", unit, time.Hour, "r", label)
	}
	r := c.ReportAt(2 * scene.Day)
	unsure := r.Segments[0]
	require.Equal(t, "false", unsure.Value)
	require.Less(t, float64(unsure.Metrics[0].Comparisons["treatment"].P), 1e-10)
	require.Empty(t, unsure.Metrics[0].Comparisons["treatment"].Signal)
	require.Empty(t, harmed(r))
	require.Contains(t, r.Notes[0], "The mix of confident differs between the arms")
}

// Each unit makes a chat request and then a search, so the sums follow by hand.
func TestSingleValuesGoWithTheirRequestAndTotalsWithTheFirst(t *testing.T) {
	c := memory.Launch(t, `"model":{"segments":["route"]},"metrics":[
		{"name":"tokens","kind":"sum","outcome":"call"},{"name":"size","kind":"mean","outcome":"call"}]`)
	for unit := range 20 {
		c.Expose(unit, time.Hour, scene.Arm(unit))
		for i, route := range []string{"chat", "search"} {
			at := time.Duration(1+i) * time.Hour
			c.Predict(unit, at, route, 0.5, scene.Arm(unit), scene.M{"attributes": scene.M{"route": route}})
			c.Outcome("call", unit, at, route, float64(100-90*i))
		}
	}
	values := map[string]report.Number{}
	for _, segment := range c.ReportAt(scene.Day).Segments {
		for _, m := range segment.Metrics {
			if m.Kind != report.ModelKind && m.Values["control"].Value.Defined() {
				values[fmt.Sprint(segment.Value, " ", m.Name, " ", m.ByFirstRequest)] = m.Values["control"].Value
			}
		}
	}
	require.Equal(t,
		map[string]report.Number{"chat tokens true": 110, "chat size false": 100, "search size false": 10}, values)
}

// The counts are made here, request by request.
func TestErrorsAreCountedWithWhatATreatmentMendedAndBroke(t *testing.T) {
	for _, design := range []string{"", `"design":{"kind":"shadow"},`} {
		c := memory.Launch(t, design+`"model":{"label":{"outcome":"label"},"segments":["size"]}`)
		random, want := rand.New(rand.NewPCG(32, 3)), map[string]int{}
		for unit := range 300 {
			label, size := scene.Coin(random, 0.4), []string{"small", "large"}[unit/2%2]
			scores, served := []float64{scene.Coin(random, 0.5), scene.Coin(random, 0.5)}, unit%2
			if design != "" {
				served = 0
			}
			c.Expose(unit, time.Hour, scene.Arm(served))
			c.Outcome("label", unit, time.Hour, "r", label)
			for arm, score := range scores {
				c.Predict(unit, time.Hour, "r", score, scene.Arm(arm),
					scene.M{"shadow": arm != served, "attributes": scene.M{"size": size}})
			}
			if scores[1] != label && (served == 1 || design != "") {
				want[size+[]string{" false_alarm", " miss"}[int(label)]]++
			}
			if scores[0] != scores[1] {
				want[size+map[bool]string{true: " mended", false: " broke"}[scores[1] == label]]++
			}
		}
		r, got := c.ReportAt(scene.Day), map[string]int{}
		for _, segment := range r.Segments {
			errors := segment.Errors["treatment"]
			got[segment.Value+" mended"], got[segment.Value+" broke"] = errors.Changes.Mended, errors.Changes.Broke
			for _, kind := range errors.Counts {
				got[segment.Value+" "+kind.Kind] = kind.Count
			}
		}
		require.Equal(t, want, got, design)
		require.Equal(t, &report.Changes{
			Requests: 300,
			Mended:   want["small mended"] + want["large mended"], Broke: want["small broke"] + want["large broke"],
		}, r.Errors["treatment"].Changes)
		require.Contains(t, memory.Text(t, r, "text"), "Where it errs")
	}
}
