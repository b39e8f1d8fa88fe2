// Package lifecycle changes experiments, and says what each change should be known to do.
// The API and the console only read their requests, and call it.
package lifecycle

import (
	"context"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// Manager makes the changes.
type Manager struct {
	Catalog  *catalog.Catalog
	Reporter *reporting.Reporter
}

// Result is what came of a change.
type Result struct {
	Experiment experiments.Experiment
	// Warning is what whoever made the change should know, or is empty.
	Warning string
	// Created is set by Save for a new experiment.
	Created bool
	// Moved is set by a reweight. It is about the share of enrolled units whose variant changes.
	Moved *float64
}

// Do carries an action out, and records it in history.
func (m Manager) Do(ctx context.Context, request catalog.Request, action Action) (Result, error) {
	step := action.step
	if action.withStorage != nil {
		step = action.withStorage(ctx, m)
	}
	var before experiments.Experiment
	remembering := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		before = e
		return step(e, now)
	}
	after, err := m.Catalog.Change(ctx, request, action.name, remembering)
	if err != nil {
		return Result{}, err
	}
	warning := m.warning(before, after)
	if after.Winner != "" && after.Winner != before.Winner {
		warning = strings.TrimSpace(m.HarmWarnings(ctx, before)[after.Winner] + " " + warning)
	}
	return Result{Experiment: after, Warning: warning}, nil
}

// WarningBefore is what to know before an action is done. It is empty for one that would be refused.
// It reads and writes no storage, so a page can ask it for each of its buttons.
func (m Manager) WarningBefore(e experiments.Experiment, action Action) string {
	if action.step == nil {
		return ""
	}
	after, err := action.step(e, m.Catalog.Now())
	if err != nil {
		return ""
	}
	warning := m.warning(e, after)
	if action.lastChanceToEdit {
		return withAdvice(e.Definition, warning)
	}
	return warning
}

// Save creates an experiment, or edits it within its phase.
func (m Manager) Save(ctx context.Context, request catalog.Request, d experiments.Definition) (Result, error) {
	before, _ := m.Catalog.View().Get(request.Key) // there is none before it is created
	after, created, err := m.Catalog.Put(ctx, request, d)
	if err != nil {
		return Result{}, err
	}
	warning := withAdvice(after.Definition, m.warning(before, after))
	return Result{Experiment: after, Warning: warning, Created: created}, nil
}

// withAdvice puts the doubts about a valid definition before a warning.
func withAdvice(d experiments.Definition, warning string) string {
	return strings.TrimSpace(strings.Join(append(advice.On(d), warning), " "))
}
