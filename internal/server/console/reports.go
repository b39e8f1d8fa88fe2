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
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

type reportView struct {
	// Report is nil where there is none yet.
	Report *report.Report
	Body   template.HTML
	// Earlier and Later are the dates of its neighbours.
	Earlier, Later string
	Curl           []example
}

func (s *console) showReport(c *gin.Context, e experiments.Experiment) error {
	if format, wanted := c.GetQuery("format"); wanted {
		return s.download(c, e, format)
	}
	return s.show(c, "report", s.reportPage(c, e))
}

// reportPage keeps the experiment's actions within reach when its report cannot be read.
func (s *console) reportPage(c *gin.Context, e experiments.Experiment) page {
	view, err := s.readReport(c, e)
	if err != nil {
		p := s.pageOf(e, "Report", nil)
		p.Problem = s.problemOf(c, err)
		return p
	}
	if view.Report == nil || view.Report.Units() == 0 {
		view.Curl = s.examples(c, e)
	}
	return s.pageOf(e, "Report", view)
}

func (s *console) readReport(c *gin.Context, e experiments.Experiment) (view reportView, err error) {
	view.Report, err = s.Reporter.Freshest(c.Request.Context(), e.Key, cmp.Or(c.Param("date"), reporting.Latest))
	if errors.Is(err, store.ErrNotFound) && c.Param("date") == "" {
		return view, nil
	} else if err != nil {
		return view, err
	}
	dates, err := s.Reporter.Dates(c.Request.Context(), e.Key)
	if err != nil {
		return view, err
	}
	at := slices.Index(dates, view.Report.Date)
	if at > 0 {
		view.Earlier = dates[at-1]
	}
	if at+1 < len(dates) {
		view.Later = dates[at+1]
	}
	view.Body, err = render.Fragment(view.Report)
	return view, err
}

var extensions = map[string]string{"text": "txt", "markdown": "md"}

func (s *console) download(c *gin.Context, e experiments.Experiment, name string) error {
	format, err := render.ByName(name)
	if err != nil {
		return invalid("format", err.Error())
	}
	r, err := s.Reporter.Stored(c.Request.Context(), e.Key, cmp.Or(c.Param("date"), reporting.Latest))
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
	dates, err := s.Reporter.Dates(c.Request.Context(), e.Key)
	if err != nil {
		return err
	}
	slices.Reverse(dates)
	var view struct {
		Reports []*report.Report
		Pager   pager
	}
	dates, view.Pager = paged(c, dates)
	for _, date := range dates {
		r, err := s.Reporter.Stored(c.Request.Context(), e.Key, date)
		if err != nil {
			return err
		}
		view.Reports = append(view.Reports, r)
	}
	return s.show(c, "reports", s.pageOf(e, "All reports", view))
}

func (s *console) refresh(c *gin.Context, e experiments.Experiment) error {
	// A large report outlasts the server's write timeout.
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	if _, err := s.Reporter.Publish(c.Request.Context(), e, reporting.Scope{}); err != nil {
		p := s.reportPage(c, e)
		p.Problem = s.problemOf(c, err)
		return s.show(c, "report", p)
	}
	return done(c, e.Key, "refresh")
}
