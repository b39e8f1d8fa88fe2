package analysis_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

const watchedModel = `"model":{"label":{"outcome":"label","window":"2d"},"threshold":1},
	"metrics":[{"name":"latency","kind":"mean","outcome":"took","better":"lower"}],
	"decision":{"primary":"auc","guardrails":[{"metric":"precision","margin":0.02},{"metric":"latency","margin":0.2}]}`

// served is how the treatment does on some days. Its scores are normal, so that its AUC is known.
type served struct {
	auc, prevalence, latency float64
	// shift moves every score.
	shift float64
}

var healthy = served{auc: 0.85, prevalence: 0.3, latency: 100}

// play has 200 units make a request on each of some days. They are the same units each day, and are exposed only on
// day 0 and on the first day of the watch. The control has as many until then.
func (s served) play(c *memory.Scene, from, until, watchedFrom int) {
	gap := math.Sqrt2 * distuv.UnitNormal.Quantile(s.auc)
	for day := from; day < until; day++ {
		random, at := rand.New(rand.NewPCG(32, uint64(day))), time.Duration(day)*scene.Day+time.Hour
		for unit := range 400 {
			if day >= watchedFrom && unit%2 == 0 {
				continue
			}
			if day == 0 || day == watchedFrom {
				c.Expose(unit, at, scene.Arm(unit))
			}
			label, request := scene.Coin(random, s.prevalence), fmt.Sprint("r", day)
			c.Score(unit, at, request, random.NormFloat64()+gap*label+s.shift, label)
			c.Outcome("took", unit, at, request, s.latency*(0.5+random.Float64()))
		}
	}
}

// rolledOut watches the treatment from the end of day 14.
func rolledOut(t *testing.T) *memory.Scene {
	c := memory.Launch(t, watchedModel)
	healthy.play(c, 0, 14, 14)
	c.SendAt(14 * scene.Day)
	c.Watch()
	return c
}

func states(r *report.Report) map[string]report.Decision {
	all := map[string]report.Decision{}
	for _, m := range r.Watch.Metrics {
		all[m.Name] = m.State
	}
	return all
}

func TestAWatchFindsADecayAgainstTheWeeksThatShippedIt(t *testing.T) {
	c := rolledOut(t)
	healthy.play(c, 14, 24, 14)
	r := c.ReportAt(24 * scene.Day)
	scene.RequireVerdict(t, r, report.Steady, "auc is 0.8")
	require.Equal(t, map[string]report.Status{"late_outcomes": scene.Noted}, scene.Amiss(r), "as after any backfill")
	require.Empty(t, r.Verdict.Signs)
	auc := r.Watch.Metric("auc")
	require.Equal(t, report.Dates{From: "2025-03-01", Through: "2025-03-14"}, auc.Baseline.Dates)
	require.Equal(t, 14*200, auc.Baseline.Rows)
	require.Equal(t, report.Dates{From: "2025-03-16", Through: "2025-03-22"}, auc.Week.Dates, "labels take two days")
	require.Equal(t, 7*200, auc.Week.Rows)
	require.Equal(t, "2025-03-24", r.Watch.Metric("latency").Week.Through)

	served{auc: 0.53, prevalence: 0.3, latency: 115}.play(c, 24, 50, 14)
	r = c.ReportAt(50 * scene.Day)
	scene.RequireVerdict(t, r, report.Degraded, "auc has degraded")
	require.Equal(t, map[string]report.Decision{"auc": "degraded", "precision": "degraded", "latency": "steady"},
		states(r))
	require.Equal(t, auc.Baseline, r.Watch.Metric("auc").Baseline)
	require.InDelta(t, 0.53, float64(r.Watch.Metric("auc").Week.Value), 0.04)
	for _, format := range []string{"text", "markdown", "html", "csv"} {
		require.Contains(t, memory.Text(t, r, format), "degraded", format)
	}
}

// By Bayes's rule, a third of the prevalence takes precision from 0.66 to 0.33.
func TestPrecisionIsReweightedToTheBaselinesPrevalence(t *testing.T) {
	c := rolledOut(t)
	served{auc: 0.85, prevalence: 0.1, latency: 100}.play(c, 14, 24, 14)
	r := c.ReportAt(24 * scene.Day)
	require.Equal(t, report.Steady, r.Verdict.Decision, r.Verdict.Reason)
	own, watched := r.Metric("precision").Values["treatment"].Value, r.Watch.Metric("precision")
	require.Less(t, float64(own), 0.4)
	positives := *watched.Baseline.Prevalence * scene.Value(r, "recall", "treatment")
	negatives := (1 - *watched.Baseline.Prevalence) * scene.Value(r, "fpr", "treatment")
	require.InDelta(t, positives/(positives+negatives), float64(watched.Week.Value), 1e-12)
}

func TestAModelThatBreaksAtItsRolloutIsNotItsOwnBaseline(t *testing.T) {
	c := rolledOut(t)
	broken := served{auc: 0.55, prevalence: 0.3, latency: 100}
	broken.play(c, 14, 19, 14)
	r := c.ReportAt(19 * scene.Day)
	scene.RequireVerdict(t, r, report.Degraded, "auc has degraded")
	require.Equal(t, report.Dates{From: "2025-03-08", Through: "2025-03-10"}, r.Watch.Metric("auc").Baseline.Dates)
	broken.play(c, 19, 30, 14)
	scene.RequireVerdict(t, c.ReportAt(30*scene.Day), report.Degraded, "auc has degraded")
}

func TestDriftAndSilenceAreAnnouncedAndDecideNothing(t *testing.T) {
	c := rolledOut(t)
	healthy.play(c, 14, 24, 14)
	served{auc: 0.85, prevalence: 0.3, latency: 100, shift: 3}.play(c, 24, 26, 14)
	r := c.ReportAt(26 * scene.Day)
	scene.RequireVerdict(t, r, report.Steady, "answers have drifted")
	require.Equal(t, []report.Sign{report.Drifting}, r.Verdict.Signs)
	r = c.ReportAt(27 * scene.Day)
	require.Contains(t, r.Verdict.Signs, report.NoExposures)
	require.Contains(t, r.Verdict.Reason, "No exposure or prediction was logged on 2025-03-27.")
}

func TestAModelWithNoExperimentIsWatchedFromItsFirstWeek(t *testing.T) {
	c := memory.Launch(t, watchedModel+`,"variants":[{"key":"treatment"}],"design":{"kind":"watch"}`)
	scene.RequireVerdict(t, c.ReportAt(time.Hour), report.Continue, "waiting for labels")
	healthy.play(c, 0, 5, 0)
	scene.RequireVerdict(t, c.ReportAt(5*scene.Day), report.Continue, "no baseline yet")
	healthy.play(c, 5, 20, 0)
	r := c.ReportAt(20 * scene.Day)
	require.Equal(t, report.Steady, r.Verdict.Decision, r.Verdict.Reason)
	require.Equal(t, report.Dates{From: "2025-03-01", Through: "2025-03-07"}, r.Watch.Metric("auc").Baseline.Dates)
	served{auc: 0.85, prevalence: 0.3, latency: 140}.play(c, 20, 28, 0)
	scene.RequireVerdict(t, c.ReportAt(28*scene.Day), report.Degraded, "latency has degraded")
}

func TestAWatchsReportStopsGrowing(t *testing.T) {
	c := memory.Launch(t, `"variants":[{"key":"control"}],"design":{"kind":"watch"},
		"metrics":[{"name":"rating","kind":"mean","outcome":"rated"}]`)
	var sizes []int
	for day := range 120 {
		for unit := range 15 {
			id, at := fmt.Sprint(day, "-", unit), time.Duration(day)*scene.Day
			c.Expose(id, at)
			c.Outcome("rated", id, at, nil, float64(1+unit%5))
		}
		text, err := json.Marshal(c.ReportAt(time.Duration(day+1) * scene.Day))
		require.NoError(t, err)
		sizes = append(sizes, len(text))
	}
	require.InEpsilon(t, sizes[100], sizes[119], 0.02)
}

// Nothing changes, but weekends differ, and the same units return each day.
func TestAMetricByUnitIsWatchedOverItsWholeWeek(t *testing.T) {
	c := memory.Launch(t, `"metrics":[{"name":"order","kind":"mean","outcome":"bought","window":"1d"},
		{"name":"spent","kind":"sum","outcome":"bought"},
		{"name":"visits","kind":"count","outcome":"came","window":"1d"},
		{"name":"per_visit","kind":"ratio","numerator":"spent","denominator":"visits"}],
		"decision":{"primary":"order","guardrails":[{"metric":"per_visit","margin":0.01}]}`)
	for day := range 42 {
		at, amount := time.Duration(day)*scene.Day+time.Hour, 10.0
		if day%7 < 2 {
			amount = 13
		}
		for unit := 1; unit < 300; unit += 1 + min(day/21, 1) {
			c.Expose(unit, at, scene.Arm(unit))
			c.Outcome("came", unit, at, nil, 1)
			c.Outcome("bought", unit, at, nil, amount+float64(unit%5))
		}
		switch now := time.Duration(day+1) * scene.Day; {
		case day == 20:
			c.SendAt(now)
			c.Watch()
		case day >= 27:
			r := c.ReportAt(now)
			require.Equal(t, report.Steady, r.Verdict.Decision, r.Verdict.Reason)
			for _, m := range r.Watch.Metrics {
				require.InDelta(t, (2*13+5*10)/7.0+2, float64(m.Week.Value), 1e-9, m.Name)
				require.Equal(t, 7*150, r.Watch.Metric("order").Baseline.Rows)
			}
		}
	}
}

func TestADaysLongTestStillShowsThatAModelBrokeAtItsRollout(t *testing.T) {
	for verdict, after := range map[report.Decision]served{
		report.Steady: healthy, report.Degraded: {auc: 0.55, prevalence: 0.3, latency: 100},
	} {
		c := memory.Launch(t, watchedModel)
		healthy.play(c, 0, 6, 6)
		c.SendAt(6 * scene.Day)
		c.Watch()
		after.play(c, 6, 18, 6)
		r := c.ReportAt(18 * scene.Day)
		require.Equal(t, verdict, r.Verdict.Decision, r.Verdict.Reason)
		require.InDelta(t, 0.85, float64(r.Watch.Metric("auc").Baseline.Value), 0.03)
	}
}

func TestAModelThatStopsAnsweringIsAnnounced(t *testing.T) {
	c := rolledOut(t)
	healthy.play(c, 14, 24, 14)
	c.Expose(1, 24*scene.Day+time.Hour, scene.Treated)
	require.Contains(t, c.ReportAt(25*scene.Day).Verdict.Reason, "No prediction was logged on 2025-03-25.")
	require.Contains(t, c.ReportAt(40*scene.Day).Verdict.Signs, report.Unjudged)
}

// The outcome "timed" has none in the days of the baseline, as if those had expired.
func TestABaselineThatIsLostToAnEditIsAnnounced(t *testing.T) {
	c := rolledOut(t)
	healthy.play(c, 14, 24, 14)
	require.Empty(t, c.ReportAt(24*scene.Day).Verdict.Signs)
	healthy.play(c, 24, 30, 14)
	for unit := 1; unit < 400; unit += 2 {
		c.Outcome("timed", unit, 29*scene.Day+2*time.Hour, nil, float64(unit))
	}
	c.Edit(strings.Replace(watchedModel, `"took"`, `"timed"`, 1))
	require.Equal(t, []report.Sign{report.NewBaseline}, c.ReportAt(30*scene.Day).Verdict.Signs)
}
