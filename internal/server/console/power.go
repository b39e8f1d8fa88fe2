package console

import (
	"context"
	"html/template"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// planTimeout keeps a draft's page, and its Start button, within reach while ClickHouse is slow.
const planTimeout = 5 * time.Second

// planView says what a draft could find, and what would shorten it.
type planView struct {
	Body template.HTML
	// Lacking says why there is no Body.
	Lacking string
}

// planOf is nil unless the experiment is a draft with a primary.
func (s *console) planOf(ctx context.Context, e experiments.Experiment) *planView {
	if e.Status != experiments.Draft || e.Decision.Primary == "" || e.Design.Is(experiments.Watch) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	body, err := s.drawPlan(ctx, e)
	if err != nil {
		return &planView{Lacking: err.Error()}
	}
	return &planView{Body: body}
}

func (s *console) drawPlan(ctx context.Context, e experiments.Experiment) (template.HTML, error) {
	basis, err := power.BasisOf(ctx, s.Reporter, e, "", power.Correlations{})
	if err != nil {
		return "", err
	}
	answers, err := basis.Solve()
	if err != nil {
		return "", err
	}
	return render.SectionsFragment(basis.Sections(answers))
}
