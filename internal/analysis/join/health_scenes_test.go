package join_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

const healthAnalysis = `"segments":["os"],"outcome_delay":"2d","model":{"label":{"outcome":"label","window":"1h"}},
	"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","cuped":"7d"}],
	"decision":{"primary":"auc","min_days":0}`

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
func play(c *memory.Scene, plant func(*visit)) {
	random := rand.New(rand.NewPCG(3, 3))
	for unit := range 800 {
		v := visit{
			unit: unit, treated: unit%2 == 1, os: []string{"ios", "web"}[unit/2%2], predictions: 2, labels: 2,
			history: random.Float64(),
		}
		plant(&v)
		if v.absent {
			continue
		}
		variant := M{"variant": "control"}
		skill := 0.5
		if v.treated {
			variant = scene.Treated
			skill = 2.5
		}
		c.Expose(unit, time.Hour, variant, M{"attributes": M{"os": v.os}})
		if v.again != nil {
			c.Expose(unit, 2*time.Hour, v.again)
		}
		c.Outcome("purchase", unit, -2*scene.Day, nil, v.history)
		for request := range v.predictions {
			label := float64(random.IntN(2))
			c.Predict(unit, time.Hour, request, skill*label+random.NormFloat64(), variant, v.prediction)
			if request < v.labels {
				c.Outcome("label", unit, time.Hour, request, label, v.label)
			}
		}
	}
}

// playAndReport has the events arrive a day in, and reports once the windows have closed.
func playAndReport(c *memory.Scene, plant func(*visit)) *report.Report {
	play(c, plant)
	c.SendAt(scene.Day)
	return c.ReportAt(3 * scene.Day)
}

func TestHealthChecks(t *testing.T) {
	t.Parallel()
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
	// answeredByOther has that many units, of both arms, answered by the other arm's model.
	answeredByOther := func(units int, shadow bool) func(*visit) {
		return func(v *visit) {
			if v.unit < units {
				v.prediction = M{"variant": scene.Arm(v.unit + 1)["variant"], "shadow": shadow}
			}
		}
	}
	for name, c := range map[string]struct {
		plant    func(*visit)
		want     statuses
		decision report.Decision
		// ofSegments matches the message of segment_sample_ratio.
		ofSegments string
	}{
		"clean": {
			plant:    func(*visit) {},
			want:     statuses{},
			decision: "ship",
		},
		"some units lost": {
			plant:    inTreatment(80, func(v *visit) { v.absent = true }),
			want:     statuses{"sample_ratio": scene.Noted},
			decision: "ship",
		},
		"many units lost": {
			plant:    inTreatment(150, func(v *visit) { v.absent = true }),
			want:     statuses{"sample_ratio": "fail", "segment_sample_ratio": "warn"},
			decision: "invalid",
		},
		"units lost on every platform": {
			plant: func(v *visit) {
				v.os = []string{"ios", "android"}[v.unit/2%2]
				v.absent = v.treated && v.unit < 400
			},
			want:       statuses{"sample_ratio": "fail", "segment_sample_ratio": "warn"},
			decision:   "invalid",
			ofSegments: "about as much for any os.* treatment is probably losing exposures",
		},
		"a segment changes": {
			plant:    inTreatment(200, func(v *visit) { v.os = "web" }),
			want:     statuses{"segment_sample_ratio": scene.Noted},
			decision: "ship",
		},
		"a segment is lost": {
			plant: func(v *visit) {
				if v.unit < 40 {
					v.os = "old"
					v.absent = v.treated
				}
			},
			want:       statuses{"segment_sample_ratio": "warn"},
			ofSegments: "^Units with os old .* treatment is probably losing exposures",
			decision:   "continue",
		},
		"1% cross over": {
			plant:    inTreatment(8, func(v *visit) { v.again = control }),
			want:     statuses{"multiple_exposures": scene.Noted},
			decision: "ship",
		},
		"more cross over": {
			plant:    inTreatment(9, func(v *visit) { v.again = control }),
			want:     statuses{"multiple_exposures": "fail"},
			decision: "invalid",
		},
		"1% wrong model": {
			plant:    answeredByOther(8, false),
			want:     statuses{"wrong_model": scene.Noted},
			decision: "ship",
		},
		"more wrong model": {
			plant:    answeredByOther(9, false),
			want:     statuses{"wrong_model": "fail"},
			decision: "invalid",
		},
		"shadows are fine": {
			plant:    answeredByOther(9, true),
			want:     statuses{},
			decision: "ship",
		},
		"units time out": {
			plant:    inTreatment(40, func(v *visit) { v.predictions = 0 }),
			want:     statuses{"prediction_coverage": "warn"},
			decision: "continue",
		},
		"fewer requests": {
			plant:    inTreatment(400, func(v *visit) { v.predictions = 1 }),
			want:     statuses{"prediction_coverage": scene.Noted},
			decision: "ship",
		},
		"labels lost": {
			plant:    inTreatment(40, func(v *visit) { v.labels = 1 }),
			want:     statuses{"label_coverage": "warn"},
			decision: "continue",
		},
		"censored": {
			plant:    inTreatment(1, func(v *visit) { v.prediction = M{"censored": true} }),
			want:     statuses{"censoring": "warn"},
			decision: "continue",
		},
		"unequal history": {
			plant:    inTreatment(400, func(v *visit) { v.history += 0.2 }),
			want:     statuses{"pre_period_balance": "warn"},
			decision: "ship",
		},
		"label of 2": {
			plant:    inTreatment(1, func(v *visit) { v.label = M{"value": 2} }),
			want:     statuses{"task_mismatch": scene.Noted},
			decision: "ship",
		},
		"predicted early": {
			plant:    inTreatment(1, func(v *visit) { v.prediction = M{"time": scene.Start} }),
			want:     statuses{"stray_events": scene.Noted},
			decision: "ship",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := playAndReport(memory.Launch(t, healthAnalysis), c.plant)
			require.Equal(t, c.want, scene.Amiss(r))
			if c.ofSegments != "" {
				require.Regexp(t, c.ofSegments, scene.Message(r, "segment_sample_ratio"))
			}
			require.Equal(t, c.decision, r.Verdict.Decision, r.Verdict.Reason)
			require.Len(t, r.Health, 19)
		})
	}

	clean := func(*visit) {}
	late := memory.Launch(t, healthAnalysis)
	play(late, clean)
	require.Equal(t, statuses{"late_outcomes": scene.Noted}, scene.Amiss(late.ReportAt(3*scene.Day)))

	changed := memory.Launch(t, healthAnalysis)
	changed.Edit(healthAnalysis + `,"traffic":0.5,"description":"harmless"`)
	require.Empty(t, scene.Amiss(playAndReport(changed, clean)))
	changed.Edit(healthAnalysis + `,"variants":[{"key":"control"},{"key":"treatment","threshold":0.7}]`)
	require.Contains(t, changed.ReportAt(4*scene.Day).Check("config_changed").Message,
		"threshold changed on 2025-03-04")

	paused := memory.Launch(t, healthAnalysis)
	playAndReport(paused, clean)
	paused.Pause()
	require.Equal(t, statuses{"config_changed": scene.Noted}, scene.Amiss(paused.ReportAt(4*scene.Day)))
}

func TestLabelsOutsideTheWindowAreCounted(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"request", "unit"} {
		for slow, want := range map[int]report.Status{2: report.OK, 3: scene.Noted} {
			c := memory.Launch(t,
				`"model":{"task":"regression","label":{"outcome":"label","window":"1h","by":"`+by+`"}}`)
			for unit := range 210 {
				c.Expose(unit, 0)
				c.Predict(unit, 0, "r", 30)
				switch {
				case unit < slow:
					c.Outcome("label", unit, 90*time.Minute, "r", 90)
				case unit < 200:
					c.Outcome("label", unit, 31*time.Minute, "r", 31)
				}
			}
			r := c.ReportAt(scene.Day)
			scene.RequireCounts(t, r, report.Variant{Units: 210, Predictions: 210, Labelled: 200 - slow, Late: slow})
			require.Equal(t, want, scene.StatusOf(r.Check("labels_outside_window")))
			require.Equal(t, slow, r.Check("labels_outside_window").Count)
			require.Contains(t, memory.Text(t, r, "text"), "labelled too late")
		}
	}
}

func TestLiveAnswersThatDoNotFitAreFlagged(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"task":"multiclass","label":{"outcome":"label"}}`)
	for unit := range 60 {
		name := []string{"cat", "dog", "eel"}[unit%3]
		c.Expose(unit, 0, scene.Arm(unit))
		c.Predict(unit, 0, "r", 0, scene.Arm(unit), M{"score": nil, "class": []any{name, unit % 3}[unit%2]})
		c.Outcome("label", unit, 0, "r", 1, M{"class": name})
	}
	scene.RequireVerdict(t, c.ReportAt(scene.Day), report.Invalid,
		`task_mismatch check fails, so the comparison cannot be trusted. 30 of 30 answers of treatment are `+
			`no label's class: it answers "0", "1", "2", and the labels are "cat"`)

	c = memory.Launch(t, `"model":{"task":"ranking","label":{"outcome":"label"}}`)
	for unit, items := range [][]string{{"a"}, {}} {
		c.Expose(unit, 0)
		c.Predict(unit, 0, "r", 0, M{"items": items})
		c.Outcome("label", unit, 0, "r", 1, M{"item": "a"})
	}
	r := c.ReportAt(scene.Day)
	require.Equal(t, 0.5, scene.Value(r, "mrr", "control"))
	require.True(t, r.Check("missing_values").Note)
	require.Equal(t, 1, r.Check("missing_values").Count)
}

func TestWrongClocksAndDifferingRepeatsAreCounted(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.Revenue)
	for unit := range 3 {
		c.Expose(unit, time.Hour)
	}
	c.Outcome("purchase", 0, time.Hour, nil, 1, M{"id": "same"})
	c.Outcome("purchase", 0, time.Hour, nil, 1, M{"id": "same"})
	require.Empty(t, scene.Amiss(c.ReportAt(time.Hour)))

	c.Outcome("purchase", 0, time.Hour, nil, 2, M{"id": "same"})
	c.Outcome("purchase", 1, time.Hour-6*time.Second, nil, 1)
	c.Outcome("purchase", 2, 2*time.Hour, nil, 1)
	c.Expose("from a fast clock", 2*time.Hour)
	c.SendAt(time.Hour + time.Second)
	r := c.ReportAt(time.Hour + time.Minute)
	require.Equal(t, 3, r.Units())
	require.Equal(t, 1, r.Check("differing_repeats").Count)
	require.Equal(t, 3, r.Check("wrong_clocks").Count)
	require.Regexp(t, `^2 events came in before their own time, by up to 59m59s.* 1 event came`,
		r.Check("wrong_clocks").Message)
}
