package reporting

import (
	"context"
	"errors"
	"slices"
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
	// Report is nil unless it found harm, or raised an alarm.
	Report *report.Report `json:"report,omitempty"`
	// Action says what was done about it. Untold is set until that has been announced.
	Action string `json:"action,omitempty"`
	Untold bool   `json:"untold,omitempty"`
	// ToldAlarms has those that checks have announced. An alarm on the edge of its interval comes and goes, and must
	// not be announced each time.
	ToldAlarms []ToldAlarm `json:"told_alarms,omitempty"`
}

// ToldAlarm is the alarms of one phase about one treatment.
type ToldAlarm struct {
	Phase   int    `json:"phase"`
	Variant string `json:"variant"`
}

// HasNewAlarm reports whether the check raises an alarm that no check has announced.
func (c *HarmCheck) HasNewAlarm() bool {
	return c.Report != nil && c.Report.Verdict.Alarm != nil && !slices.Contains(c.ToldAlarms, c.alarm())
}

// MarkTold records that the check has been announced. It forgets the alarms of earlier phases.
func (c *HarmCheck) MarkTold() {
	c.Untold = false
	if c.HasNewAlarm() {
		isPast := func(told ToldAlarm) bool { return told.Phase != c.Report.Phase }
		c.ToldAlarms = append(slices.DeleteFunc(c.ToldAlarms, isPast), c.alarm())
	}
}

func (c *HarmCheck) alarm() ToldAlarm {
	return ToldAlarm{Phase: c.Report.Phase, Variant: c.Report.Verdict.Alarm.Variant}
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
	if v.Decision != report.Rollback {
		v.Decision = report.Continue
		v.DecidedBy = ""
	}
}
