package daily

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const progressFolder = "daily"

// progress is how far the job has got with one experiment. It is stored, so its JSON names must stay.
type progress struct {
	// ReportedUntil is the end of the last day that has its report. LastPhase and LastDate name that report.
	ReportedUntil time.Time `json:"reported,omitzero"`
	LastPhase     int       `json:"phase,omitempty"`
	LastDate      string    `json:"latest,omitempty"`
	// EndingsUntil is the as-of time of the last report on a phase that had ended.
	EndingsUntil time.Time `json:"endings,omitzero"`

	// ActedOnDate is that of the last report that the rules were applied to. actedOnVerdict is what that report said
	// then. ActionNotice says what was done about it, and about any earlier report that the webhook has not heard of.
	ActedOnDate string `json:"acted_on,omitempty"`
	actedOnVerdict
	ActionNotice string `json:"action,omitempty"`
	// AnnouncedDate is that of the last report that was sent to the webhook.
	AnnouncedDate string `json:"announced,omitempty"`

	// Seen is as things stood when stored reports were last set against their inputs.
	Seen revisions `json:"seen,omitzero"`
	// Remaking is nil except while one of those reports is being made again.
	Remaking *remake `json:"remaking,omitempty"`
	// RemakeNotice says how that has changed the report's verdict. It is empty once it has been announced.
	RemakeNotice string `json:"correction,omitempty"`

	// Backfill is nil except in the first day after a backdated start.
	Backfill *backfill `json:"backfill,omitempty"`

	beforeInputs
}

// beforeInputs is what an earlier release kept here, in the place of each report's Inputs. It is never changed.
type beforeInputs struct {
	Basis struct {
		LastCorrection string `json:"correction,omitempty"`
	} `json:"basis,omitzero"`
	// KnownBackdated has the times of the backdated changes for which reports had been made again. That was yet to be
	// done for those after RemakeAfter, unless it is zero.
	KnownBackdated []time.Time `json:"declared,omitempty"`
	RemakeAfter    time.Time   `json:"outdated,omitzero"`
}

// fillIn gives a report of such a release its Inputs, as far as they are known.
func (b beforeInputs) fillIn(stored *report.Report) {
	if stored.Inputs != nil {
		return
	}
	stored.Inputs = &report.Inputs{Version: stored.Version, Correction: b.Basis.LastCorrection}
	for _, changed := range b.KnownBackdated {
		if changed.Before(stored.AsOf) && (b.RemakeAfter.IsZero() || changed.Before(b.RemakeAfter)) {
			stored.Inputs.Backdated++
		}
	}
}

// actedOnVerdict is as much of a verdict as it takes to tell whether a new one calls for another action.
type actedOnVerdict struct {
	Decision report.Decision `json:"decision,omitempty"`
	Held     bool            `json:"held,omitempty"`
	// FirmArms counts the treatments whose harm showed although the verdict was held.
	FirmArms int `json:"firm,omitempty"`
	// Harmful lists the treatments that were to be dropped. It is nil, not empty, where an earlier release stored the
	// verdict and did not say which.
	Harmful []string `json:"harmful,omitzero"`
	// Alarmed is the treatment that an alarm named, or empty.
	Alarmed string `json:"alarmed,omitempty"`
}

func verdictOf(r *report.Report) actedOnVerdict {
	v := actedOnVerdict{Decision: r.Verdict.Decision, Held: r.Verdict.Held}
	v.Harmful = append([]string{}, r.Harmful()...)
	if alarm := r.Verdict.Alarm; alarm != nil {
		v.Alarmed = alarm.Variant
	}
	for _, arm := range r.Verdict.Arms {
		if arm.Firm {
			v.FirmArms++
		}
	}
	return v
}

// callsForMoreThan reports whether v may call for an action that an earlier verdict on the same day did not: it decides
// otherwise, holds less back, finds harm in another treatment, or has a new alarm.
func (v actedOnVerdict) callsForMoreThan(earlier actedOnVerdict) bool {
	holdsLess := earlier.Held && (!v.Held || v.FirmArms > earlier.FirmArms)
	findsNewHarm := earlier.Harmful != nil && hasNewTreatment(v.Harmful, earlier.Harmful)
	hasNewAlarm := v.Alarmed != "" && v.Alarmed != earlier.Alarmed
	return v.Decision != earlier.Decision || holdsLess || findsNewHarm || hasNewAlarm
}

// The last day's report is first acted on, and then announced. So a day that has been announced needs no action.

func (p *progress) needsAction() bool { return p.ActedOnDate != p.LastDate }

func (p *progress) needsAnnouncing() bool { return p.AnnouncedDate != p.LastDate }

// reopenDay has the last day acted on and announced once more.
func (p *progress) reopenDay() {
	p.dropAnnouncedNotice()
	p.ActedOnDate = ""
	p.AnnouncedDate = ""
}

// dropAnnouncedNotice forgets the ActionNotice if the webhook has heard it.
func (p *progress) dropAnnouncedNotice() {
	if p.ActedOnDate != "" && p.AnnouncedDate == p.ActedOnDate {
		p.ActionNotice = ""
	}
}

// lastDay names the report of the last day that has one. archive.Latest may be newer, if a person has asked for one.
func (p *progress) lastDay() archive.Name {
	return archive.Name{Phase: p.LastPhase, Date: p.LastDate}
}

// readProgress returns the zero progress for an experiment that has none yet.
func (j *Job) readProgress(ctx context.Context, key string) (progress, error) {
	done, err := store.GetJSON[progress](ctx, j.Reporter.Archive.Store, progressFolder, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return done, fmt.Errorf("read the job's progress: %w", err)
	}
	return done, nil
}

func (t *turn) saveProgress(ctx context.Context) error {
	return store.PutJSON(ctx, t.Reporter.Archive.Store, progressFolder, t.experiment.Key, t.done)
}
