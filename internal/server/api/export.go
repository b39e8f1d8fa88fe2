package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// stalledReader is how long a download may go without taking a byte, since it holds a report's turn meanwhile.
const stalledReader = time.Minute

// download sets its headers at the first write, so that an error before then gets the usual reply.
type download struct {
	*gin.Context
	name, contentType string
}

func (d download) Write(p []byte) (int, error) {
	if !d.Writer.Written() {
		d.Header("Content-Type", d.contentType)
		d.Header("Content-Disposition", fmt.Sprintf("attachment; filename=%q", d.name))
		d.Header("X-Content-Type-Options", "nosniff")
	}
	_ = http.NewResponseController(d.Writer).SetWriteDeadline(time.Now().Add(stalledReader))
	return d.Writer.Write(p)
}

var exportTypes = map[string]string{export.CSV: "text/csv; charset=utf-8", export.Parquet: "application/vnd.apache.parquet"}

func (s *server) export(c *gin.Context) error {
	e, name, err := s.experimentAndReport(c)
	if err != nil {
		return err
	}
	asOf, err := reporting.ParseAsOf(c.Query("as_of"), e)
	if err != nil {
		return err
	}
	request := export.Request{Rows: c.Query("rows"), Format: c.DefaultQuery("format", export.CSV)}
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	out := download{c, e.Key + "-" + request.Rows + "." + request.Format, exportTypes[request.Format]}
	if err = s.Reporter.Export(c.Request.Context(), out, e, reporting.Scope{AsOf: asOf, Phase: name.Phase}, request); err != nil && c.Writer.Written() {
		s.Log.Warn("an export was cut short", "experiment", e.Key, "error", err)
		panic(http.ErrAbortHandler) // a reply that ended in the usual way would pass for the whole
	}
	return err
}
