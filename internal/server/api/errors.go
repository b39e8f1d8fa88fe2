package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/server/failure"
)

// refusal is an error as a client sees it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
	Field   string `json:"field,omitempty"`
	// Index is the place, from 0, of the entry that a batch was refused for.
	Index *int `json:"index,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

var codes = map[int]string{
	http.StatusBadRequest:            "invalid",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "not_found",
	http.StatusMethodNotAllowed:      "method_not_allowed",
	http.StatusRequestTimeout:        "timeout",
	http.StatusConflict:              "conflict",
	http.StatusPreconditionFailed:    "version_mismatch",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnsupportedMediaType:  "unsupported_encoding",
	http.StatusTooManyRequests:       "too_many_requests",
	http.StatusInternalServerError:   "internal",
	http.StatusBadGateway:            "source_failed",
	http.StatusServiceUnavailable:    "unavailable",
}

func refuse(status int, field, format string, args ...any) *refusal {
	return &refusal{status: status, Code: codes[status], Field: field, Message: fmt.Sprintf(format, args...)}
}

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	f := failure.Of(err)
	r := refuse(f.Status, f.Field, "%v", f.Cause)
	if e, ok := errors.AsType[*event.BatchError](f.Cause); ok {
		r.Index = &e.Index
	}
	return r
}

// handle turns a handler's error into the reply.
func (s *server) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			r := s.announce(c, err)
			if isPageLoad(c.Request) {
				showRefusal(c, r)
				return
			}
			c.AbortWithStatusJSON(r.status, gin.H{"error": r})
		}
	}
}

// isPageLoad goes by XHTML, which only a browser asks for. Some libraries ask for HTML by default.
func isPageLoad(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "application/xhtml+xml")
}

func showRefusal(c *gin.Context, r *refusal) {
	page, _ := render.ByName("html") // always a format
	c.Abort()
	c.Header("Content-Type", page.ContentType)
	c.Status(r.status)
	sections := []document.Section{{Title: http.StatusText(r.status), Lines: []string{r.Message}}}
	_ = page.WriteResult(c.Writer, nil, sections) // the reader has gone
}

// announce logs a failure on our side, and asks the client to come back.
func (s *server) announce(c *gin.Context, err error) *refusal {
	r := asRefusal(err)
	if r.status == http.StatusServiceUnavailable {
		c.Header("Retry-After", "1")
		s.Log.Warn("request failed", "route", c.FullPath(), "error", err)
	}
	return r
}
