package reporting

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

const harmFolder = "harm-checks"

// HarmCheck is an experiment's latest look for harm between daily reports. Each takes the place of the one before.
type HarmCheck struct {
	Time time.Time `json:"time"`
	// Report is nil unless it found harm.
	Report *report.Report `json:"report,omitempty"`
	// Action says what was done about it. Untold is set until that has been announced.
	Action string `json:"action,omitempty"`
	Untold bool   `json:"untold,omitempty"`
}

// LastHarmCheck is zero if there has been none.
func (r *Reporter) LastHarmCheck(ctx context.Context, key string) (HarmCheck, error) {
	check, err := store.GetJSON[HarmCheck](ctx, r.Store, harmFolder, key)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return check, err
}

// KeepHarmCheck stores one as the latest.
func (r *Reporter) KeepHarmCheck(ctx context.Context, key string, check HarmCheck) error {
	last, err := r.LastHarmCheck(ctx, key)
	if err == nil {
		err = store.PutJSON(ctx, r.Store, harmFolder, key, check)
	}
	if err != nil || last.Report == nil && check.Report == nil {
		return err
	}
	return r.noteChange(ctx, key, NoReport)
}

// FindHarm reads the deciding metrics, on the sequence alone. It returns nil unless a live treatment is harmful, and never a verdict to ship.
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
	if err != nil || len(made.Harmful()) == 0 {
		return nil, err
	}
	v, reasons := &made.Verdict, []string(nil)
	for _, key := range made.Treatments() {
		if v.Arms[key].Decision != report.Drop {
			delete(v.Arms, key)
		}
	}
	for _, key := range made.Harmful() {
		reasons = append(reasons, v.Arms[key].Reason)
	}
	if v.Variant, v.Reason = "", strings.Join(reasons, " "); v.Decision != report.Rollback {
		v.Decision, v.DecidedBy = report.Continue, ""
	}
	explainHold(made)
	return made, nil
}
