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

	"github.com/dustin/go-humanize/english"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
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
		"count": report.Count, "percent": percentText, "when": when, "json": jsonText, "state": stateOf, "served": servedShare,
		"list": func(values ...string) []string { return values },
		"noun": func(n int, noun string) string { return english.PluralWord(n, noun, "") },
	}).ParseFS(pageFiles, "pages/*.html"))
)

// page is what every template is given.
type page struct {
	Title string
	// Frame heads the pages of one experiment.
	Frame   *frame
	Notice  *notice
	Problem *problem
	Visitor visitor
	// Address is set on the answer to a form, and says where the page can be had without posting it again.
	Address string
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
	Shares                  map[string]string
	CanReweight, CanRefresh bool
	// Doubts are shown after a save.
	Doubts []string
	// FinalLook is nil where the phase has none to plan for.
	FinalLook *report.FinalLook
}

// state is a status in words, which tell a scheduled start and a rollout apart from the rest.
type state struct{ Class, Label string }

func stateOf(e *experiments.Experiment, now time.Time) state {
	switch {
	case scheduled(*e, now):
		return state{"scheduled", "starts " + when(e.Phases[e.Phase-1].Start)}
	case e.Status == experiments.Stopped && e.Winner != "":
		return state{"rolled-out", "rolled out " + e.Winner}
	}
	return state{string(e.Status), string(e.Status)}
}

// servedShare is that of the eligible units which take part or get the winner. It is empty while all get the control.
func servedShare(e *experiments.Experiment) string {
	switch {
	case e.Status == experiments.Stopped && e.Winner != "":
		return "100%"
	case e.Status == experiments.Running:
		return percentText(*e.Traffic) + "%"
	}
	return ""
}

// Serving says who gets what.
func (f *frame) Serving() string {
	traffic := percentText(*f.Traffic) + "% of traffic"
	switch {
	case f.State.Class == "running":
		return traffic
	case f.Entry().WatchedShare > 0:
		return "every eligible unit gets " + f.Winner + ", and " + percentText(f.Entry().WatchedShare) + "% are watched"
	case f.State.Class == "rolled-out":
		return "every eligible unit gets " + f.Winner
	case f.Status == experiments.Stopped || f.Status == experiments.Archived:
		return "everyone gets the control"
	}
	return "everyone gets the control, then " + traffic
}

func scheduled(e experiments.Experiment, now time.Time) bool {
	return e.Status == experiments.Running && now.Before(e.Phases[e.Phase-1].Start)
}

func (s *console) pageOf(c *gin.Context, e experiments.Experiment, tab string, data any) page {
	now := s.Now()
	f := &frame{Experiment: e, State: stateOf(&e, now), Tab: tab}
	if visitorOf(c).CanChange() {
		f.Actions = s.offers(c.Request.Context(), e)
		f.CanRefresh = true
		f.CanReweight = e.Tuning == nil && e.Design == nil && !scheduled(e, now) && while(experiments.Running, experiments.Paused)(e, now)
	}
	if n := noticeOf(c); n != nil && n.Saved != "" {
		f.Doubts = advice.On(e.Definition)
	}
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
	tabs := [][2]string{
		{"Report", ""}, {"All reports", "/reports"}, {"Events", "/events"},
		{"Explain", "/explain"}, {"Definition", "/edit"}, {"History", "/history"},
	}
	if plan.DesignOf(f.Definition).Traits().HasBlocks {
		tabs = slices.Insert(tabs, 2, [2]string{"Schedule", "/schedule"})
	}
	if f.CanRefresh { // since that page makes a report
		tabs = slices.Insert(tabs, 2, [2]string{"Groups", "/groups"})
	}
	return tabs
}

// show answers with the status of the page's problem, if it has one.
func (s *console) show(c *gin.Context, name string, p page) error {
	status := http.StatusOK
	if p.Problem != nil {
		status = p.Problem.status
	} else {
		p.Notice = noticeOf(c)
	}
	if p.Visitor = visitorOf(c); c.Request.Method != http.MethodGet {
		p.Address = addressOf(c)
	}
	var out bytes.Buffer
	if err := pages.ExecuteTemplate(&out, name, p); err != nil {
		return err
	}
	c.Data(status, "text/html; charset=utf-8", out.Bytes())
	return nil
}

func when(t time.Time) string { return t.UTC().Format(time.DateOnly + " 15:04 UTC") }

func (s *console) ago(t time.Time) string { return humanize.RelTime(t, s.Now(), "ago", "from now") }

// percentText writes a share in percent, without the noise that multiplying leaves.
func percentText(share float64) string { return strconv.FormatFloat(100*share, 'g', 12, 64) }

// parsePercent moves the decimal point rather than divide, so that 7 becomes exactly 0.07.
func parsePercent(text string) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%"))+"e-2", 64)
}
