package reporting

import (
	"context"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

// FindHarm reads the deciding metrics, on the sequence alone. It returns nil unless a live treatment is harmful or
// raises an alarm, and never a verdict to ship.
func (r *Reporter) FindHarm(ctx context.Context, e experiments.Experiment) (*report.Report, error) {
	now := r.Now()
	behind, err := r.Settle(ctx, now)
	if err != nil {
		return nil, err
	}
	made, err := r.analysePhase(ctx, e, analysisOf{phase: e.Phase, asOf: now, behind: behind, harmOnly: true})
	if err == nil && e.Tuning != nil {
		err = search.Review(e, []*report.Report{made}) // a round that searches is rolled back on fewer grounds
		made.Tuning = nil
	}
	if err != nil || len(made.Harmful()) == 0 && made.Verdict.Alarm == nil {
		return nil, err
	}
	keepOnlyHarm(made)
	return made, nil
}

// keepOnlyHarm takes from a verdict all that a harm check may not say.
func keepOnlyHarm(made *report.Report) {
	v := &made.Verdict
	var reasons []string
	for _, key := range made.Harmful() {
		reasons = append(reasons, v.Arms[key].Reason)
	}
	// Only the verdict's own reason tells of an alarm or a hold, and it recommends no treatment then.
	if v.Alarm == nil && !v.Held {
		v.Reason = strings.Join(reasons, " ")
	}
	for _, key := range made.Treatments() {
		if v.Arms[key].Decision != report.Drop {
			delete(v.Arms, key)
		}
	}
	v.Variant = ""
	v.Harmed = nil // a check reads only some of the segments
	if v.Decision != report.Rollback {
		v.Decision = report.Continue
		v.DecidedBy = ""
	}
}
