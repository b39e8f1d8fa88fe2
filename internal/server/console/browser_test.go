package console_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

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
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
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
	require.Empty(t, complaints())
}

func TestTheEditorLosesNothingInChromium(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{AdminTokens: []string{"admin"}})
	s.Token = "admin"
	b := openBrowser(t)
	s.OK("PUT", "/v1/experiments/all", everyField, nil)

	b.do(chromedp.Navigate(s.URL + "/experiments/all/edit"))
	b.fill("token", "admin")
	b.follow(".narrow button")
	b.follow(`[value="add variants"]`)
	b.follow("#save")
	require.Equal(t, "Saved.", b.text(".alert"))
	require.Equal(t, 1, saved(s, "all").Version, "the form changed nothing")

	want := saved(s, "all")
	want.Version, want.Traffic = 2, new(0.07)
	b.follow(`.tabs [href$="/edit"]`)
	b.fill("traffic", "7")
	b.follow(`[value="yaml"]`)
	b.follow("#save")
	require.Equal(t, want, saved(s, "all"))
}
