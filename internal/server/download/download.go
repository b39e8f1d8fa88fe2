// Package download streams an export as the reply to a request, for the API and the console alike.
package download

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// stalledReader is how long a download may go without taking a byte, since it holds a report's turn meanwhile.
const stalledReader = time.Minute

// reply sets its headers at the first write, so that an error before then gets the usual reply.
type reply struct {
	*gin.Context
	name, contentType string
}

func (d reply) Write(p []byte) (int, error) {
	if !d.Writer.Written() {
		d.Header("Content-Type", d.contentType)
		d.Header("Content-Disposition", fmt.Sprintf("attachment; filename=%q", d.name))
		d.Header("X-Content-Type-Options", "nosniff")
	}
	_ = http.NewResponseController(d.Writer).SetWriteDeadline(time.Now().Add(stalledReader))
	return d.Writer.Write(p)
}

var contentTypes = map[string]string{
	export.CSV: "text/csv; charset=utf-8", export.Parquet: "application/vnd.apache.parquet",
}

// Rows returns an error only while it has written nothing.
func Rows(
	c *gin.Context, from *reporting.Reporter, log *slog.Logger,
	e experiments.Experiment, scope reporting.Scope, request export.Request,
) error {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	out := reply{c, e.Key + "-" + request.Rows + "." + request.Format, contentTypes[request.Format]}
	err := from.Export(c.Request.Context(), out, e, scope, request)
	if err != nil && c.Writer.Written() {
		log.Warn("an export was cut short", "experiment", e.Key, "error", err)
		panic(http.ErrAbortHandler) // a reply that ended in the usual way would pass for the whole
	}
	return err
}
