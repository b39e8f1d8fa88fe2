// Package console serves the pages on which people run experiments and read their reports.
package console

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/failure"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// Config wires the pages.
type Config struct {
	Catalog  *catalog.Catalog
	Reporter *reporting.Reporter
	Store    store.Store
	Syncer   *sources.Syncer
	Gate     *access.Gate
	Now      func() time.Time
	Log      *slog.Logger
}

type console struct {
	Config
	lifecycle lifecycle.Manager
	sessions  access.Sessions
	histories historyMemo
}

// Mount adds the console's routes to a router that has those of the API.
func Mount(router *gin.Engine, config Config) {
	s := &console{Config: config, sessions: access.Sessions{Gate: config.Gate, Store: config.Store, Now: config.Now}, histories: historyMemo{byKey: map[string]memoEntry{}}}
	s.lifecycle = lifecycle.Manager{Catalog: config.Catalog, Reporter: config.Reporter}
	guarded := router.Group("/", s.handle(s.guard))
	guarded.GET("/sign-in", s.handle(s.showSignIn))
	guarded.POST("/sign-in", s.handle(s.signIn))

	const one = "/experiments/:key"
	read := guarded.Group("/", s.require(access.Read))
	read.POST("/sign-out", s.handle(s.signOut))
	read.GET("/", s.handle(s.list))
	read.GET("/library", s.handle(s.showLibrary))
	read.GET("/results", s.handle(s.showResults))
	read.GET("/sources", s.handle(s.showSources))
	read.GET(one, s.about(s.showReport))
	read.GET(one+"/reports", s.about(s.listReports))
	read.GET(one+"/reports/:date", s.about(s.showReport))
	read.GET(one+"/events", s.handle(refuseForeignLink), s.about(s.showEvents))
	read.GET(one+"/schedule", s.about(s.showSchedule))
	read.GET(one+"/history", s.about(s.showHistory))
	read.GET(one+"/explain", s.about(s.explain))
	read.GET(one+"/edit", s.about(s.editExperiment))

	change := guarded.Group("/", s.require(access.Change))
	change.GET("/new", s.handle(s.newExperiment))
	change.POST("/new", s.handle(s.createExperiment))
	change.POST("/library", s.handle(s.saveMetric))
	change.POST("/library/remove", s.handle(s.removeMetric))
	change.POST(one+"/refresh", s.about(s.refresh))
	change.POST(one+"/edit", s.about(s.saveExperiment))
	change.GET(one+"/groups", s.handle(refuseForeignLink), s.about(s.showGroups))
	change.GET(one+"/reweight", s.about(s.showWeights))
	change.POST(one+"/reweight", s.about(s.reweight))
	change.POST(one+"/drop", s.about(s.drop))
	for _, a := range actions {
		change.POST(one+"/"+a.Name, s.about(s.act(a)))
	}

	administer := guarded.Group("/", s.require(access.Administer))
	administer.GET(one+"/rows", s.handle(refuseForeignLink), s.about(s.downloadRows))
	administer.POST("/sources/:name/sync", s.handle(s.syncSource))
	router.Use(s.handle(s.noSuchPage)) // after the routes, so it is only on the way to the API's own refusals
}

// noSuchPage answers a browser, which has no use for the JSON that a program gets.
func (s *console) noSuchPage(c *gin.Context) error {
	if c.FullPath() != "" || strings.HasPrefix(c.Request.URL.Path, "/v1/") || !strings.Contains(c.GetHeader("Accept"), "text/html") {
		return nil
	}
	if err := s.guard(c); err != nil {
		return err
	}
	return &problem{status: c.Writer.Status(), Message: "There is no page at this address."}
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
	// NeedsRestart says that saving with a restart would get past it.
	NeedsRestart bool
}

func (p *problem) Error() string { return p.Message }

func (s *console) problemOf(c *gin.Context, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	f := failure.Of(err)
	p := &problem{status: f.Status, Field: f.Field, Message: f.Cause.Error()}
	if e, ok := errors.AsType[*experiments.Error](f.Cause); ok {
		p.Message = e.Advice("restart") // the page shows the field apart
	}
	if e, ok := errors.AsType[*catalog.VersionError](f.Cause); ok {
		p.status = http.StatusConflict // a form has no precondition header that could fail
		p.Stale = true
		p.Message = e.Key + " has changed since you opened the page, so nothing was saved."
	}
	if f.Status == http.StatusServiceUnavailable {
		s.Log.Warn("page failed", "route", c.FullPath(), "error", err)
		p.Message = "That did not work; try again in a moment. The cause: " + p.Message
	}
	return p
}

func invalid(field, message string) error { return &experiments.Error{Field: field, Message: message} }
