package api

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
)

func (s *server) listMetrics(c *gin.Context) error {
	entries, err := s.Catalog.Metrics(c.Request.Context())
	if err != nil {
		return err
	}
	for i := range entries {
		entries[i].Earlier, entries[i].Applied = nil, nil
	}
	c.PureJSON(http.StatusOK, gin.H{"metrics": entries})
	return nil
}

func (s *server) getMetric(c *gin.Context) error {
	entry, err := s.Catalog.Metric(c.Request.Context(), c.Param("name"))
	if err == nil {
		replyMetric(c, http.StatusOK, entry)
	}
	return err
}

// putMetric ignores the fields that the server adds, so that what GET returns can be edited and sent back.
func (s *server) putMetric(c *gin.Context) error {
	var in library.Entry
	if err := withDocument(c, func(body []byte) error { return strict.Decode(body, &in) }); err != nil {
		return err
	}
	request := s.changeRequest(c)
	request.Key = c.Param("name")
	entry, created, err := s.Catalog.PutMetric(c.Request.Context(), request, in.Metric, in.Applied)
	switch {
	case err != nil:
		return err
	case created:
		replyMetric(c, http.StatusCreated, entry)
	default:
		replyMetric(c, http.StatusOK, entry)
	}
	return nil
}

func (s *server) deleteMetric(c *gin.Context) error {
	request := s.changeRequest(c)
	request.Key = c.Param("name")
	err := s.Catalog.RemoveMetric(c.Request.Context(), request)
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}

func replyMetric(c *gin.Context, status int, entry library.Entry) {
	c.Header("ETag", strconv.Quote(strconv.Itoa(entry.Number)))
	c.PureJSON(status, entry)
}

// listResults takes the metric from the query, since a name may hold a slash.
func (s *server) listResults(c *gin.Context) error {
	subject := archive.Subject{Metric: c.Query("metric"), Use: c.Query("use")}
	if (subject.Metric == "") == (subject.Use == "") {
		return refuse(http.StatusBadRequest, "metric", "metric: give it or use, as in /v1/results?metric=revenue")
	}
	past, err := s.Reporter.Archive.PastResults(c.Request.Context())
	if err == nil {
		c.PureJSON(http.StatusOK, gin.H{"results": append([]archive.PastResult{}, past[subject]...)})
	}
	return err
}
