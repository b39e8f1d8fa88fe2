package experiments_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
)

const threeArms = `"variants":[{"key":"control"},{"key":"a"},{"key":"b"}]`

func hours(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }

func reweight(t *testing.T, e experiments.Experiment, body string) (experiments.Experiment, float64, error) {
	var r experiments.Reweighting
	require.NoError(t, json.Unmarshal([]byte(body), &r))
	return e.Reweight(r, hours(100+e.Version))
}

func reweighted(t *testing.T, e experiments.Experiment, body string, moved float64) experiments.Experiment {
	t.Helper()
	e, got, err := reweight(t, e, body)
	require.NoError(t, err)
	require.InDelta(t, moved, got, 2e-6)
	return e
}

// owners writes out every bucket's variant, one by one, or -1 for that of a dropped one.
func owners(e experiments.Experiment) []int8 {
	all, entry := make([]int8, 0, bucketing.Buckets), e.Entry()
	if entry.Ranges == nil {
		var total, cumulative float64
		for _, v := range entry.Variants {
			total += v.Weight
		}
		for arm, v := range entry.Variants {
			cumulative += v.Weight
			entry.Ranges = append(entry.Ranges, experiments.Range{End: int(math.Round(cumulative / total * 1e6)), Arm: arm})
		}
	}
	for _, r := range entry.Ranges {
		if entry.Variants[r.Arm].Weight == 0 {
			r.Arm = -1
		}
		for len(all) < r.End {
			all = append(all, int8(r.Arm))
		}
	}
	return all
}

func TestRandomReweightsKeepSharesExactAndMoveNoMoreThanTheyMust(t *testing.T) {
	random, changes := rand.New(rand.NewPCG(1, 1)), 0
	for range 12 {
		e := running(t, threeArms+`,"decision":{"max_treatments":6}`)
		for step := range 10 {
			r, before := experiments.Reweighting{Weights: map[string]float64{}}, e
			key := e.Variants[random.IntN(len(e.Variants))].Key
			onlyDrops := random.IntN(4) == 0
			if r.Weights[key] = 0; !onlyDrops {
				r.Weights[key], r.Weights["control"] = float64(random.IntN(3))*random.Float64(), 0.2+random.Float64()
			}
			if !onlyDrops && random.IntN(3) == 0 {
				r.Add = []experiments.Variant{{Key: fmt.Sprint("new", step)}}
			}
			next, moved, err := e.Reweight(r, hours(1+step))
			if e = next; err != nil || e.Version == before.Version {
				require.Equal(t, before, e)
				continue
			}
			changes++
			was, is := owners(before), owners(e)
			var had, has [8]int // by arm, from -1
			enrolled, changed := 0, 0
			for bucket := range was {
				had[was[bucket]+1]++
				has[is[bucket]+1]++
				if was[bucket] >= 0 {
					if enrolled++; was[bucket] != is[bucket] {
						changed++
					}
				}
			}
			total, must := 0.0, 0
			for _, weight := range e.Weights() {
				total += weight
			}
			for arm, v := range e.Variants {
				must += max(0, had[arm+1]-has[arm+1])
				if weight := e.Weights()[v.Key]; !onlyDrops {
					require.InDelta(t, weight/total*1e6, has[arm+1], 1)
				} else if weight > 0 {
					require.Equal(t, had[arm+1], has[arm+1])
				}
			}
			require.Equal(t, must, changed)
			require.InDelta(t, float64(changed)/float64(enrolled), moved, 1e-12)
			requireDecisionsFollow(t, e, is)
		}
	}
	require.Greater(t, changes, 50)
}

func requireDecisionsFollow(t *testing.T, e experiments.Experiment, owners []int8) {
	decider, scope := compile(t, e), bucketing.NewScope("variant/fraud-v2/1")
	for unit := range 300 {
		id := strconv.Itoa(unit)
		d, arm := decider.Decide(e.Key, id, nil, ""), owners[scope.Bucket(bucketing.NewUnit(id))]
		require.Equal(t, []any{e.Variants[max(0, arm)].Key, arm >= 0, arm < 0}, []any{d.Variant, d.Enrolled, d.Reason == experiments.Dropped})
		require.Equal(t, max(1, len(e.Phases[0].Periods)), d.Period)
	}
}

// owners has the first release's rule, as docs/experiments.md gives it.
func TestAnExperimentThatIsNeverReweightedHasTheFirstReleasesBuckets(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20 {
		e := running(t, fmt.Sprintf(`"variants":[{"key":"c","weight":%g},{"key":"a","weight":%g},{"key":"b","weight":%g}]`, random.Float64(), random.ExpFloat64(), 0.1))
		require.Empty(t, e.Entry().Requires)
		requireDecisionsFollow(t, e, owners(e))
	}
}

func TestStickyUnitsMoveOnlyWhenTheirArmIsDropped(t *testing.T) {
	e := reweighted(t, running(t, threeArms+`,"sticky":true`), `{"weights":{"b":0}}`, 1.0/3)
	e = reweighted(t, e, `{"weights":{"a":9}}`, 0)
	decider := compile(t, e)
	for earlier, want := range map[string][]any{"control": {"control", experiments.Sticky}, "a": {"a", experiments.Sticky}, "b": {"control", experiments.Dropped}} {
		d := decider.Decide(e.Key, "u", nil, earlier)
		require.Equal(t, want, []any{d.Variant, d.Reason})
	}
	require.Contains(t, decider.Explain(e.Key, "u", nil, "b").Why, "was dropped")
}

func TestEditingStickyMovesNobodyUnannounced(t *testing.T) {
	e := reweighted(t, running(t, `"sticky":true`), `{"weights":{"treatment":3}}`, 0)
	_, err := e.Edit(define(t, ""), hours(200))
	requireRefusal(t, err, "sticky", true)
	reweighted(t, must(running(t, "").Edit(define(t, `"sticky":true`), hours(50))), `{"weights":{"treatment":3}}`, 0.25)
}

func TestAnAddedVariantKeepsItsShareThroughARestart(t *testing.T) {
	const room = `"decision":{"max_treatments":2}`
	e := reweighted(t, running(t, room), `{"weights":{"control":40,"treatment":40},"add":[{"key":"new","weight":20}]}`, 0.2)
	require.Equal(t, map[string]float64{"control": 1, "treatment": 1, "new": 0.5}, must(e.Restart(e.Definition, hours(200))).Weights())
	const listed = room + `,"variants":[{"key":"control"},{"key":"treatment"},{"key":"new","weight":%d}]`
	require.Equal(t, e, must(e.Edit(define(t, fmt.Sprintf(listed, 20)), hours(200))))
	_, err := e.Edit(define(t, fmt.Sprintf(listed, 21)), hours(200))
	requireRefusal(t, err, "variants", true)
}

func TestTheUnchangedDefinitionChangesNothingAfterAReweight(t *testing.T) {
	const fields = `"decision":{"max_treatments":2}`
	e := reweighted(t, running(t, fields), `{"weights":{"treatment":3},"add":[{"key":"new","payload":1}]}`, 0.3)
	require.Equal(t, map[string]float64{"control": 1, "treatment": 3, "new": 1}, e.Weights())
	for _, d := range []experiments.Definition{define(t, fields), e.Definition, define(t, fields+`,"variants":[{"key":"control"},{"key":"treatment"},{"key":"new","payload":1}]`)} {
		require.Equal(t, e, must(e.Edit(d, hours(200))))
	}
	require.Equal(t, e, reweighted(t, e, `{"weights":{"treatment":3}}`, 0))
	_, err := e.Edit(define(t, fields+`,"variants":[{"key":"control"},{"key":"treatment","weight":3}]`), hours(200))
	requireRefusal(t, err, "variants", true)
	_, err = e.Edit(define(t, `"decision":{"max_treatments":3}`), hours(200))
	requireRefusal(t, err, "decision.max_treatments", true)
}

func TestBadReweightsNameTheCause(t *testing.T) {
	three := running(t, threeArms)
	dropped := reweighted(t, three, `{"weights":{"b":0}}`, 1.0/3)
	roomy := running(t, `"decision":{"max_treatments":2}`)
	for _, c := range []struct {
		e           experiments.Experiment
		body, cause string
	}{
		{three, `{"weights":{"c":1}}`, `weights.c: "c" is not one of the variants`},
		{three, `{"weights":{"control":0}}`, "the control cannot have 0"},
		{three, `{"weights":{"a":-1}}`, "must be 0 or a positive number"},
		{three, `{"weights":{"a":0,"b":0}}`, "would drop every treatment"},
		{three, `{"weights":{"a":500}}`, "gives control 0.2% of the units"},
		{three, `{}`, "weights: is required"},
		{three, `{"add":[{"key":"c"}]}`, "set decision.max_treatments"},
		{roomy, `{"add":[{"key":"treatment"}]}`, "is already one of the variants"},
		{roomy, `{"add":[{"key":"c"}],"weights":{"c":0}}`, "must be a positive number"},
		{roomy, `{"add":[{"key":""}]}`, "key: is required"},
		{dropped, `{"weights":{"b":1}}`, "b was dropped"},
		{dropped, `{"weights":{"a":2},"at":"2026-03-02T00:00:00Z"}`, "record changes in the order"},
		{three, `{"weights":{"a":2},"at":"2027-03-02T00:00:00Z"}`, "is in the future"},
		{must(three.Stop("", hours(5))), `{"weights":{"a":2}}`, "its status is stopped"},
		{must(three.Stop("", hours(5))), `{"weights":{"a":2},"at":"2026-03-02T00:00:00Z"}`, "before the phase's end"},
		{must(experiments.New(define(t, ""))), `{"weights":{"control":2}}`, "it is a draft"},
		{running(t, `"model":{},"decision":{"primary":"auc"},"tuning":{"space":{}}`), `{"weights":{"control":2}}`, "is a tuning experiment"},
	} {
		after, _, err := reweight(t, c.e, c.body)
		require.ErrorContains(t, err, c.cause)
		require.Equal(t, c.e, after)
	}
	tiny := running(t, `"variants":[{"key":"control","weight":998},{"key":"a"},{"key":"b"}]`)
	reweighted(t, tiny, `{"weights":{"b":0}}`, 0.001) // a small arm must not stand in the way of dropping another
}

func TestWhatCannotBeAnalysedIsRefused(t *testing.T) {
	const thompson = `"allocation":"thompson","sticky":true,"model":{},"decision":{"primary":"auc"}`
	require.Equal(t, experiments.Sequential, running(t, thompson).Phases[0].Method)
	for fields, field := range map[string]string{
		`"allocation":"greedy"`:                                                            "allocation",
		thompson + `,"sticky":false`:                                                       "sticky",
		thompson + `,"decision":{"primary":""}`:                                            "decision.primary",
		thompson + `,"decision":{"method":"hybrid"}`:                                       "decision.method",
		thompson + `,"decision":{"max_treatments":20}`:                                     "variants",
		thompson + `,"variants":[{"key":"a","weight":9},{"key":"b"}]`:                      "variants[1].weight",
		thompson + `,"outcome_delay":"1d","model":{"label":{"outcome":"x","window":"7d"}}`: "decision.primary",
		thompson + `,"tuning":{"space":{}}`:                                                "allocation",
		`"decision":{"check_every":"1h"}`:                                                  "decision.check_every",
		`"model":{},"decision":{"primary":"auc","check_every":"4m"}`:                       "decision.check_every",
		threeArms + `,"decision":{"max_treatments":1}`:                                     "decision.max_treatments",
	} {
		_, err := experiments.New(define(t, fields))
		requireRefusal(t, err, field, false)
	}
}

func TestAPastStopMustFollowTheLastChange(t *testing.T) {
	e := reweighted(t, running(t, ""), `{"weights":{"treatment":9},"at":"2026-03-02T12:00:00Z"}`, 0)
	_, err := e.StopAt("", hours(23), hours(200))
	requireRefusal(t, err, "at", false)
	stopped := must(must(e.Stop("", hours(200))).StopAt("treatment", hours(48), hours(201)))
	require.Equal(t, hours(48), stopped.Phases[0].End)
	_, err = stopped.StopAt("", hours(49), hours(202))
	requireRefusal(t, err, "at", false)
	require.Empty(t, stopped.Entry().Requires, "any SDK can serve a rollout")

	actedOn := must(reweighted(t, running(t, threeArms), `{"weights":{"b":0}}`, 1.0/3).Pause(hours(150)))
	require.Empty(t, must(actedOn.StopAt("", hours(48), hours(200))).Phases[0].Pauses, "what the daily job did about imported events is no obstacle")
}

func TestAnEntryThatRequiresAnUnknownFeatureServesTheControl(t *testing.T) {
	later, plain := running(t, "").Entry(), running(t, `"key":"plain"`).Entry()
	later.Requires = []string{"time-travel"}
	decider, err := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{later, plain}}, func() time.Time { return noon })
	require.ErrorContains(t, err, "it requires time-travel")
	require.Equal(t, []bool{false, true}, []bool{decider.Decide(later.Key, "u", nil, "").Enrolled, decider.Decide("plain", "u", nil, "").Enrolled})
}
