package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
	"github.com/evenhand-ab/evenhand/sdk"
)

// The treatment raises spending by a fifth, and halves it on one platform in ten.
func TestAHarmedGroupIsNamedEverywhereAndItsRuleLeavesItOut(t *testing.T) {
	t.Parallel()
	const members = scene.Revenue + `,"segments":["os"],"decision":{"primary":"revenue","min_days":0}`
	c, inbox := testkit.NewStage(t).Scene(members), testkit.NewInbox(t)
	for _, amount := range []float64{5, 15} {
		c.Buyers(900, "control", time.Hour, amount, M{"attributes": M{"os": "web"}})
		c.Buyers(900, "treatment", time.Hour, amount*1.2, M{"attributes": M{"os": "web"}})
		c.Buyers(100, "control", time.Hour, amount, M{"attributes": M{"os": "<tv>"}})
		c.Buyers(100, "treatment", time.Hour, amount/2, M{"attributes": M{"os": "<tv>"}})
	}
	require.NoError(t, c.RunDaily(scene.Day+time.Minute, inbox))
	verdict := c.Stored()[0].Verdict
	require.Equal(t, report.Ship, verdict.Decision)
	require.Len(t, verdict.Harmed, 1)
	require.Regexp(t, `(?s)^e1, .*: ship treatment.*1 group is harmed.*Where os is &lt;tv&gt;`, inbox.Received()[0])
	require.Contains(t, c.Do("GET", "/", nil).Body, "<b>1</b> Harms a group")
	for _, format := range render.Formats() {
		require.Regexp(t, `(?s)harmed.*not has\\?\(os`, c.Text(format.Name), format.Name)
	}

	page := c.Do("GET", "/experiments/e1/groups?by=os", nil).Body
	require.Contains(t, page, "Where os is &lt;tv&gt;")
	require.NotContains(t, page, "<tv>")
	require.Contains(t, c.Do("GET", "/experiments/e1/groups?by=so", nil).Body, "was not logged")

	c.Put(c.Key, fmt.Sprintf(`%s,"eligibility":%q`, members, verdict.Harmed[0].Rule))
	require.False(t, c.Assign(c.Key, "u", M{"os": "<tv>"}).Enrolled)
	require.True(t, c.Assign(c.Key, "u", M{"os": "web"}).Enrolled)
	require.True(t, c.Assign(c.Key, "u", nil).Enrolled)

	c.Act(c.Key, "stop", M{"variant": "treatment", "watch": M{}})
	require.Contains(t, c.Do("GET", "/", nil).Body, "<b>1</b> Harms a group", "by the phase that shipped it")
}

func TestCompareListsWhatWasMendedAndBroken(t *testing.T) {
	t.Parallel()
	file := testkit.File(t, "scores.csv", "id,old,new,fraud\nboth,0.9,0.8,1\nmended,0.1,0.8,1\n=broke,0.1,0.7,0\n")
	list := filepath.Join(t.TempDir(), "errors.csv")
	const flags = "--request id --score old --score new --label fraud --errors "
	changes := compareFile(t, file, flags+list).Errors["new"].Changes
	require.Equal(t, &report.Changes{Requests: 3, Mended: 1, Broke: 1}, changes)
	require.Equal(t, `file,line,unit,request,variant,error,change
scores.csv,3,,mended,old,miss,
scores.csv,3,,mended,new,,mended
scores.csv,4,,'=broke,old,,
scores.csv,4,,'=broke,new,false_alarm,broke
`, testkit.Read(t, list))

	refused := testkit.Run(t, "analyzer", append([]string{"compare", file}, strings.Fields(flags+file)...)...)
	require.Contains(t, refused.Err, "would overwrite")
}

func TestACallToALanguageModelIsOneEventWithNoScore(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", `"metrics":[{"name":"cost","kind":"mean","outcome":"call","value":"usd","by":"request"},
		{"name":"calls","kind":"count","outcome":"call","by":"request"}]`, time.Now().Add(-day))
	s.Launch("scored", binaryModel)
	client := noError[*sdk.Client](t)(sdk.New(t.Context(), s.URL))
	d := client.Assign(t.Context(), "e", "u")
	client.Served(d, "sent")
	rows := fmt.Sprintf("unit,variant,request,time\nu,%s,imported,%s\n", d.Variant, time.Now().Format(time.RFC3339Nano))
	s.Analyzer("import", testkit.File(t, "calls.csv", rows), "--type", "prediction", "--experiment", "e")
	for request, usd := range map[string]float64{"sent": 0.25, "imported": 0.75, "unknown": 9} {
		client.TrackWith(sdk.Outcome{Name: "call", Unit: "u", Request: request},
			sdk.Float("usd", usd))
	}
	require.NoError(t, client.Close(t.Context()))
	requireValues(t, s.Report("e"), d.Variant, map[string]float64{"cost": 0.5, "calls": 2})

	exported := s.Analyzer("export", "e", "--rows", "outcomes")
	require.Regexp(t, `^unit,variant,name,request,item,time,value,class,weight,usd\n`, exported)
	require.Regexp(t, `\nu,\w+,call,sent,.*,0.25\n`, exported)

	withNoScore := M{"type": "prediction", "experiment": "scored", "unit": "u", "variant": "control", "request": "r"}
	require.Contains(t, s.Do("POST", "/v1/events", withNoScore).Error.Message, "since scored has a model")
}
