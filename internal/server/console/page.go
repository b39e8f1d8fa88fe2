package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var (
	//go:embed pages/*.html
	pageFiles embed.FS
	//go:embed assets/console.css
	consoleCSS string
	//go:embed assets/console.js
	script string

	// The style and script are inline, so that the sign-in page needs no route that is open to all.
	styles = render.CSS + consoleCSS
	policy = "default-src 'none'; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
		"style-src " + render.HashSource(styles) + "; script-src " + render.HashSource(script)

	pages = template.Must(template.New("").Funcs(template.FuncMap{
		"styles": func() template.CSS { return template.CSS(styles) }, "script": func() template.JS { return template.JS(script) },
		"decision": render.DecisionLabel, "sign": render.Sign, "formats": render.Formats,
		"count": report.Count, "percent": percentText, "when": when, "json": jsonText,
	}).ParseFS(pageFiles, "pages/*.html"))
)

// page is what every template is given.
type page struct {
	Title string
	// Frame heads the pages of one experiment.
	Frame    *frame
	Notice   string
	Problem  *problem
	SignedIn bool
	// HasSources is set on the list of experiments.
	HasSources bool
	Data       any
}

// frame is an experiment's heading, actions and tabs.
type frame struct {
	experiments.Experiment
	State   state
	Tab     string
	Actions []offer
	// Shares is set once the weights have changed.
	Shares      map[string]string
	CanReweight bool
	// FinalLook is nil where the phase has none to plan for.
	FinalLook *report.FinalLook
}

// state is a status in words, which tell a scheduled start and a rollout apart from the rest.
type state struct{ Class, Label string }

func stateOf(e experiments.Experiment, now time.Time) state {
	switch {
	case scheduled(e, now):
		return state{"scheduled", "starts " + when(e.Phases[e.Phase-1].Start)}
	case e.Status == experiments.Stopped && e.Winner != "":
		return state{"rolled-out", "rolled out " + e.Winner}
	}
	return state{string(e.Status), string(e.Status)}
}

func scheduled(e experiments.Experiment, now time.Time) bool {
	return e.Status == experiments.Running && now.Before(e.Phases[e.Phase-1].Start)
}

func (s *console) pageOf(e experiments.Experiment, tab string, data any) page {
	now := s.Now()
	f := &frame{Experiment: e, State: stateOf(e, now), Tab: tab, Actions: offers(e, now)}
	f.CanReweight = e.Tuning == nil && e.Design == nil && !scheduled(e, now) && while(experiments.Running, experiments.Paused)(e, now)
	if e.Phase > 0 && len(e.Phases[e.Phase-1].Periods) > 0 {
		f.Shares = sharesOf(e)
	}
	if e.Decision.Primary != "" {
		f.FinalLook = plan.FinalLookOf(e, e.Phase, now)
	}
	return page{Title: e.Key + " · " + tab, Data: data, Frame: f}
}

// Tabs lists the names and paths of an experiment's pages.
func (f *frame) Tabs() [][2]string {
	tabs := [][2]string{{"Report", ""}, {"All reports", "/reports"}, {"Events", "/events"}, {"Explain", "/explain"}, {"Definition", "/edit"}, {"History", "/history"}}
	if f.Design.Is(experiments.Switchback) {
		tabs = slices.Insert(tabs, 2, [2]string{"Schedule", "/schedule"})
	}
	return tabs
}

// show answers with the status of the page's problem, if it has one.
func (s *console) show(c *gin.Context, name string, p page) error {
	status := http.StatusOK
	if p.Problem != nil {
		status = p.Problem.status
	} else {
		p.Notice = noticeOf(c.Query("done"))
	}
	p.SignedIn = c.GetBool(signedIn)
	var out bytes.Buffer
	if err := pages.ExecuteTemplate(&out, name, p); err != nil {
		return err
	}
	c.Data(status, "text/html; charset=utf-8", out.Bytes())
	return nil
}

// done sends the browser to an experiment's page, so that reloading repeats nothing.
func done(c *gin.Context, key, what string) error {
	c.Redirect(http.StatusSeeOther, "/experiments/"+key+"?done="+what)
	return nil
}

func noticeOf(what string) string {
	for _, a := range actions {
		if a.Name == what {
			return a.done
		}
	}
	return map[string]string{"create": "Created, as a draft.", "edit": "Saved.", "reweight": "The weights are changed.", "sync": "The source is synced.", "refresh": "The report is up to date."}[what]
}

func when(t time.Time) string { return t.UTC().Format(time.DateOnly + " 15:04 UTC") }

func (s *console) ago(t time.Time) string { return humanize.RelTime(t, s.Now(), "ago", "from now") }

// percentText writes a share in percent, without the noise that multiplying leaves.
func percentText(share float64) string { return strconv.FormatFloat(100*share, 'g', 12, 64) }

// parsePercent moves the decimal point rather than divide, so that 7 becomes exactly 0.07.
func parsePercent(text string) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%"))+"e-2", 64)
}
