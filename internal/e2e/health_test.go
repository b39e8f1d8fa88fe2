package e2e_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const healthAnalysis = `"segments":["os"],"outcome_delay":"2d","model":{"label":{"outcome":"label","window":"1h"}},
	"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","cuped":"7d"}],"decision":{"primary":"auc","min_days":0}`

// visit is what one unit does, before a fault is planted in it.
type visit struct {
	unit                     int
	treated, absent          bool
	os                       string
	predictions, labels      int
	history                  float64
	prediction, label, again M
}

// play fills a scene in which the treatment's model is clearly better.
func (c *scene) play(plant func(*visit)) {
	random := rand.New(rand.NewPCG(3, 3))
	for unit := range 800 {
		v := visit{unit: unit, treated: unit%2 == 1, os: []string{"ios", "web"}[unit/2%2], predictions: 2, labels: 2, history: random.Float64()}
		if plant(&v); v.absent {
			continue
		}
		variant, skill := M{"variant": "control"}, 0.5
		if v.treated {
			variant, skill = treated, 2.5
		}
		c.expose(unit, time.Hour, variant, M{"attributes": M{"os": v.os}})
		if v.again != nil {
			c.expose(unit, 2*time.Hour, v.again)
		}
		c.outcome("purchase", unit, 0, nil, v.history)
		for request := range v.predictions {
			label := float64(random.IntN(2))
			c.predict(unit, time.Hour, request, skill*label+random.NormFloat64(), variant, v.prediction)
			if request < v.labels {
				c.outcome("label", unit, time.Hour, request, label, v.label)
			}
		}
	}
}

// playAndReport has the events arrive a day in, and reports once the windows have closed.
func (c *scene) playAndReport(plant func(*visit)) *report.Report {
	c.play(plant)
	c.reportAt(day)
	return c.reportAt(3 * day)
}

func amiss(r *report.Report) map[string]report.Status {
	statuses := map[string]report.Status{}
	for _, c := range r.Health {
		if c.Status != report.OK {
			statuses[c.Check] = c.Status
		}
	}
	return statuses
}

func TestHealthChecks(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	type statuses = map[string]report.Status
	// inTreatment plants a fault in that many treated units.
	inTreatment := func(units int, plant func(*visit)) func(*visit) {
		return func(v *visit) {
			if v.treated && v.unit/2 < units {
				plant(v)
			}
		}
	}
	control := M{"variant": "control"}
	for name, c := range map[string]struct {
		plant    func(*visit)
		want     statuses
		decision report.Decision
	}{
		"clean":             {func(*visit) {}, statuses{}, "ship"},
		"some units lost":   {inTreatment(80, func(v *visit) { v.absent = true }), statuses{"sample_ratio": "warn"}, "ship"},
		"many units lost":   {inTreatment(150, func(v *visit) { v.absent = true }), statuses{"sample_ratio": "fail", "segment_sample_ratio": "warn"}, "invalid"},
		"a segment changes": {inTreatment(200, func(v *visit) { v.os = "web" }), statuses{"segment_sample_ratio": "warn"}, "ship"},
		"1% cross over":     {inTreatment(8, func(v *visit) { v.again = control }), statuses{"multiple_exposures": "warn"}, "ship"},
		"more cross over":   {inTreatment(9, func(v *visit) { v.again = control }), statuses{"multiple_exposures": "fail"}, "invalid"},
		"1% wrong model":    {inTreatment(8, func(v *visit) { v.prediction = control }), statuses{"wrong_model": "warn"}, "ship"},
		"more wrong model":  {inTreatment(9, func(v *visit) { v.prediction = control }), statuses{"wrong_model": "fail"}, "invalid"},
		"shadows are fine":  {inTreatment(9, func(v *visit) { v.prediction = M{"variant": "control", "shadow": true} }), statuses{}, "ship"},
		"units time out":    {inTreatment(40, func(v *visit) { v.predictions = 0 }), statuses{"prediction_coverage": "warn"}, "continue"},
		"fewer requests":    {inTreatment(400, func(v *visit) { v.predictions = 1 }), statuses{"prediction_coverage": "warn"}, "ship"},
		"labels lost":       {inTreatment(40, func(v *visit) { v.labels = 1 }), statuses{"label_coverage": "warn"}, "continue"},
		"censored":          {inTreatment(1, func(v *visit) { v.prediction = M{"censored": true} }), statuses{"censoring": "warn"}, "continue"},
		"unequal history":   {inTreatment(400, func(v *visit) { v.history += 0.2 }), statuses{"pre_period_balance": "warn"}, "ship"},
		"label of 2":        {inTreatment(1, func(v *visit) { v.label = M{"value": 2} }), statuses{"task_mismatch": "warn"}, "ship"},
		"predicted early":   {inTreatment(1, func(v *visit) { v.prediction = M{"time": longAgo} }), statuses{"stray_events": "warn"}, "ship"},
	} {
		r := s.scene(healthAnalysis).playAndReport(c.plant)
		require.Equal(t, c.want, amiss(r), name)
		require.Equal(t, c.decision, r.Verdict.Decision, "%s: %s", name, r.Verdict.Reason)
		require.Len(t, r.Health, 19)
	}

	clean := func(*visit) {}
	late := s.scene(healthAnalysis)
	late.play(clean)
	require.Equal(t, statuses{"late_outcomes": "warn"}, amiss(late.reportAt(3*day)))

	changed := s.scene(healthAnalysis)
	changed.Put(changed.key, healthAnalysis+`,"traffic":0.5,"description":"harmless"`)
	require.Empty(t, amiss(changed.playAndReport(clean)))
	changed.Put(changed.key, healthAnalysis+`,"variants":[{"key":"control"},{"key":"treatment","threshold":0.7}]`)
	require.Contains(t, changed.reportAt(4*day).Check("config_changed").Message, "threshold changed on 2025-03-04")

	paused := s.scene(healthAnalysis)
	paused.playAndReport(clean)
	paused.Act(paused.key, "pause", nil)
	require.Equal(t, statuses{"config_changed": "warn"}, amiss(paused.reportAt(4*day)))

	dropped := s.scene(healthAnalysis)
	dropped.Send(M{"type": "loss", "experiment": dropped.key, "value": 3})
	require.Equal(t, statuses{"lost_events": "warn"}, amiss(dropped.playAndReport(clean)))

	behind := s.scene(healthAnalysis)
	require.NoError(t, s.Store.Put(t.Context(), "nodes", "dead-node", []byte(`{"through":"2025-03-02T12:00:00Z"}`)))
	// What it has taken in since may be about any earlier time.
	require.Contains(t, behind.reportAt(3*day, "2025-03-01").Check("lost_events").Message, "dead-node")
}
