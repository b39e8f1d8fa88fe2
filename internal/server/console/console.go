// Package console serves the pages on which people run experiments and read their reports.
package console

import (
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// Config wires the pages.
type Config struct {
	Catalog  *catalog.Catalog
	Reporter *reporting.Reporter
	Store    store.Store
	Syncer   *sources.Syncer
	Tokens   *access.Tokens
	Now      func() time.Time
	Log      *slog.Logger
}

type console struct{ Config }

// Mount adds the console's routes to a router.
func Mount(router gin.IRouter, config Config) {
	s := &console{config}
	guarded := router.Group("/", s.handle(s.guard))
	guarded.POST("/sign-in", s.handle(s.signIn))

	admin := guarded.Group("/", s.handle(s.requireAdmin))
	admin.POST("/sign-out", s.handle(s.signOut))
	admin.GET("/", s.handle(s.list))
	admin.GET("/new", s.handle(s.newExperiment))
	admin.POST("/new", s.handle(s.createExperiment))
	admin.GET("/library", s.handle(s.showLibrary))
	admin.POST("/library", s.handle(s.saveMetric))
	admin.GET("/sources", s.handle(s.showSources))
	admin.POST("/sources/:name/sync", s.handle(s.syncSource))

	one := admin.Group("/experiments/:key")
	one.GET("", s.about(s.showReport))
	one.GET("/reports", s.about(s.listReports))
	one.GET("/reports/:date", s.about(s.showReport))
	one.POST("/refresh", s.about(s.refresh))
	one.GET("/events", s.about(s.showEvents))
	one.GET("/schedule", s.about(s.showSchedule))
	one.GET("/history", s.about(s.showHistory))
	one.GET("/explain", s.about(s.explain))
	one.GET("/edit", s.about(s.editExperiment))
	one.POST("/edit", s.about(s.saveExperiment))
	one.GET("/reweight", s.about(s.showWeights))
	one.POST("/reweight", s.about(s.reweight))
	for _, a := range actions {
		one.POST("/"+a.Name, s.about(s.act(a)))
	}
}

// handle turns a handler's error into a page.
func (s *console) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			c.Abort()
			if err := s.show(c, "problem", page{Title: "Problem", Problem: s.problemOf(c, err)}); err != nil {
				c.String(http.StatusInternalServerError, "cannot show this page: %v", err)
			}
		}
	}
}

// about is handle for the pages of one experiment.
func (s *console) about(handler func(*gin.Context, experiments.Experiment) error) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error {
		view := s.Catalog.View()
		// The change that led here may have been made on another node a moment ago.
		if c.Request.Method == http.MethodPost || c.Query("done") != "" {
			if fresh, err := s.Catalog.Refresh(c.Request.Context()); err == nil {
				view = fresh
			}
		}
		e, err := view.Get(c.Param("key"))
		if err != nil {
			return err
		}
		return handler(c, e)
	})
}

// problem is an error as a reader sees it.
type problem struct {
	status int
	// Field is a path in the definition, or the name of an input.
	Field, Message string
	// Stale says that the page was made from an earlier version.
	Stale bool
}

func (p *problem) Error() string { return p.Message }

// problemOf takes any error that is not the reader's doing for a store or warehouse being away.
func (s *console) problemOf(c *gin.Context, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*experiments.Error](err); ok {
		p := &problem{status: http.StatusBadRequest, Field: e.Field, Message: e.Message}
		if e.Conflict {
			p.status = http.StatusConflict
		}
		return p
	}
	if e, ok := errors.AsType[*catalog.VersionError](err); ok {
		return &problem{status: http.StatusConflict, Stale: true, Message: e.Key + " has changed since you opened the page, so nothing was saved."}
	}
	if _, ok := errors.AsType[*catalog.NotFoundError](err); ok || errors.Is(err, store.ErrNotFound) {
		return &problem{status: http.StatusNotFound, Message: err.Error()}
	}
	s.Log.Warn("page failed", "route", c.FullPath(), "error", err)
	return &problem{status: http.StatusServiceUnavailable, Message: "That did not work; try again in a moment. The cause: " + err.Error()}
}

func invalid(field, message string) error { return &experiments.Error{Field: field, Message: message} }
