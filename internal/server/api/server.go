// Package api serves the HTTP routes.
package api

import (
	_ "embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/sticky"
	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// Config wires the routes.
type Config struct {
	Catalog  *catalog.Catalog
	Node     *ingest.Node
	Reporter *reporting.Reporter
	Syncer   *sources.Syncer
	Sticky   *sticky.Keeper
	Gate     *access.Gate
	// Engine is nil with a ClickHouse server.
	Engine *engine.Engine
	Now    func() time.Time
	Log    *slog.Logger
	// Stopping is closed when the service begins to shut down.
	Stopping <-chan struct{}
}

type server struct {
	Config
	lifecycle lifecycle.Manager
	meters    *meters
	// rarely keeps a sender from filling the log.
	rarely rate.Sometimes
}

//go:embed openapi.yaml
var openAPI []byte

func init() { gin.SetMode(gin.ReleaseMode) }

// New returns the service's router.
func New(c Config) *gin.Engine {
	s := &server{Config: c, meters: newMeters(c), rarely: rate.Sometimes{Interval: time.Minute}}
	s.lifecycle = lifecycle.Manager{Catalog: c.Catalog, Reporter: c.Reporter}
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RemoteIPHeaders = []string{"X-Forwarded-For"}
	_ = router.SetTrustedProxies(c.Gate.Allowances.Proxies) // the Gate has checked them
	router.Use(s.observe)
	router.NoRoute(s.handle(func(*gin.Context) error { return refuse(http.StatusNotFound, "", "there is no such route") }))
	router.NoMethod(s.handle(func(c *gin.Context) error {
		return refuse(http.StatusMethodNotAllowed, "", "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	router.GET("/healthz", func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) })
	router.GET("/readyz", s.handle(s.ready))

	router.POST("/v1/assign", s.openToPages(s.assign))
	router.POST("/v1/events", s.openToPages(s.events))
	router.OPTIONS("/v1/assign", s.handle(s.preflight))
	router.OPTIONS("/v1/events", s.handle(s.preflight))

	sdk := router.Group("/", s.require(access.Decide))
	sdk.POST("/v1/assignments", s.handle(s.assignments))
	sdk.POST("/v1/interleave", s.handle(s.interleave))
	sdk.GET("/v1/snapshot", s.handle(refuseForeignLink), s.handle(s.snapshot))
	sdk.POST("/ofrep/v1/evaluate/flags/:key", s.evaluateFlag)
	sdk.POST("/ofrep/v1/evaluate/flags", s.handle(s.evaluateFlags))
	for path, kind := range segmentRoutes {
		router.POST(path, s.segmentRoute(kind))
	}

	read := router.Group("/", s.require(access.Read))
	read.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", openAPI) })
	read.GET("/metrics", gin.WrapH(s.meters.handler))
	read.GET("/v1/experiments", s.handle(s.listExperiments))
	read.GET("/v1/experiments/:key", s.handle(s.getExperiment))
	read.GET("/v1/experiments/:key/history", s.handle(s.history))
	read.GET("/v1/experiments/:key/applied", s.handle(s.getApplied))
	read.POST("/v1/experiments/:key/explain", s.handle(s.explain))
	read.GET("/v1/experiments/:key/reports", s.handle(s.listReports))
	read.GET("/v1/experiments/:key/reports/:date", s.handle(s.getReport))
	read.GET("/v1/sources", s.handle(s.listSources))
	read.GET("/v1/metrics", s.handle(s.listMetrics))
	read.GET("/v1/metrics/:name", s.handle(s.getMetric))
	read.GET("/v1/results", s.handle(s.listResults))

	change := router.Group("/", s.require(access.Change))
	change.PUT("/v1/experiments/:key", s.handle(s.putExperiment))
	change.PUT("/v1/experiments/:key/applied", s.handle(s.putApplied))
	for action, readAction := range actions {
		change.POST("/v1/experiments/:key/"+action, s.handle(s.act(readAction)))
	}
	change.POST("/v1/experiments/:key/reweight", s.handle(s.reweight))
	change.POST("/v1/experiments/:key/reports", s.handle(s.makeReport))
	change.PUT("/v1/metrics/:name", s.handle(s.putMetric))
	change.DELETE("/v1/metrics/:name", s.handle(s.deleteMetric))

	admin := router.Group("/", s.require(access.Administer))
	admin.GET("/v1/experiments/:key/export", s.handle(refuseForeignLink), s.handle(s.export))
	admin.POST("/v1/imports", s.handle(s.importFiles))
	admin.POST("/v1/sources/:name/sync", s.handle(s.syncSource))
	return router
}

// ready asks nothing of ClickHouse or the store: a node can decide without them.
func (s *server) ready(c *gin.Context) error {
	select {
	case <-s.Stopping:
		return refuse(http.StatusServiceUnavailable, "", "the service is shutting down")
	default:
		c.JSON(http.StatusOK, gin.H{"status": "ready"})
		return nil
	}
}
