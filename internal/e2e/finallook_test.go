package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestTheFinalLookDecidesAndStands(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	c := s.Scene(scene.FourDays(""))
	c.Spend(0, 4, scene.TwoAndAHalfErrors)
	r := c.ReportAt(4*day - 1)
	requireVerdict(t, r, report.Continue, "the final look would ship it. The final look comes at the end of 2025-03-04.")
	require.Equal(t, []any{"hybrid", report.Ahead}, []any{r.Method, r.FinalLook.Status})
	require.Contains(t, c.Text("text"), "99% sequential")

	// No report is made on the day, and the next days undo the gain.
	c.Spend(4, 8, -scene.TwoAndAHalfErrors)
	c.ReportAt(7 * day)
	r = c.ReportAt(8 * day)
	requireVerdict(t, r, report.Ship, "final look, on 2025-03-04")
	require.Equal(t, report.ByFinalLook, r.Verdict.DecidedBy)
	require.InDelta(t, 0, float64(r.Metric("revenue").Comparisons["treatment"].Diff), 1e-12)
	require.InDelta(t, scene.TwoAndAHalfErrors-2.0537*0.04476,
		r.FinalLook.Metrics[0].Comparisons["treatment"].Deciding.CI[0], 3e-4)
	for format, says := range map[string]string{
		"text": `(?s)Final look, 2025-03-04: treatment against control.*96% final look.*99% sequential`, "markdown": `96% final look`,
		"html": `(?s)it gave this verdict.*Final look, 2025-03-04.*day by day.*Final look, 2025-03-04: `, "csv": `\(view\),final_look,revenue`,
	} {
		require.Regexp(t, says, c.Text(format))
	}

	c.Spend(8, 10, -2)
	r = c.ReportAt(10 * day)
	requireVerdict(t, r, report.Rollback, "The sequential interval shows this.")
	require.Equal(t, report.BySequence, r.Verdict.DecidedBy)

	// A gain that comes after the look is too late for it.
	c = s.Scene(scene.FourDays(""))
	c.Spend(0, 4, 0)
	c.Spend(4, 8, 1.5*scene.TwoAndAHalfErrors)
	requireVerdict(t, c.ReportAt(10*day, "2025-03-08"), report.Inconclusive, "final look, on 2025-03-04")

	c = s.Scene(scene.FourDays(`,"method":"sequential"`))
	c.Spend(0, 4, scene.TwoAndAHalfErrors)
	r = c.ReportAt(10*day, "2025-03-04")
	requireVerdict(t, r, report.Inconclusive, "The planned 4 days are over.")
	require.Nil(t, r.FinalLook)
}

func TestNamingThePrimaryLateWarns(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(revenue)
	require.NotContains(t, c.Do("GET", "/experiments/"+c.Key, nil).Body, "final look")
	reply := c.Do("PUT", "/v1/experiments/"+c.Key, testkit.Definition(t, decidesOnRevenue)).Body
	require.Contains(t, reply, "gives up the final look of 2025-03-28, because primary changed")
	c.OK("PUT", "/v1/experiments/"+c.Key, reply, nil)
}

func TestErasingWorksTheFinalLookOutAgain(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.FourDays(""))
	c.Spend(0, 4, scene.TwoAndAHalfErrors)
	c.Outcome("purchase", 0, day, nil, 100)
	requireVerdict(t, c.ReportAt(5*day), report.Inconclusive, "final look")
	erased, err := c.Ledger.Erase(t.Context(), []string{c.Key + "-0"}, ledger.Request{})
	require.NoError(t, err)
	require.Equal(t, 3, erased.Rows)
	requireVerdict(t, c.ReportAt(6*day), report.Ship, "final look")
}

func TestWhatForfeitsTheFinalLook(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	for _, c := range []struct {
		at                   time.Duration
		action, edit, reason string
	}{
		{at: 4*day - time.Hour, action: "stop", reason: "the phase ended on 2025-03-04"},
		{at: 4*day - time.Hour, action: "restart", reason: "the phase ended on 2025-03-04"},
		{at: 4 * day, action: "stop"},
		{
			at:     4*day - time.Hour,
			edit:   scene.FourDays("") + `,"traffic":0.4,"sticky":true`,
			reason: "traffic was lowered on 2025-03-04",
		},
		{at: 5 * day, edit: scene.FourDays("") + `,"traffic":0.4`},
		{at: day, edit: scene.FourDays("") + `,"traffic":1`},
		{at: day, edit: scene.FourDays(`,"planned_units":9000`) + `,"traffic":0.5`},
		{at: 5 * day, edit: scene.FourDays(`,"alpha":0.06`) + `,"traffic":0.5`, reason: "alpha changed on 2025-03-06"},
	} {
		played := s.Scene(scene.FourDays("") + `,"traffic":0.5`)
		played.Spend(0, 4, scene.TwoAndAHalfErrors)
		played.Set(c.at)
		var reply struct{ Warning string }
		if path := "/v1/experiments/" + played.Key; c.action != "" {
			page := played.Do("GET", "/experiments/"+played.Key, nil).Body
			require.Equal(t, c.reason != "", strings.Contains(page, "gives up the final look of 2025-03-04, because the phase ended"))
			played.OK("POST", path+"/"+c.action, nil, &reply)
		} else {
			played.OK("PUT", path, testkit.Definition(t, c.edit), &reply)
		}
		played.ReportAt(6 * day)
		r := new(report.Report)
		played.OK("POST", "/v1/experiments/"+played.Key+"/reports", M{"phase": 1}, r)
		if c.reason == "" {
			require.Empty(t, reply.Warning)
			requireVerdict(t, r, report.Ship, "final look")
			continue
		}
		require.Contains(t, reply.Warning, "gives up the final look of 2025-03-04, because "+c.reason)
		require.Contains(t, r.Verdict.Reason, "There is no final look, because "+c.reason)
		require.NotEqual(t, report.Ship, r.Verdict.Decision, c.reason)
	}
}
