package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
	"github.com/evenhand-ab/evenhand/sdk"
)

var bothArms = []string{"control", "treatment"}

func erase(c *testkit.Scene, e app.Erasure) string {
	err := c.Erase(c.T.Context(), &e)
	return strings.ReplaceAll(fmt.Sprint(e.Rows, e.Linked, e.Further, err), c.Key+"-", "")
}

func lift(r *report.Report, metric string) float64 {
	return float64(r.Metric(metric).Comparisons["treatment"].Lift)
}

func TestMeasuringRealProducts(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)

	t.Run("a treatment that gets more visitors to log in gains its true 8%", func(t *testing.T) {
		c := s.Scene(scene.Revenue + `,"decision":{"primary":"revenue","min_days":7}`)
		for n := range 4000 {
			arm, buyer := n%2, any(n)
			c.Expose(n, time.Hour, M{"variant": bothArms[arm]})
			if n/2%100 < []int{20, 39}[arm] {
				buyer = fmt.Sprint("account", n)
				c.Link(buyer, n, 9*day)
			}
			c.Outcome("purchase", buyer, 2*time.Hour, nil, []float64{100, 108}[arm]*(0.5+float64(n/200%2)))
		}
		require.InDelta(t, 1.08*0.61/0.8-1, lift(c.ReportAt(10*day, "2025-03-08"), "revenue"), 1e-9,
			"before the links, it seems to lose 18%")
		r := c.ReportAt(10 * day)
		require.InDelta(t, 0.08, lift(r, "revenue"), 1e-9)
		require.Equal(t, []any{report.Ship, &report.Ownership{ThroughLinks: 1180, LinkedIDs: 1180}}, []any{r.Verdict.Decision, r.Ownership})
		require.Equal(t, map[string]report.Status{"link_balance": scene.Noted}, amiss(r))
		for _, format := range []string{"text", "markdown", "html"} {
			require.Contains(t, c.Do("GET", "/v1/experiments/"+c.Key+"/reports/latest?full=true&format="+format,
				nil).Body,
				"1,180 outcomes came through links")
		}

		for n := range 4000 {
			if n/2%100 < []int{20, 39}[n%2] {
				c.Expose(fmt.Sprint("account", n), 10*day, M{"variant": bothArms[n/2%2]})
			}
		}
		r = c.ReportAt(11 * day)
		require.Equal(t, []any{report.Invalid, report.Fail}, []any{r.Verdict.Decision, r.Check("shared_ids").Status}, "accounts that are exposed later take their purchases along")
	})

	t.Run("more logins on a second device are no gain", func(t *testing.T) {
		c := s.Scene(revenue + `,"decision":{"primary":"revenue","min_days":7}`)
		// Everyone spends as much on a second device. A fifth of the control link it, and 60% of the treatment.
		for n := range 1000 {
			c.Expose(n, 0, M{"variant": bothArms[n%2]})
			c.Outcome("purchase", n, time.Hour, nil, float64(5+n/10%10))
			c.Outcome("purchase", fmt.Sprint("tablet", n), 2*day, nil, 10)
			if n/2%5 < []int{1, 3}[n%2] {
				c.Link(n, fmt.Sprint("tablet", n), day)
			}
		}
		r := c.ReportAt(11 * day)
		require.InDelta(t, 4, float64(r.Metrics[0].Comparisons["treatment"].Diff), 1e-9)
		requireVerdict(t, r, report.Continue, "revenue with equal links")
		require.InDelta(t, 0, float64(scene.View(t, r, "equal_links").Comparisons["treatment"].Diff), 1e-9)
	})

	t.Run("an event that comes under two ids, or with none, counts once", func(t *testing.T) {
		c := s.Scene(revenue)
		c.Expose(1, 0)
		c.Predict(1, 0, "order-1", 0.5)
		c.Link(1, "account", 0)
		for _, unit := range []any{c.Key + "-1", c.Key + "-account", nil} {
			c.Outcome("purchase", 1, 0, "order-1", 10, M{"id": "x", "unit": unit})
		}
		require.InDelta(t, 10, value(c.ReportAt(day), "revenue", "control"), 0)
	})

	t.Run("a mean counts the ratings of 0, and so does their sum over their count", func(t *testing.T) {
		c := s.Scene(`"metrics":[{"name":"rating","kind":"mean","outcome":"rated"},
			{"name":"stars","kind":"sum","outcome":"rated"},{"name":"ratings","kind":"count","outcome":"rated"},
			{"name":"by_hand","kind":"ratio","numerator":"stars","denominator":"ratings"}],
			"decision":{"primary":"rating","min_days":7}`)
		for n := range 2000 {
			c.Expose(n, 0, M{"variant": bothArms[n%2]})
			rating := []float64{4, 4.14}[n%2]
			if n/2 < []int{100, 225}[n%2] {
				rating = 0
			}
			c.Outcome("rated", n, time.Hour, nil, rating)
		}
		r := c.ReportAt(11 * day)
		require.InDelta(t, -0.10875, lift(r, "rating"), 1e-9)
		require.InDelta(t, -0.10875, lift(r, "by_hand"), 1e-9)
		require.Equal(t, report.Rollback, r.Verdict.Decision)
		require.NotContains(t, amiss(r), "skipped_zeros")
	})

	t.Run("a funnel whose first step the treatment moves decides nothing", func(t *testing.T) {
		c := s.Scene(`"metrics":[{"name":"checkout","kind":"conversion","outcome":"purchase","given":"cart"}],
			"decision":{"primary":"checkout","min_days":7}`)
		for n := range 2000 {
			c.Expose(n, 0, M{"variant": bothArms[n%2]})
			if n/2 < []int{400, 800}[n%2] {
				c.Outcome("cart", n, time.Hour, nil, 1)
			}
			if n/2 < []int{200, 240}[n%2] {
				c.Outcome("purchase", n, 2*time.Hour, nil, 1)
			}
		}
		r := c.ReportAt(11 * day)
		require.Equal(t, []any{0.5, 0.3, report.Continue}, []any{value(r, "checkout", "control"), value(r, "checkout", "treatment"), r.Verdict.Decision})
		require.Equal(t, "not causal: the share of units with cart is 40.0% in control and 80.0% in treatment", r.Metrics[0].Comparisons["treatment"].Note)
		require.Contains(t, r.Verdict.Reason, "checkout over all units")
	})

	t.Run("a filter that nothing passes, and outcomes that match nobody, are told", func(t *testing.T) {
		c := s.Scene(`"metrics":[{"name":"a","kind":"sum","outcome":"sale","where":"categroy == 'x'"},
			{"name":"b","kind":"sum","outcome":"sale","where":"gift == true"},
			{"name":"c","kind":"sum","outcome":"refund"},{"name":"d","kind":"sum","outcome":"never sent"}]`)
		for n := range 100 {
			c.Expose(n, 0, M{"variant": bothArms[n%2]})
			c.Outcome("sale", n, 0, nil, 1, M{"attributes": M{"category": "x", "gift": "true"}})
			c.Outcome("refund", n, 0, nil, 1, M{"unit": fmt.Sprint("USER", n)})
		}
		r := c.ReportAt(day)
		require.Regexp(t, "a filters on categroy, which none of its 100 events has.* b filters on gift",
			r.Check("empty_filter").Message)
		require.Equal(t, []string{"a", "b"}, r.Check("empty_filter").Withholds)
		require.Contains(t, r.Check("unmatched_outcomes").Message,
			`None of 100 outcomes named "refund" belongs to an exposed unit. One has the unit "USER0", and `+
				`an exposure has "`+c.Key+`-0". Write`)
		require.Equal(t, "1 [] [] <nil>", erase(c, app.Erasure{Unit: "USER0"}))
		require.Contains(t, c.Stored()[0].Check("unmatched_outcomes").Message, "has the unit (erased)")
	})

	t.Run("erasing takes no outcome for a link", func(t *testing.T) {
		c := s.Scene(revenue)
		c.Outcome("(aliases)", "sender", 0, nil, 1)
		c.Outcome("(aliases)", "sender", 0, "r", 0, M{"item": c.UnitID("other")})
		c.Outcome("purchase", "other", 0, nil, 1)
		c.Outcome("purchase", "nobody", 0, "r", 1, M{"unit": nil})
		c.SendAt(day)
		require.Equal(t, "2 [] [] <nil>", erase(c, app.Erasure{Unit: c.UnitID("sender")}))
	})

	t.Run("erasing follows links, but not through a shared device", func(t *testing.T) {
		c := s.Scene(revenue)
		for n := range 25 {
			c.Expose(n, 0)
			c.Link(n, "kiosk", 0)
		}
		for _, unit := range []string{"phone", "laptop"} {
			c.Expose(unit, 0)
			c.Link(unit, "account", 0)
		}
		c.Outcome("purchase", "account", 0, nil, 27)
		r := c.ReportAt(day)
		require.Equal(t, 1.0, value(r, "revenue", "control"))
		require.Equal(t, 1, r.Ownership.SharedIDs)
		require.Contains(t, r.Check("placeholder_ids").Message, "kiosk")
		require.True(t, r.Check("shared_ids").Note)
		require.Contains(t, erase(c, app.Erasure{Unit: c.Key + "-kiosk"}),
			"probably not one person; nothing was erased")
		require.Equal(t, "3 [] [kiosk] <nil>", erase(c, app.Erasure{Unit: c.Key + "-0", Alone: true}))
		require.Equal(t, "7 [laptop phone] [] <nil>", erase(c, app.Erasure{Unit: c.Key + "-account", DryRun: true}))
		require.Equal(t, "6 [account] [laptop] <nil>", erase(c, app.Erasure{Unit: c.Key + "-phone"}))
		r = c.ReportAt(day)
		require.Equal(t, []any{25, 0.0, 0}, []any{r.Units(), value(r, "revenue", "control"), r.Vanished()})
	})
}

func TestTheGoSDKSendsAttributesFallbacksAliasesAndProfiles(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", `"segments":["tier"],"model":{"label":{"outcome":"label"},"segments":["method"]},
		"metrics":[{"name":"gifts","kind":"sum","outcome":"purchase","where":"gift == true and \"sale\" in tags and size > 1.5"}]`)
	client := noError[*sdk.Client](t)(sdk.New(t.Context(), s.Base))
	client.Profile("u", sdk.String("tier", `"gold"`))
	d := client.Assign(t.Context(), "e", "u")
	client.Record(d, sdk.Prediction{Request: "r", Score: 0.9, Fallback: true, Attributes: []sdk.Attribute{sdk.Int("method", 3)}})
	client.Track(sdk.Outcome{Name: "label", Request: "r"})
	client.TrackWith(sdk.Outcome{Name: "purchase", Unit: "account", Value: 5}, sdk.Bool("gift", true), sdk.Strings("tags", []string{"sale"}), sdk.Float("size", 2))
	client.Alias("account", "u")
	require.NoError(t, client.Close(t.Context()))
	r := s.Report("e")
	requireValues(t, r, d.Variant, map[string]float64{"gifts": 5, "accuracy": 1, "fallback_rate": 1})
	require.Equal(t, []string{`"gold"`, "3"}, []string{r.Segments[0].Value, r.Segments[1].Value})
	for _, format := range render.Formats() {
		require.Contains(t, s.Do("GET", "/v1/experiments/e/reports/latest?full=true&format="+format.Name, nil).Body,
			"method", format.Name)
	}
}

func TestABotDecidesNothingAndIsNamed(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.DecidesOnAUC)
	random := rand.New(rand.NewPCG(1, 1))
	for unit := range 2000 {
		c.Expose(unit, 0, arm(unit))
		for request := range 4 {
			label := scene.Coin(random, 0.05)
			c.Score(unit, time.Hour, request, 1.2*label-2+random.NormFloat64(), label)
		}
	}
	for request := range 600 {
		c.Score(777, 2*time.Hour, 4+request, 1+random.NormFloat64(), 1)
	}
	r := c.ReportAt(day)
	requireVerdict(t, r, report.Continue, "too few units")
	named := regexp.MustCompile(`treatment holds 7\d\.\d% .* auc .* find-unit (\w+)`).FindStringSubmatch(
		r.Check("dominant_unit").Message)
	require.NotNil(t, named, r.Check("dominant_unit").Message)
	require.Equal(t, c.Key+"-777\n", c.Analyzer("find-unit", named[1]))
	require.Contains(t, testkit.Run(t, "analyzer", c.Command("find-unit", "12ab")...).Err, "no exposed unit")

	c.Put(c.Key, scene.DecidesOnAUC+`,"overrides":{"`+c.Key+`-777":"treatment"}`)
	require.Empty(t, amiss(c.ReportAt(day)))
}

func TestLinksAreFollowedThroughAGroupAndNotThroughAPlaceholder(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(revenue)
	for unit := range 30 {
		lead, account := fmt.Sprint("lead", unit), fmt.Sprint("account", unit)
		c.Expose(unit, time.Hour)
		c.Link(unit, lead, 2*time.Hour)
		c.Link(account, lead, day+time.Hour)
		c.Link(unit, "undefined", 2*time.Hour)
		c.Outcome("purchase", account, 3*time.Hour, nil, 2)
		c.Outcome("purchase", "undefined", 3*time.Hour, nil, 100)
	}
	require.Zero(t, value(c.ReportAt(day), "revenue", "control"), "the accounts are yet to be linked")
	r := c.ReportAt(2 * day)
	require.Equal(t, 2.0, value(r, "revenue", "control"))
	require.Equal(t, &report.Ownership{ThroughLinks: 30, LinkedIDs: 60}, r.Ownership)
	require.Contains(t, r.Check("placeholder_ids").Message, c.UnitID("undefined")+`" (30 units)`)
}
