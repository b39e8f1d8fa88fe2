package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func fourDays(decision string) string {
	return revenue + `,"decision":{"primary":"revenue","min_days":1,"max_days":4` + decision + `}`
}

// spend enrols 500 units a day, who spend 9 or 11 and, if treated, gain more.
// By hand, four days give a standard error of sqrt(2/1000) = 0.0447. The final
// look needs 2.05 of those, the sequence 3.2 at all of alpha, and 3.9 at a fifth.
func (c *scene) spend(from, to int, gain float64) {
	for unit := 500 * from; unit < 500*to; unit++ {
		at := time.Duration(unit/500)*day + time.Hour
		c.expose(unit, at, arm(unit))
		c.outcome("purchase", unit, at, nil, float64(9+unit/2%2*2)+gain*float64(unit%2))
	}
}

const twoAndAHalfErrors = 0.112

func TestTheFinalLookDecidesAndStands(t *testing.T) {
	s := newStage(t)
	c := s.scene(fourDays(""))
	c.spend(0, 4, twoAndAHalfErrors)
	r := c.reportAt(4*day - 1)
	requireVerdict(t, r, report.Continue, "the final look would ship it. The final look comes at the end of 2025-03-04.")
	require.Equal(t, []any{"hybrid", report.Ahead}, []any{r.Method, r.FinalLook.Status})
	require.Contains(t, c.text("text"), "99% sequential")

	// No report is made on the day, and the next days undo the gain.
	c.spend(4, 8, -twoAndAHalfErrors)
	c.reportAt(7 * day)
	r = c.reportAt(8 * day)
	requireVerdict(t, r, report.Ship, "final look, on 2025-03-04")
	require.Equal(t, report.ByFinalLook, r.Verdict.DecidedBy)
	require.InDelta(t, 0, float64(r.Metric("revenue").Comparisons["treatment"].Diff), 1e-12)
	require.InDelta(t, twoAndAHalfErrors-2.0537*0.04476, r.FinalLook.Metrics[0].Comparisons["treatment"].Deciding.CI[0], 3e-4)
	for format, says := range map[string]string{
		"text": `(?s)Final look, 2025-03-04: treatment against control.*96% final look.*99% sequential`, "markdown": `96% final look`,
		"html": `(?s)it gave this verdict.*Final look, 2025-03-04.*day by day.*Final look, 2025-03-04: `, "csv": `\(view\),final_look,revenue`,
	} {
		require.Regexp(t, says, c.text(format))
	}

	c.spend(8, 10, -2)
	r = c.reportAt(10 * day)
	requireVerdict(t, r, report.Rollback, "The sequential interval shows this.")
	require.Equal(t, report.BySequence, r.Verdict.DecidedBy)

	// A gain that comes after the look is too late for it.
	c = s.scene(fourDays(""))
	c.spend(0, 4, 0)
	c.spend(4, 8, 1.5*twoAndAHalfErrors)
	requireVerdict(t, c.reportAt(8*day), report.Inconclusive, "final look, on 2025-03-04")

	c = s.scene(fourDays(`,"method":"sequential"`))
	c.spend(0, 4, twoAndAHalfErrors)
	r = c.reportAt(4 * day)
	requireVerdict(t, r, report.Inconclusive, "The planned 4 days are over.")
	require.Nil(t, r.FinalLook)
}

// By hand, with 1,000 units an arm: 0.2 is 4.5 standard errors and passes the sequence, and 0.135 passes only the look.
func TestWinnersAreRankedOnOneKindOfInterval(t *testing.T) {
	c := newStage(t).scene(`"variants":[{"key":"control"},{"key":"small"},{"key":"big"}],` + fourDays(""))
	for unit := range 3000 {
		c.expose(unit, 0, M{"variant": []string{"control", "small", "big"}[unit%3]})
		c.outcome("purchase", unit, time.Hour, nil, float64(9+unit/3%2*2)+[]float64{0, 0.135, 0.2}[unit%3])
	}
	v := c.reportAt(4 * day).Verdict
	require.Equal(t, []any{"big", report.BySequence, report.Ship}, []any{v.Variant, v.DecidedBy, v.Arms["small"].Decision})
}

func TestALookOnWhoseDayHealthFailedDecidesNothing(t *testing.T) {
	c := newStage(t).scene(fourDays(""))
	c.spend(0, 4, twoAndAHalfErrors)
	for unit := range 21 { // over 1% of the units by the look, and under 1% of them all
		c.expose(unit, day, arm(unit+1))
	}
	c.spend(4, 5, twoAndAHalfErrors)
	r := c.reportAt(5 * day)
	requireVerdict(t, r, report.Inconclusive, "no final look, because the multiple_exposures check failed on its day")
	require.Empty(t, r.FinalLook.Metrics)
}

func TestNamingThePrimaryLateWarns(t *testing.T) {
	c := newStage(t).scene(revenue)
	require.NotContains(t, c.Do("GET", "/experiments/"+c.key, nil).Body, "final look")
	reply := c.Do("PUT", "/v1/experiments/"+c.key, testkit.Definition(t, decidesOnRevenue)).Body
	require.Contains(t, reply, "gives up the final look of 2025-03-28, because primary changed")
	c.OK("PUT", "/v1/experiments/"+c.key, reply, nil)
}

func TestErasingWorksTheFinalLookOutAgain(t *testing.T) {
	c := newStage(t).scene(fourDays(""))
	c.spend(0, 4, twoAndAHalfErrors)
	c.outcome("purchase", 0, day, nil, 100)
	requireVerdict(t, c.reportAt(5*day), report.Inconclusive, "final look")
	require.EqualValues(t, 3, noError[uint64](t)(c.Warehouse.Erase(t.Context(), []string{c.key + "-0"}, false)))
	requireVerdict(t, c.reportAt(6*day), report.Ship, "final look")
}

func TestWhatForfeitsTheFinalLook(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for _, c := range []struct {
		at                   time.Duration
		action, edit, reason string
	}{
		{4*day - time.Hour, "stop", "", "the phase ended on 2025-03-04"},
		{4*day - time.Hour, "restart", "", "the phase ended on 2025-03-04"},
		{4 * day, "stop", "", ""},
		{4*day - time.Hour, "", fourDays("") + `,"traffic":0.4,"sticky":true`, "traffic was lowered on 2025-03-04"},
		{5 * day, "", fourDays("") + `,"traffic":0.4`, ""},
		{day, "", fourDays("") + `,"traffic":1`, ""},
		{day, "", fourDays(`,"planned_units":9000`) + `,"traffic":0.5`, ""},
		{5 * day, "", fourDays(`,"alpha":0.06`) + `,"traffic":0.5`, "alpha changed on 2025-03-06"},
	} {
		scene := s.scene(fourDays("") + `,"traffic":0.5`)
		scene.spend(0, 4, twoAndAHalfErrors)
		scene.set(c.at)
		var reply struct{ Warning string }
		if path := "/v1/experiments/" + scene.key; c.action != "" {
			page := scene.Do("GET", "/experiments/"+scene.key, nil).Body
			require.Equal(t, c.reason != "", strings.Contains(page, "gives up the final look of 2025-03-04, because the phase ended"))
			scene.OK("POST", path+"/"+c.action, nil, &reply)
		} else {
			scene.OK("PUT", path, testkit.Definition(t, c.edit), &reply)
		}
		scene.reportAt(6 * day)
		r := new(report.Report)
		scene.OK("POST", "/v1/experiments/"+scene.key+"/reports", M{"phase": 1}, r)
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

// By hand: from 19:00 on 28 February in New York, 14 days with a pause of one run to 19:00 on 15 March,
// across the change of clocks. The window and the delay add 30 hours, which end on the 17th.
func TestTheFinalLookWaitsForPausesAndWindows(t *testing.T) {
	const definition = `"timezone":"America/New_York","outcome_delay":"6h","metrics":[{"name":"a","kind":"sum","outcome":"o","window":"1d"},{"name":"b","kind":"sum","outcome":"o"}],
		"decision":{"primary":%q,"max_days":14,"guardrails":[{"metric":"a","margin":1}]}`
	s := newStage(t)
	// A primary with no window goes on growing while the guardrail's closes, so a stop or a pause then would choose its size.
	for choice, then := range map[string]report.LookStatus{"a stop": report.Taken, "b stop": report.Forfeited, "a pause": report.Taken, "b pause": report.Forfeited} {
		primary, action, _ := strings.Cut(choice, " ")
		c := s.scene(fmt.Sprintf(definition, primary))
		require.Equal(t, "2025-03-16", c.reportAt(day).FinalLook.Date)
		c.Act(c.key, "pause", nil)
		c.set(2 * day)
		c.Act(c.key, "start", nil)
		require.Equal(t, report.FinalLook{Status: report.Ahead, Date: "2025-03-17", AsOf: time.Date(2025, 3, 18, 4, 0, 0, 0, time.UTC)}, *c.reportAt(15 * day).FinalLook)
		c.Act(c.key, action, nil)
		require.Equal(t, then, c.reportAt(18*day).FinalLook.Status, choice)
	}
}
