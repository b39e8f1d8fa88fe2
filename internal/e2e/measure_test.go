package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/sdk"
)

var bothArms = []string{"control", "treatment"}

func (c *scene) link(unit, alias any, at time.Duration) {
	c.add(unit, at, M{"type": "alias", "alias": fmt.Sprint(c.key, "-", alias)}, nil)
}

func (c *scene) erase(e app.Erasure) string {
	err := c.Erase(c.T.Context(), &e)
	return strings.ReplaceAll(fmt.Sprint(e.Rows, e.Linked, e.Further, err), c.key+"-", "")
}

func lift(r *report.Report, metric string) float64 {
	return float64(r.Metric(metric).Comparisons["treatment"].Lift)
}

func TestMeasuringRealProducts(t *testing.T) {
	t.Parallel()
	s := newStage(t)

	t.Run("a treatment that gets more visitors to log in gains its true 8%", func(t *testing.T) {
		c := s.scene(decidesOnRevenue)
		for n := range 4000 {
			arm, buyer := n%2, any(n)
			c.expose(n, time.Hour, M{"variant": bothArms[arm]})
			if n/2%100 < []int{20, 39}[arm] {
				buyer = fmt.Sprint("account", n)
				c.link(buyer, n, 9*day)
			}
			c.outcome("purchase", buyer, 2*time.Hour, nil, []float64{100, 108}[arm]*(0.5+float64(n/200%2)))
		}
		require.InDelta(t, 1.08*0.61/0.8-1, lift(c.reportAt(10*day, "2025-03-08"), "revenue"), 1e-9, "before the links, it seems to lose 18%")
		r := c.reportAt(10 * day)
		require.InDelta(t, 0.08, lift(r, "revenue"), 1e-9)
		require.Equal(t, []any{report.Ship, &report.Ownership{ThroughLinks: 1180, LinkedIDs: 1180}}, []any{r.Verdict.Decision, r.Ownership})
		require.Equal(t, map[string]report.Status{"link_balance": report.Warn}, amiss(r))
		for _, format := range []string{"text", "markdown", "html"} {
			require.Contains(t, c.Do("GET", "/v1/experiments/"+c.key+"/reports/latest?format="+format, nil).Body, "1,180 outcomes came through links")
		}

		for n := range 4000 {
			if n/2%100 < []int{20, 39}[n%2] {
				c.expose(fmt.Sprint("account", n), 10*day, M{"variant": bothArms[n/2%2]})
			}
		}
		r = c.reportAt(11 * day)
		require.Equal(t, []any{report.Invalid, report.Fail}, []any{r.Verdict.Decision, r.Check("shared_ids").Status}, "accounts that are exposed later take their purchases along")
	})

	t.Run("an event that comes under two ids, or with none, counts once", func(t *testing.T) {
		c := s.scene(revenue)
		c.expose(1, 0)
		c.predict(1, 0, "order-1", 0.5)
		c.link(1, "account", 0)
		for _, unit := range []any{c.key + "-1", c.key + "-account", nil} {
			c.outcome("purchase", 1, 0, "order-1", 10, M{"id": "x", "unit": unit})
		}
		require.InDelta(t, 10, value(c.reportAt(day), "revenue", "control"), 0)
	})

	t.Run("a mean counts the ratings of 0 that a sum over a count skips", func(t *testing.T) {
		c := s.scene(`"metrics":[{"name":"rating","kind":"mean","outcome":"rated"},{"name":"stars","kind":"sum","outcome":"rated"},{"name":"ratings","kind":"count","outcome":"rated"},
			{"name":"by_hand","kind":"ratio","numerator":"stars","denominator":"ratings"}],"decision":{"primary":"rating"}`)
		for n := range 2000 {
			c.expose(n, 0, M{"variant": bothArms[n%2]})
			rating := []float64{4, 4.14}[n%2]
			if n/2 < []int{100, 225}[n%2] {
				rating = 0
			}
			c.outcome("rated", n, time.Hour, nil, rating)
		}
		r := c.reportAt(8 * day)
		require.InDeltaSlice(t, []float64{-0.10875, 0.035}, []float64{lift(r, "rating"), lift(r, "by_hand")}, 1e-9)
		require.Equal(t, report.Rollback, r.Verdict.Decision)
		require.Contains(t, r.Check("skipped_zeros").Message, "by_hand divides by the count ratings, which skips 325 events of value 0")
	})

	t.Run("a funnel whose first step the treatment moves decides nothing", func(t *testing.T) {
		c := s.scene(`"metrics":[{"name":"checkout","kind":"conversion","outcome":"purchase","given":"cart"}],"decision":{"primary":"checkout"}`)
		for n := range 2000 {
			if c.expose(n, 0, M{"variant": bothArms[n%2]}); n/2 < []int{400, 800}[n%2] {
				c.outcome("cart", n, time.Hour, nil, 1)
			}
			if n/2 < []int{200, 240}[n%2] {
				c.outcome("purchase", n, 2*time.Hour, nil, 1)
			}
		}
		r := c.reportAt(8 * day)
		require.Equal(t, []any{0.5, 0.3, report.Continue}, []any{value(r, "checkout", "control"), value(r, "checkout", "treatment"), r.Verdict.Decision})
		require.Equal(t, "not causal: the share of units with cart is 40.0% in control and 80.0% in treatment", r.Metrics[0].Comparisons["treatment"].Note)
		require.Equal(t, report.Warn, r.Check("funnel_entry").Status)
	})

	t.Run("a filter that nothing passes, and outcomes that match nobody, are told", func(t *testing.T) {
		c := s.scene(`"metrics":[{"name":"a","kind":"sum","outcome":"sale","where":"categroy == 'x'"},{"name":"b","kind":"sum","outcome":"sale","where":"gift == true"},
			{"name":"c","kind":"sum","outcome":"refund"},{"name":"d","kind":"sum","outcome":"never sent"}]`)
		for n := range 100 {
			c.expose(n, 0, M{"variant": bothArms[n%2]})
			c.outcome("sale", n, 0, nil, 1, M{"attributes": M{"category": "x", "gift": "true"}})
			c.outcome("refund", n, 0, nil, 1, M{"unit": fmt.Sprint("USER", n)})
		}
		r := c.reportAt(day)
		require.Contains(t, r.Check("empty_filter").Message, "a filters on categroy, which none of its 100 events has. None of 100 events passes the filter of b.")
		require.Contains(t, r.Check("unmatched_outcomes").Message, `None of 100 outcomes named "refund" belongs to an exposed unit. One has the unit "USER0", and an exposure has "`+c.key+`-0". Write`)
		require.Equal(t, "1 [] [] <nil>", c.erase(app.Erasure{Unit: "USER0"}))
		require.Contains(t, c.stored()[0].Check("unmatched_outcomes").Message, "has the unit (erased)")
	})

	t.Run("erasing follows links, but not through a shared device", func(t *testing.T) {
		c := s.scene(revenue)
		for n := range 25 {
			c.expose(n, 0)
			c.link(n, "kiosk", 0)
		}
		for _, unit := range []string{"phone", "laptop"} {
			c.expose(unit, 0)
			c.link(unit, "account", 0)
		}
		c.outcome("purchase", "account", 0, nil, 27)
		r := c.reportAt(day)
		require.Equal(t, []any{1.0, 2, report.Warn}, []any{value(r, "revenue", "control"), r.Ownership.SharedIDs, r.Check("shared_ids").Status})
		require.Contains(t, c.erase(app.Erasure{Unit: c.key + "-kiosk"}), "probably not one person; nothing was erased")
		require.Equal(t, "3 [] [kiosk] <nil>", c.erase(app.Erasure{Unit: c.key + "-0", Alone: true}))
		require.Equal(t, "7 [laptop phone] [] <nil>", c.erase(app.Erasure{Unit: c.key + "-account", DryRun: true}))
		require.Equal(t, "6 [account] [laptop] <nil>", c.erase(app.Erasure{Unit: c.key + "-phone"}))
		r = c.reportAt(day)
		require.Equal(t, []any{25, 0.0, 0}, []any{r.Units(), value(r, "revenue", "control"), r.Vanished()})
	})
}

func TestTheGoSDKSendsAttributesFallbacksAliasesAndProfiles(t *testing.T) {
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
		require.Contains(t, s.Do("GET", "/v1/experiments/e/reports/latest?format="+format.Name, nil).Body, "method", format.Name)
	}
}

func TestRequestSegmentsHaveIntervalsByUnit(t *testing.T) {
	s, random := newStage(t), rand.New(rand.NewPCG(3, 4))
	const model = `"model":{"label":{"outcome":"label"}%s}`
	whole, only := s.scene(fmt.Sprintf(model, `,"segments":["method"]`)), s.scene(fmt.Sprintf(model, ""))
	for n := range 300 {
		arm, bias := M{"variant": bothArms[n%2]}, random.Float64()
		whole.expose(n, 0, arm)
		only.expose(n, 0, arm)
		for request := range 6 {
			method, score, label := []string{"card", "ach"}[random.IntN(2)], (bias+random.Float64())/2, float64(random.IntN(2))
			for _, c := range map[string][]*scene{"card": {whole}, "ach": {whole, only}}[method] {
				c.predict(n, 0, request, score, arm, M{"attributes": M{"method": method}})
				c.outcome("label", n, 0, request, label)
			}
		}
	}
	want, segments := only.reportAt(day).Metric("accuracy").Comparisons["treatment"], whole.reportAt(day).Segments
	require.Len(t, segments, 2)
	for _, segment := range segments {
		if got := segment.Metrics[0].Comparisons["treatment"]; segment.Value == "ach" {
			require.InDeltaSlice(t, []float64{float64(want.Diff), float64(want.SE)}, []float64{float64(got.Diff), float64(got.SE)}, 1e-12)
		}
	}
}
