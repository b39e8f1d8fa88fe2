package api

import (
	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/download"
)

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
	return download.Rows(c, s.Reporter, s.Log, e, reporting.Scope{AsOf: asOf, Phase: name.Phase}, request)
}
