package archive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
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
func (a *Archive) LastHarmCheck(ctx context.Context, key string) (HarmCheck, error) {
	check, err := store.GetJSON[HarmCheck](ctx, a.Store, harmFolder, key)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return check, err
}

// KeepHarmCheck stores one as the latest.
func (a *Archive) KeepHarmCheck(ctx context.Context, key string, check HarmCheck) error {
	last, err := a.LastHarmCheck(ctx, key)
	if err == nil {
		err = store.PutJSON(ctx, a.Store, harmFolder, key, check)
	}
	if err != nil || last.Report == nil && check.Report == nil {
		return err
	}
	return a.noteChange(ctx, key, NoReport)
}
