package console_test

import (
	"fmt"
	"html"
	"net"
	"net/url"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func pagesOf(key string) []string {
	paths := []string{"/", "/library", "/results", "/sources"}
	for _, tab := range []string{"", "/reports", "/events", "/explain?unit=u", "/edit", "/edit?as=yaml", "/history", "/reweight"} {
		paths = append(paths, "/experiments/"+key+tab)
	}
	return paths
}

func TestEveryAction(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Put("e", `"timezone":"Europe/Paris"`)
	for i, c := range []struct{ action, name, value, shows string }{
		{"start", "at", "2199-01-01T09:00", "starts 2199-01-01 08:00 UTC"},
		{"start", "at", "", ">running<"},
		{"ramp", "traffic", "7 %", "7% of traffic"},
		{"pause", "", "", ">paused<"},
		{"resume", "", "", ">running<"},
		{"rollout", "variant", "treatment", "rolled out treatment"},
		{"restart", "", "", "phase 2"},
		{"stop", "", "", ">stopped<"},
		{"archive", "", "", ">archived<"},
	} {
		path, form := "/experiments/e/"+c.action, values("version", strconv.Itoa(i+1))
		require.Contains(t, visit(s, "/experiments/e", nil).Body, `action="`+path+`"`)
		if c.name != "" {
			form.Set(c.name, "wrong")
			require.NotEmpty(t, errorAt(visit(s, path, form), c.action+"-"+c.name))
			form.Set(c.name, c.value)
		}
		for range 2 { // a second click has no effect, and is told the same
			require.Contains(t, visit(s, visit(s, path, form).Header.Get("Location"), nil).Text, c.shows)
		}
		for _, page := range pagesOf("e") {
			require.Equal(t, 200, visit(s, page, nil).StatusCode, "%s after %s", page, c.action)
		}
	}
	require.Contains(t, visit(s, "/experiments/e/history", nil).Text, "<del>1</del> → <ins>0.07</ins>")
	require.Equal(t, 404, visit(s, "/experiments/nope", nil).StatusCode)
	require.Equal(t, 404, visit(s, "/experiments/e/reports/2020-01-01", nil).StatusCode)
}

func TestWeightsChangeOnlyAsTheyWerePreviewed(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", `"decision":{"max_treatments":2}`)
	const path = "/experiments/e/reweight"
	require.Contains(t, visit(s, "/experiments/e", nil).Body, `href="`+path+`"`)
	form := values("version", "2", "weight-0", "0", "weight-1", "1", "add-key", "new", "add-weight", "2", "add-payload", `{"model":3}`)
	require.Contains(t, visit(s, path, form).Text, "the control cannot have 0")
	form.Set("weight-0", "1")
	preview := visit(s, path, form)
	require.Contains(t, preview.Text, "About 50.0% of enrolled units change variant")
	form.Set("apply", html.UnescapeString(regexp.MustCompile(`name="apply" value="(.*?)"`).FindStringSubmatch(preview.Body)[1]))
	form.Set("weight-1", "0")
	require.Contains(t, visit(s, path, form).Text, "Nothing is changed yet")
	require.Equal(t, 2, saved(s, "e").Version)

	form.Set("weight-1", "1")
	require.Contains(t, visit(s, visit(s, path, form).Header.Get("Location"), nil).Text, "<bdi>new</bdi> 50.0%")
	require.Equal(t, map[string]float64{"control": 1, "treatment": 1, "new": 2}, saved(s, "e").Weights())
	require.Equal(t, 303, visit(s, path, form).StatusCode, "a second click")
	form.Set("weight-0", "3")
	require.Contains(t, visit(s, path, form).Text, "has changed since you opened the page")
}

func TestTheLibraryPageSavesAMetricAndListsItsUsers(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	require.Contains(t, visit(s, "/", nil).Body, `href="/library"`)
	refused := visit(s, "/library", values("yaml", "{name: <b>m, kind: total}"))
	require.Contains(t, refused.Text, `"total" is not sum`)
	require.Contains(t, refused.Text, "kind: total}</textarea>")
	visit(s, "/library", values("yaml", "{name: <b>m, kind: sum, outcome: o}"))
	s.Launch("e", `"metrics":[{"use":"<b>m"}]`)
	visit(s, "/library", values("yaml", "{name: <b>m, kind: count, outcome: o}"))
	page := visit(s, "/library", nil)
	require.Contains(t, page.Text, `>e</a> (v1)`)
	require.NotContains(t, page.Body, "<b>m")
	visit(s, "/experiments/e/restart", values("version", "2"))
	require.EqualValues(t, "count", saved(s, "e").Metrics[0].Kind)
}

func TestMarkupStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	const markup = `"'></title></svg></textarea><marquee>`
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", fmt.Sprintf(`"description":%[1]q,"owner":%[1]q,"tags":[%[1]q],"variants":[{"key":%[1]q,"payload":%[1]q},{"key":"b"}],"segments":["country"],
		"model":{"label":{"outcome":%[1]q}},"metrics":[{"name":%[1]q,"kind":"sum","outcome":%[1]q}],"decision":{"primary":%[1]q}`, markup))
	s.Send(traffic("e", markup, markup, 400, markup, "b")...)
	s.Act("e", "reweight", M{"weights": M{markup: 2}})
	date := s.Report("e").Date
	s.Act("e", "stop", M{"variant": markup})
	s.Launch("past", fmt.Sprintf(`"variants":[{"key":"a"},{"key":%[1]q}],"metrics":[{"name":%[1]q,"kind":"sum","outcome":"o"}]`, markup))
	s.Send(traffic("past", "o", "", 400, "a", markup)...)
	s.Act("past", "stop", nil)
	s.Report("past")
	for _, path := range append(pagesOf("e")[4:], "/", "/results", "/results?metric="+url.QueryEscape(markup), "/?q="+url.QueryEscape(markup), "/experiments/e/reports/"+date+"?format=html") {
		r := visit(s, path, nil)
		require.Equal(t, 200, r.StatusCode, path)
		require.Contains(t, r.Text, "<marquee>", path)
		require.NotContains(t, r.Body, "<marquee", path)
	}
	for _, format := range render.Formats() {
		link := "/experiments/e/reports/" + date + "?phase=1&format=" + format.Name
		require.Contains(t, visit(s, "/experiments/e/reports", nil).Text, link)
		require.Contains(t, visit(s, link, nil).Header.Get("Content-Disposition"), "e-"+date)
	}
}

func TestEventCounts(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", `"metrics":[{"name":"orders","kind":"count","outcome":"purchase"},{"name":"clicks","kind":"count","outcome":"click"}]`)
	purchase := func(id string) M { return M{"type": "outcome", "name": "purchase", "unit": "u", "id": id} }
	s.Send(purchase("1"), purchase("1"), purchase("2"), M{"type": "outcome", "name": "unrelated", "unit": "u"})
	require.NoError(t, s.Node.Ship(t.Context()))
	for _, period := range []string{"hour", "", "all"} {
		text := visit(s, "/experiments/e/events?period="+period, nil).Text
		require.Regexp(t, `purchase</bdi></th>\s*<td[^>]*>2</td>\s*<td[^>]*>1</td>`, text)
		require.Regexp(t, `click</bdi></th>\s*<td[^>]*>0</td>`, text)
		require.NotContains(t, text, "unrelated")
	}
}

func TestPagesWorkWhileClickHouseIsDown(t *testing.T) {
	t.Parallel()
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = hangsUp.Close() })
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			_ = conn.Close()
		}
	}()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: "clickhouse://" + hangsUp.Addr().String()}})
	s.Launch("e", "")
	require.Contains(t, visit(s, "/experiments/e/events", nil).Text, "Events cannot be counted just now")
	r := visit(s, "/experiments/e/refresh", values())
	require.Equal(t, 503, r.StatusCode)
	require.Contains(t, r.Text, `action="/experiments/e/pause"`)
}

func TestExplain(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", `"eligibility":"age >= 18"`)
	for attributes, says := range map[string]string{"": "age is missing", `{"age":3}`: "age is 3", `{"age":30}`: "The unit is enrolled", "{": `id="attributes-error"`} {
		require.Contains(t, visit(s, "/experiments/e/explain?"+values("unit", " u\t", "attributes", attributes).Encode(), nil).Text, says)
	}
}

func TestTheListIsPagedAndFiltered(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	for i := range 35 {
		s.Put(fmt.Sprintf("e%02d", i), "")
	}
	s.Act("e00", "archive", nil)
	s.Act("e34", "start", nil)
	for query, rows := range map[string]int{"": 30, "page=2": 4, "page=99": 4, "status=archived": 1, "q=E1": 10, "q=nothing": 0} {
		require.Equal(t, rows, strings.Count(visit(s, "/?"+query, nil).Body, `<th scope="row">`), query)
	}
	require.Contains(t, visit(s, "/?attention=held&status=draft", nil).Text, `href="/?attention=held&status=draft"`)
	require.Contains(t, visit(s, "/?attention=held", nil).Body, `name="attention" value="held"`)
	s.Put("e01", `"tags":["search"]`)
	require.Contains(t, visit(s, "/?q=%23search", nil).Text, `href="/?q=%23search&tag=search"`)
	require.Regexp(t, `(?s)>e34<.*>e01<`, visit(s, "/", nil).Body, "what runs comes first")
}

func TestEachActionSaysWhatReallyHappens(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("h", "")
	s.Launch("e", `"traffic":0.5,"holdout":"h"`)
	s.Launch("sticky", `"sticky":true`)
	says := func(key, action, text string) {
		t.Helper()
		_, form, _ := strings.Cut(visit(s, "/experiments/"+key, nil).Text, `id="`+action+`"`)
		form, _, _ = strings.Cut(form, "</details>")
		require.Contains(t, form, text)
	}
	says("e", "ramp", "Lowering it gives the control to the enrolled units")
	says("sticky", "ramp", "Enrolled units keep their variant")
	says("h", "pause", "This is the holdout of e. While it does not run, nobody is held out")
	says("h", "restart", "will be held out")
	says("e", "rollout", "not only those that the traffic or a layer let in, but for the control of the holdout")
	s.Act("e", "pause", nil)
	says("e", "restart", "It is paused, and a restart serves the treatments again at once.")
	s.Act("e", "stop", M{"variant": "treatment"})
	says("e", "restart", "This ends the rollout of treatment")
	for _, path := range []string{"/experiments/e", "/?q=e"} {
		require.NotContains(t, visit(s, path, nil).Text, "50% of traffic")
	}
	require.Contains(t, s.Do("POST", "/v1/experiments/h/pause", nil).Body, "This is the holdout of e.")
}

func TestTheExampleCommandsWorkAsPasted(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	const metrics = `"metrics":[{"name":"m","kind":"sum","outcome":"it's"}]`
	kinds := []string{
		`"model":{"label":{"outcome":"l"}},"segments":["plan"]`, `"model":{"task":"ranking","label":{"outcome":"r"}},"traffic":0.01`,
		`"model":{"task":"multiclass","classes":["x","y","z"],"label":{"outcome":"c"}},"holdout":"k0"`, metrics, metrics + `,"layer":{"name":"l","from":0.9,"to":1}`,
		metrics + `,"design":{"kind":"cluster","by":"city"},"traffic":0.2,"decision":{"planned_units":40}`, `"design":{"kind":"interleaving","outcome":"click"}`,
		`"model":{"label":{"outcome":"l"}},"decision":{"primary":"shoes"},"metrics":[
			{"name":"shoes","kind":"sum","outcome":"buy","where":"kind == \"shoes\" and value > 20"},
			{"name":"tokens","kind":"mean","outcome":"call","by":"request","value":"tokens"},
			{"name":"paid","kind":"conversion","outcome":"pay","given":"cart"}]`,
	}
	for i, members := range kinds {
		key := fmt.Sprint("k", i)
		s.Launch(key, members+`,"eligibility":"country in [\"US\", \"CA\"] and user.age > 18"`)
		commands := regexp.MustCompile(`(?s)<pre>(.*?)</pre>`).FindAllStringSubmatch(visit(s, "/experiments/"+key+"/events", nil).Text, -1)
		for _, command := range commands {
			require.NotContains(t, paste(t, command[1]), "error")
		}
		requireOneHealthyUnit(t, s, key)
	}
}

func paste(t *testing.T, command string) string {
	out, err := exec.CommandContext(t.Context(), "sh", "-c", command).Output()
	require.NoError(t, err)
	return string(out)
}

func requireOneHealthyUnit(t *testing.T, s *testkit.Service, key string) {
	r := s.Report(key)
	require.Equal(t, []any{1, report.OK}, []any{r.Units(), r.HealthStatus()}, "%s: %v", key, r.Health)
	require.Equal(t, r.Task != "", r.Variants[0].Labelled+r.Variants[1].Labelled == 1, key)
	for _, m := range r.Metrics {
		if m.Kind != report.ModelKind && r.Design == nil {
			require.True(t, m.Values["control"].Value > 0 || m.Values["treatment"].Value > 0, "%s of %s", m.Name, key)
		}
	}
}

func TestABrowserGetsAPageForARefusalOfTheAPI(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	const path = "/v1/experiments/none/reports/latest?format=html"
	r := visit(s, path, nil, "Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
	require.Equal(t, 404, r.StatusCode)
	require.Contains(t, r.Body, "<h1>Not Found</h1>")
	require.Contains(t, visit(s, path, nil, "Accept", "text/html, */*").Body, `{"error"`)
}

func TestTheRowsOfAnEarlierReportAreThoseOfItsDayAndPhase(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	c := s.Scene(scene.Revenue)
	c.Expose(0, time.Hour)
	c.Expose(1, 30*time.Hour)
	date := c.ReportAt(2*scene.Day, "2025-03-01").Date
	c.Act(c.Key, "restart", nil)
	page := visit(s.Service, "/experiments/"+c.Key+"/reports/"+date+"?phase=1", nil).Text
	link := regexp.MustCompile(`href="([^"]*/rows\?[^"]*)"`).FindStringSubmatch(page)[1]
	require.Equal(t, 2, strings.Count(visit(s.Service, link, nil).Body, "\n"), "a header, and one unit")
}
