package console

import (
	"context"
	"html/template"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func dropping(treatments []string) experiments.Reweighting {
	change := experiments.Reweighting{Weights: map[string]float64{}}
	for _, key := range treatments {
		change.Weights[key] = 0
	}
	return change
}

// dropButton does what a report's heading asks for. It is empty where nothing is left to drop, or that cannot be done.
func (s *console) dropButton(c *gin.Context, e experiments.Experiment, r *report.Report) (template.HTML, error) {
	treatments := slices.DeleteFunc(r.ToDrop(), func(key string) bool { return e.Weights()[key] == 0 })
	if len(treatments) == 0 || r.Phase != e.Phase || !visitorOf(c).CanChange() {
		return "", nil
	}
	var button strings.Builder
	if after, moved, refusal := e.Reweight(dropping(treatments), s.Now()); refusal == nil {
		effect := plan.DescribeReweight(e, after, moved)
		data := map[string]any{"Experiment": e, "Treatments": treatments, "Effect": effect}
		if err := pages.ExecuteTemplate(&button, "drop", data); err != nil {
			return "", err
		}
	}
	return template.HTML(button.String()), nil
}

func (s *console) drop(c *gin.Context, e experiments.Experiment) error {
	err := s.change(c, e.Key, func(ctx context.Context, request catalog.Request) error {
		_, err := s.lifecycle.Reweight(ctx, request, dropping(c.PostFormArray("variant")), false)
		return err
	})
	if err == nil {
		return done(c, e.Key, "drop")
	}
	p := s.reportPage(c, e)
	p.Problem = s.problemOf(c, err)
	return s.show(c, "report", p)
}
