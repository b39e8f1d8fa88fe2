package console

import (
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const comingBlocks, mostRegions = 36, 50

type scheduleView struct {
	// Regions is nil for a switchback with one.
	Regions *input
	// Drawing is empty while no block is to come, or no region is known.
	Drawing template.HTML
}

// showSchedule draws a switchback's present block and those to come.
func (s *console) showSchedule(c *gin.Context, e experiments.Experiment) error {
	if !plan.DesignOf(e.Definition).Traits().HasBlocks {
		return &problem{status: http.StatusNotFound, Message: e.Key + " is no switchback, so it has no schedule."}
	}
	view, regions := new(scheduleView), []string{""}
	var err error
	if e.Design.By != "" {
		if regions, err = s.regionsToDraw(c, e); err != nil {
			return err
		}
		view.Regions = &input{Name: "regions", Label: "Values of " + e.Design.By + ", one on each line", Value: strings.Join(regions, "\n"), Lines: 4}
	}
	if len(regions) > 0 && (e.Status == experiments.Running || e.Status == experiments.Paused) {
		if view.Drawing, err = drawComing(e, regions, s.Now()); err != nil {
			return err
		}
	}
	return s.show(c, "schedule", s.pageOf(c, e, "Schedule", view))
}

// regionsToDraw gives those that were asked for, or else those of the latest report.
func (s *console) regionsToDraw(c *gin.Context, e experiments.Experiment) (regions []string, _ error) {
	for line := range strings.Lines(c.Query("regions")) {
		if region := strings.TrimSpace(line); region != "" && len(regions) < mostRegions && !slices.Contains(regions, region) {
			regions = append(regions, region)
		}
	}
	if regions != nil {
		return regions, nil
	}
	latest, err := s.Reporter.Archive.Stored(c.Request.Context(), e.Key, archive.Latest)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err == nil && latest.Design != nil && latest.Design.Schedule != nil {
		for _, region := range latest.Design.Schedule.Regions {
			regions = append(regions, region.Key)
		}
	}
	return regions, err
}

func drawComing(e experiments.Experiment, regions []string, now time.Time) (template.HTML, error) {
	phase, err := plan.NewPhase(e, e.Phase, now)
	if err != nil {
		return "", err
	}
	first := phase.Blocks.At(now.UnixNano())
	schedule := report.Schedule{First: first, Start: time.Unix(0, phase.Blocks.Span(first).From), BlockSeconds: time.Duration(e.Design.Block).Seconds()}
	for _, name := range regions {
		region := report.Region{Key: name}
		for ahead := range comingBlocks {
			region.Variants = append(region.Variants, phase.Blocks.Arm(plan.Cluster{Name: name, Block: first + ahead}))
		}
		schedule.Regions = append(schedule.Regions, region)
	}
	var variants []string
	for _, v := range e.Variants {
		variants = append(variants, v.Key)
	}
	return render.ScheduleFragment(schedule, variants)
}
