package api

import (
	"bytes"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

func (s *server) makeReport(c *gin.Context) error {
	var in struct {
		AsOf  string   `json:"as_of"`
		Phase int      `json:"phase"`
		By    []string `json:"by"`
	}
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	if err := withDocument(c, func(body []byte) error { return strict.Decode(body, &in) }); err != nil {
		return err
	}
	asOf, err := reporting.ParseAsOf(in.AsOf, e)
	if err != nil {
		return err
	}
	return replyReport(c, func() (*report.Report, error) {
		// A large report outlasts the server's write timeout.
		_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
		return s.Reporter.Publish(c.Request.Context(), e, reporting.Scope{AsOf: asOf, Phase: in.Phase, By: in.By})
	})
}

// experimentAndReport reads the phase in the query, and the date of a route that has one.
func (s *server) experimentAndReport(c *gin.Context) (e experiments.Experiment, name archive.Name, err error) {
	if e, err = s.experiment(c); err == nil {
		name, err = archive.ParseName(e, c.Query("phase"), c.Param("date"))
	}
	return e, name, err
}

func (s *server) getReport(c *gin.Context) error {
	e, name, err := s.experimentAndReport(c)
	if err != nil {
		return err
	}
	return replyReport(c, func() (*report.Report, error) { return s.Reporter.Current(c.Request.Context(), e, name) })
}

func replyReport(c *gin.Context, get func() (*report.Report, error)) error {
	format, err := render.ByName(c.DefaultQuery("format", "json"))
	if err != nil {
		return refuse(http.StatusBadRequest, "format", "format: %v", err)
	}
	if format.Full, err = strconv.ParseBool(c.DefaultQuery("full", "false")); err != nil {
		return refuse(http.StatusBadRequest, "full", "full: must be true or false")
	}
	r, err := get()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := format.Write(&out, r); err != nil {
		return err
	}
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(http.StatusOK, format.ContentType, out.Bytes())
	return nil
}

func (s *server) listReports(c *gin.Context) error {
	e, name, err := s.experimentAndReport(c)
	if err != nil {
		return err
	}
	summaries, err := s.Reporter.Archive.Summaries(c.Request.Context(), e.Key, name.Phase)
	if err != nil {
		return err
	}
	c.PureJSON(http.StatusOK, gin.H{"reports": summaries})
	return nil
}
