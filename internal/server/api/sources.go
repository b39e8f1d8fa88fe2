package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
)

func (s *server) listSources(c *gin.Context) error {
	statuses, err := synced.Statuses(c.Request.Context(), s.Catalog.Store, s.Now())
	if err == nil {
		c.PureJSON(http.StatusOK, gin.H{"sources": statuses})
	}
	return err
}

// syncSource answers once the sync has ended.
func (s *server) syncSource(c *gin.Context) error {
	var in struct {
		DryRun     bool `json:"dry_run"`
		Full       bool `json:"full"`
		AcceptDrop bool `json:"accept_drop"`
	}
	if err := withDocument(c, func(body []byte) error { return strict.Decode(body, &in) }); err != nil {
		return err
	}
	source, err := s.Syncer.Find(c.Param("name"))
	if err != nil {
		return err
	}
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	summary, err := s.Syncer.Sync(c.Request.Context(), source, sources.Options{DryRun: in.DryRun, Full: in.Full, AcceptDrop: in.AcceptDrop})
	if err != nil {
		return err
	}
	c.PureJSON(http.StatusOK, summary)
	return nil
}

// sourceMeters reads the store at each scrape, so every node tells of the syncs that any process made.
type sourceMeters struct{ Config }

var sourceGauges = []struct {
	*prometheus.Desc
	read func(synced.Status) float64
}{
	{sourceGauge("last_sync_timestamp_seconds", "When the source was last read with success, or 0."), func(s synced.Status) float64 { return float64(max(0, s.Synced.Unix())) }},
	{sourceGauge("last_sync_duration_seconds", "How long that took."), func(s synced.Status) float64 { return s.Seconds }},
	{sourceGauge("rows", "Events that reports have from the source."), func(s synced.Status) float64 { return float64(s.Rows) }},
	{sourceGauge("failed", "1 if its last sync failed."), func(s synced.Status) float64 { return oneIf[s.Error != ""] }},
	{sourceGauge("stale", "1 if it is stale."), func(s synced.Status) float64 { return oneIf[s.Stale] }},
}

var oneIf = map[bool]float64{true: 1}

func sourceGauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("evenhand_source_"+name, help, []string{"source"}, nil)
}

func (sourceMeters) Describe(descriptions chan<- *prometheus.Desc) {
	for _, g := range sourceGauges {
		descriptions <- g.Desc
	}
}

// Collect gives none while the store is away, which has a meter of its own.
func (m sourceMeters) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	statuses, _ := synced.Statuses(ctx, m.Catalog.Store, m.Now())
	for _, s := range statuses {
		for _, g := range sourceGauges {
			metrics <- prometheus.MustNewConstMetric(g.Desc, prometheus.GaugeValue, g.read(s), s.Name)
		}
	}
}
