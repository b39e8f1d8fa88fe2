package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/download"
)

type reportView struct {
	// Report is nil where there is none yet.
	Report *report.Report
	Body   template.HTML
	// Refreshed differs from Shown only while the present phase has no report, and an earlier one stands in.
	Shown, Refreshed shownPhase
	// Harm is set where a check has found some since the report.
	Harm *archive.HarmCheck
	// Earlier and Later are the dates of its neighbours in its phase.
	Earlier, Later string
	Curl           []example
	Plan           *planView
}

// shownPhase is the one that a page is about, or 0 for all. Phases lists the choices, where there is more than one.
type shownPhase struct {
	Key, Path  string
	Phase      int
	Phases     []int
	CanRefresh bool
}

func showPhase(c *gin.Context, e experiments.Experiment, phase int, path string) shownPhase {
	shown := shownPhase{Key: e.Key, Path: "/experiments/" + e.Key + path, Phase: phase, CanRefresh: visitorOf(c).CanChange()}
	for number := 1; number <= e.Phase && e.Phase > 1; number++ {
		shown.Phases = append(shown.Phases, number)
	}
	return shown
}

func requestedReport(c *gin.Context, e experiments.Experiment) (archive.Name, error) {
	return archive.ParseName(e, c.Query("phase"), c.Param("date"))
}

func (s *console) showReport(c *gin.Context, e experiments.Experiment) error {
	if format, wanted := c.GetQuery("format"); wanted {
		return s.downloadReport(c, e, format)
	}
	return s.show(c, "report", s.reportPage(c, e))
}

// reportPage keeps the experiment's actions within reach when its report cannot be read.
func (s *console) reportPage(c *gin.Context, e experiments.Experiment) page {
	view, err := s.readReport(c, e)
	if err != nil {
		p := s.pageOf(c, e, "Report", nil)
		p.Problem = s.problemOf(c, err)
		return p
	}
	if (view.Report == nil || view.Report.Units() == 0) && visitorOf(c).CanChange() {
		view.Curl = s.examples(c, e)
	}
	view.Plan = s.planOf(c.Request.Context(), e)
	return s.pageOf(c, e, "Report", view)
}

func (s *console) readReport(c *gin.Context, e experiments.Experiment) (view reportView, err error) {
	ctx := c.Request.Context()
	name, err := requestedReport(c, e)
	if err != nil {
		return view, err
	}
	view.Shown = showPhase(c, e, cmp.Or(name.Phase, e.Phase), "")
	view.Report, err = s.Reporter.Archive.Freshest(ctx, e.Key, name)
	if err != nil && (name.Date != "" || !errors.Is(err, store.ErrNotFound)) {
		return view, err
	}
	harm, err := s.Reporter.Archive.LastHarmCheck(ctx, e.Key)
	if found := harm.Report; found != nil && found.Phase == view.Shown.Phase && name.Date == "" && (view.Report == nil || view.Report.AsOf.Before(found.AsOf)) {
		view.Harm = &harm
	}
	if err != nil || view.Report == nil {
		return view, err
	}
	view.Shown.Phase, view.Refreshed = view.Report.Phase, view.Shown
	if name.Date != "" {
		view.Refreshed = view.Shown
	}
	names, err := s.Reporter.Archive.Names(ctx, e.Key, view.Report.Phase)
	if err != nil {
		return view, err
	}
	at := slices.Index(names, archive.NameOf(view.Report))
	if at > 0 {
		view.Earlier = names[at-1].Date
	}
	if at+1 < len(names) {
		view.Later = names[at+1].Date
	}
	if err = s.Reporter.MarkIfOutOfDate(ctx, e, view.Report); err != nil {
		return view, err
	}
	var buttons template.HTML
	if view.Later == "" {
		if buttons, err = s.dropButton(c, e, view.Report); err != nil {
			return view, err
		}
	}
	view.Body, err = render.Fragment(view.Report, buttons)
	return view, err
}

// RowKinds names the exports that lie behind the report.
func (v reportView) RowKinds() []string {
	if v.Report.Task == "" {
		return []string{export.Units}
	}
	return []string{export.Units, export.Predictions}
}

// AsOf is the report's exact time, for an address.
func (v reportView) AsOf() string { return v.Report.AsOf.UTC().Format(time.RFC3339Nano) }

func (s *console) downloadRows(c *gin.Context, e experiments.Experiment) error {
	requested, err := requestedReport(c, e)
	if err != nil {
		return err
	}
	asOf, err := reporting.ParseAsOf(c.Query("as_of"), e)
	if err != nil {
		return err
	}
	request := export.Request{Rows: c.Query("rows"), Format: export.CSV}
	return download.Rows(c, s.Reporter, s.Log, e, reporting.Scope{AsOf: asOf, Phase: requested.Phase}, request)
}

var extensions = map[string]string{"text": "txt", "markdown": "md"}

func (s *console) downloadReport(c *gin.Context, e experiments.Experiment, name string) error {
	format, err := render.ByName(name)
	if err != nil {
		return invalid("format", err.Error())
	}
	format.Full = true // a download is kept, and has no way to unfold
	requested, err := requestedReport(c, e)
	if err != nil {
		return err
	}
	r, err := s.Reporter.Current(c.Request.Context(), e, requested)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := format.Write(&out, r); err != nil {
		return err
	}
	c.Header("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s.%s"`, e.Key, r.Date, cmp.Or(extensions[name], name)))
	c.Data(http.StatusOK, format.ContentType, out.Bytes())
	return nil
}

func (s *console) listReports(c *gin.Context, e experiments.Experiment) error {
	requested, err := requestedReport(c, e)
	if err != nil {
		return err
	}
	names, err := s.Reporter.Archive.Names(c.Request.Context(), e.Key, requested.Phase)
	if err != nil {
		return err
	}
	slices.SortFunc(names, archive.NewestFirst)
	var view struct {
		Reports []*report.Report
		Shown   shownPhase
		Pager   pager
	}
	view.Shown = showPhase(c, e, requested.Phase, "/reports")
	names, view.Pager = paged(c, names)
	for _, name := range names {
		r, err := s.Reporter.Archive.Read(c.Request.Context(), e.Key, name)
		if err != nil {
			return err
		}
		view.Reports = append(view.Reports, r)
	}
	return s.show(c, "reports", s.pageOf(c, e, "All reports", view))
}

func (s *console) refresh(c *gin.Context, e experiments.Experiment) error {
	// A large report outlasts the server's write timeout.
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	requested, err := requestedReport(c, e)
	if err == nil {
		_, err = s.Reporter.Publish(c.Request.Context(), e, reporting.Scope{Phase: requested.Phase})
	}
	if err != nil {
		p := s.reportPage(c, e)
		p.Problem = s.problemOf(c, err)
		return s.show(c, "report", p)
	}
	if requested.Phase != 0 && requested.Phase != e.Phase {
		return done(c, e.Key, fmt.Sprint("refresh&phase=", requested.Phase))
	}
	return done(c, e.Key, "refresh")
}
