package api

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evenhand-ab/evenhand/experiments"
)

type meters struct {
	handler           http.Handler
	accepted, skipped prometheus.Counter
	decisions         map[experiments.Reason]prometheus.Counter
	requests          *prometheus.HistogramVec
	// succeeded holds each route's histogram for status 200, to spare hot routes the label look-up.
	succeeded sync.Map
}

func newMeters(c Config) *meters {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), sourceMeters{c})
	with := promauto.With(prometheus.WrapRegistererWithPrefix("evenhand_", registry))
	counter := func(name, help string, read func() int64) {
		with.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge := func(name, help string, read func() int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	counter("events_shipped_total", "Events inserted into ClickHouse.", c.Node.Shipped.Load)
	counter("events_lost_total", "Exposures that the spool could not take, and damaged stretches of it.", c.Node.Lost.Load)
	counter("ship_failures_total", "Attempts to ship that failed.", c.Node.Failures.Load)
	counter("store_failures_total", "Polls that could not reach the store.", c.Catalog.Failures.Load)
	counter("sticky_fallbacks_total", "Sticky decisions that went by the hash because the store was slow or away.", c.Sticky.Fallbacks.Load)
	if c.Engine != nil {
		counter("engine_hangs_total", "Times that the embedded ClickHouse stopped answering and was replaced.", c.Engine.Hangs.Load)
	}
	gauge("spool_bytes", "Bytes waiting to be shipped.", c.Node.Backlog)
	gauge("config_revision", "The revision that this node decides from.", func() int64 { return c.Catalog.View().Revision.Number })

	m := &meters{
		handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		accepted:  with.NewCounter(prometheus.CounterOpts{Name: "events_accepted_total", Help: "Events acknowledged on /v1/events and /v1/batch."}),
		skipped:   with.NewCounter(prometheus.CounterOpts{Name: "messages_skipped_total", Help: "Bad messages on /v1/batch."}),
		decisions: map[experiments.Reason]prometheus.Counter{},
		requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(25e-6, 4, 10),
		}, []string{"route", "status"}),
	}
	decisions := with.NewCounterVec(prometheus.CounterOpts{Name: "decisions_total", Help: "Decisions made over HTTP."}, []string{"reason"})
	for _, reason := range []experiments.Reason{
		experiments.Override, experiments.NotRunning, experiments.Sticky, experiments.Ineligible, experiments.Holdout,
		experiments.Rollout, experiments.NoCluster, experiments.Interleaved, experiments.OutsideLayer, experiments.OutsideTraffic, experiments.Dropped, experiments.Assigned,
	} {
		m.decisions[reason] = decisions.WithLabelValues(string(reason))
	}
	return m
}

func (m *meters) decided(reason experiments.Reason) {
	if counter := m.decisions[reason]; counter != nil {
		counter.Inc()
	}
}

func (m *meters) histogram(route string, status int) prometheus.Observer {
	if status != http.StatusOK {
		return m.requests.WithLabelValues(route, strconv.Itoa(status))
	}
	observer, known := m.succeeded.Load(route)
	if !known {
		observer = m.requests.WithLabelValues(route, "200")
		m.succeeded.Store(route, observer)
	}
	return observer.(prometheus.Observer)
}

// observe times every request, and answers for a handler that panics.
func (s *server) observe(c *gin.Context) {
	began := time.Now()
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // it is a panic's value
			panic(cause)
		} else if cause != nil {
			s.Log.Error("request panicked", "route", c.FullPath(), "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			c.AbortWithStatusJSON(http.StatusInternalServerError, gin.H{"error": refuse(http.StatusInternalServerError, "", "internal error; see the service's log")})
		}
		s.meters.histogram(c.FullPath(), c.Writer.Status()).Observe(time.Since(began).Seconds())
	}()
	c.Next()
}
