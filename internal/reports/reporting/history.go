package reporting

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// withRamps gives a phase that the first release opened what later ones record
// as they go: its changes of traffic and of rule. The catalog's history has them.
func (r *Reporter) withRamps(ctx context.Context, e experiments.Experiment, phase int) (experiments.Experiment, error) {
	if len(e.Phases[phase-1].Ramps) > 0 {
		return e, nil
	}
	documents, err := r.Store.History(ctx, e.Key)
	if err != nil {
		return e, fmt.Errorf("read the history of %s: %w", e.Key, err)
	}
	e.Phases = slices.Clone(e.Phases)
	p, rule := &e.Phases[phase-1], ""
	p.Changes = slices.Clone(p.Changes)
	for _, document := range documents {
		var entry struct {
			Time       time.Time
			Experiment experiments.Experiment
		}
		if err := json.Unmarshal(document, &entry); err != nil {
			return e, fmt.Errorf("read the history of %s: %w", e.Key, err)
		}
		version := entry.Experiment
		if version.Phase != phase {
			continue
		}
		edit := experiments.Change{Time: entry.Time, Field: "eligibility"}
		if len(p.Ramps) > 0 && version.Eligibility != rule && !entry.Time.Before(p.Start) && !slices.Contains(p.Changes, edit) {
			p.Changes = append(p.Changes, edit)
		}
		p.Ramps, rule = append(p.Ramps, experiments.Ramp{Time: entry.Time, Traffic: *version.Traffic, Sticky: version.Sticky}), version.Eligibility
	}
	slices.SortStableFunc(p.Changes, func(a, b experiments.Change) int { return a.Time.Compare(b.Time) })
	return e, nil
}

// holdoutOf returns the one that a phase had, or nil.
func (r *Reporter) holdoutOf(e experiments.Experiment, phase int) *experiments.Experiment {
	if key := cmp.Or(e.Phases[phase-1].Definition, &e.Definition).Holdout; key != "" {
		return r.Catalog.View().Find(key)
	}
	return nil
}
