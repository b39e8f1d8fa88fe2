//go:build long

package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser relies on chromedp to turn the sandbox off for root, and for nobody else.
func openBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs chromium on PATH")
	}
	require.NoError(t, err)
	// Not the test's context, which ends before the browser is closed.
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-back-forward-cache", true), // Back then loads the page anew, which is when typing can be lost
	})...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// follow clicks something that leads to another page, and waits for that page.
func (b browser) follow(selector chromedp.CSS) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(selector))
	require.NoError(b.t, err)
}

func (b browser) fill(name, text string) {
	b.t.Helper()
	b.do(chromedp.SetValue(chromedp.CSS(`[name="`+name+`"]`), text))
}

func (b browser) act(name chromedp.CSS) {
	b.t.Helper()
	b.do(chromedp.Click("#" + name + " summary"))
	b.follow("#" + name + " button")
}

func (b browser) text(selector chromedp.CSS) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Text(selector))
	require.NoError(b.t, err)
	return text
}

func (b browser) evaluate(expression string) any {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](expression))
	require.NoError(b.t, err)
	return value
}

// watchConsole returns a function that lists the errors and warnings logged since.
func (b browser) watchConsole() func() []string {
	messages := chromedp.Console(b.ctx)
	return func() (complaints []string) {
		const last = "the end"
		b.evaluate(`console.log("` + last + `"), true`)
		for m, err := range messages {
			require.NoError(b.t, err)
			if m.Text == last {
				break
			}
			if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleWarning || m.IsException() {
				complaints = append(complaints, m.String())
			}
		}
		return complaints
	}
}

func TestAnExperimentFromCreationToStopInChromium(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	b := openBrowser(t)
	complaints := b.watchConsole()

	b.do(chromedp.Navigate(s.URL))
	require.Equal(t, "No experiments yet", b.text(".empty h2"))
	b.follow(`.heading [href="/new"]`)
	for name, text := range map[string]string{"key": "fraud", "model.task": "binary", "model.label.outcome": "label", "decision.primary": "auc", "decision.min_days": "0"} {
		b.fill(name, text)
	}
	b.follow("#save")
	b.act("start")
	require.Equal(t, "running", b.text(".state"))

	b.follow(`.tabs [href$="/events"]`)
	s.Send(traffic("fraud", "label", "US", 1000, "control", "treatment")...)
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`counts.innerText.includes("1,000")`, chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(2*time.Minute)))
	require.NoError(t, err, "the counts follow the traffic without a reload")

	b.follow(".tabs a")
	b.follow("#refresh")
	require.Equal(t, "Ship treatment", b.text("#verdict"))
	b.act("stop")
	require.Equal(t, "stopped", b.text(".state"))

	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range append(pagesOf("fraud"), "/new", "/v1/experiments/fraud/reports/latest?format=html") {
		b.do(chromedp.Navigate(s.URL + path))
		require.Equal(t, true, b.evaluate(`document.documentElement.scrollWidth <= innerWidth`), "%s fits a phone", path)
	}
	b.do(chromedp.EmulateViewport(820, 1100))
	require.Equal(t, true, b.evaluate(`[...document.querySelectorAll(".scroll")].every((s) => s.scrollWidth <= s.clientWidth)`), "every table is whole on a tablet")
	require.Empty(t, complaints())
}

func TestTheEditorLosesNothingInChromium(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"admin"}}})
	s.Token = "admin"
	b := openBrowser(t)
	s.OK("PUT", "/v1/experiments/all", everyField, nil)

	b.do(chromedp.Navigate(s.URL + "/experiments/all/edit"))
	b.fill("token", "admin")
	b.follow(".narrow button")
	b.follow(`[value="add variants"]`)
	b.follow("#save")
	require.Contains(t, b.text(".alert"), "Nothing was changed")
	require.Equal(t, 1, saved(s, "all").Version, "the form changed nothing")

	want := saved(s, "all")
	want.Version, want.Traffic = 2, new(0.07)
	b.follow(`.tabs [href$="/edit"]`)
	b.fill("traffic", "7")
	b.follow(`[value="yaml"]`)
	b.follow("#save")
	require.Equal(t, want, saved(s, "all"))
}

func (b browser) value(name string) any {
	b.t.Helper()
	return b.evaluate(`document.querySelector('[name="` + name + `"]').value`)
}

// clickTwice sends both requests, as a browser without the script does.
func (b browser) clickTwice(selector string) string {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Evaluate[chromedp.Void](`{
		const button = document.querySelector("`+selector+`");
		fetch(button.form.action, {method: "POST", body: new URLSearchParams(new FormData(button.form, button)), keepalive: true});
		button.click();
		button.click();
		true
	}`))
	require.NoError(b.t, err)
	return b.text(".alert[role]")
}

func TestNoWorkIsLostInChromium(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	s := testkit.Start(t, app.ServiceConfig{
		Access: access.Config{AdminTokens: []string{"admin"}}, Storage: app.Storage{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }},
	})
	s.Token = "admin"
	b := openBrowser(t)
	signIn := func() {
		b.fill("token", "admin")
		b.follow(".narrow button")
	}
	typeIn := func(name, text string) { b.do(chromedp.SendKeys(chromedp.CSS(`[name="`+name+`"]`), text)) }

	b.do(chromedp.Navigate(s.URL + "/new"))
	signIn()
	typeIn("key", "e")
	require.Equal(t, "Created, as a draft.", b.clickTwice("#save"))
	require.Equal(t, "Started.", b.clickTwice("#start button"))
	require.Equal(t, "Restarted in a new phase.", b.clickTwice("#restart button"))
	require.Equal(t, []int{3, 2}, []int{saved(s, "e").Version, saved(s, "e").Phase})

	b.follow(`.tabs [href$="/edit"]`)
	b.follow(`[value="add metrics"]`)
	typeIn("description", "mine")
	typeIn("owner", "me")
	b.follow(`.tabs [href$="/history"]`)
	s.Put("e", `"traffic":0.5`)
	b.do(chromedp.NavigateBack())
	require.Equal(t, []any{"mine", "me", ""}, []any{b.value("description"), b.value("owner"), b.value("metrics[1].name")})
	b.follow("#save")
	e := saved(s, "e")
	require.Equal(t, []any{0.5, "mine", "me"}, []any{*e.Traffic, e.Description, e.Owner})

	b.follow(`.tabs [href$="/edit"]`)
	require.Equal(t, true, b.evaluate("restored.hidden"), "what was saved is forgotten")
	typeIn("tags", "late")
	ahead.Add(int64(access.SessionLength))
	b.follow("#save")
	require.Contains(t, b.text(".alert"), "nothing was done")
	signIn()
	require.Equal(t, []any{"late", []string(nil)}, []any{b.value("tags"), saved(s, "e").Tags})
	b.follow("#save")
	require.Equal(t, []string{"late"}, saved(s, "e").Tags)

	ahead.Add(int64(access.SessionLength))
	b.act("pause")
	signIn()
	require.Contains(t, b.text(".alert[role]"), "nothing was done")
	require.Equal(t, "running", b.text(".state"))
}

func TestTwentyExperimentsTakeTheirExamplesFromChromium(t *testing.T) {
	t.Parallel()
	s, b := testkit.Start(t, app.ServiceConfig{}), openBrowser(t)
	variants := map[bool]int{}
	for i := range 20 {
		key := fmt.Sprint("key-", i)
		s.Put(key, `"model":{"label":{"outcome":"label"}},"traffic":0.3,"eligibility":"country == \"US\" and age >= 18"`)
		b.do(chromedp.Navigate(s.URL + "/experiments/" + key)) // a draft's are for once it has started
		commands := b.evaluate(`[...document.querySelectorAll(".command pre")].map((pre) => pre.innerText).join("\n")`).(string)
		s.Act(key, "start", nil)
		variants[strings.Contains(paste(t, commands), `"variant":"treatment"`)]++
		requireOneHealthyUnit(t, s, key)
	}
	require.Len(t, variants, 2)
}
