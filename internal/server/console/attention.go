package console

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// concern is a reason to look at an experiment.
type concern struct {
	// Name is its value in the list's address. Tone is a class of the style sheet.
	Name, Label, Tone string
	holds             func(*listRow) bool
}

// concerns are in order of urgency.
var concerns = []concern{
	{"rollback", "Roll back", "fail", func(r *listRow) bool { return r.serves() && r.harms() }},
	{"alarm", "Alarm", "fail", (*listRow).hasAlarm},
	{"degraded", "Degraded", "fail", func(r *listRow) bool { return r.isLive() && r.decision() == report.Degraded }},
	{"invalid", "Invalid", "fail", func(r *listRow) bool { return r.isLive() && r.decision() == report.Invalid }},
	{"harmed", "Harms a group", "fail", (*listRow).harmsAGroup},
	{"auto-paused", "Paused automatically", "warn", func(r *listRow) bool { return r.autoPaused }},
	{"held", "Held", "warn", func(r *listRow) bool { return r.isLive() && r.Report != nil && r.Report.Verdict.Held }},
	{"ship", "Ready to ship", "ok", func(r *listRow) bool { return r.isLive() && r.decision() == report.Ship && r.OutOfDate == "" }},
	{"drift", "Answers drift", "warn", func(r *listRow) bool { return r.announces(report.Drifting) }},
	{"unjudged", "No longer judged", "warn", func(r *listRow) bool { return r.announces(report.Unjudged) }},
	{"overdue", "Past its last day", "warn", (*listRow).isOverdue},
	{"no-traffic", "No traffic", "warn", (*listRow).isIdle},
	{"stale", "Stale source", "warn", func(r *listRow) bool { return r.isLive() && r.onStaleSource }},
}

// listRow is an experiment and the latest report of its present phase.
type listRow struct {
	*experiments.Experiment
	// Report and harm are nil where there is none. harm is later than the Report.
	Report *archive.PhaseDigest
	harm   *archive.Summary
	// trial is the Report or, in a watched rollout, that of the last phase which compared variants.
	trial *archive.PhaseDigest
	// Unread says that the store did not give the report.
	Unread, onStaleSource bool
	fromHistory
	// concerns has a bit for each that holds.
	concerns uint
}

// fromHistory is what only an experiment's history can tell.
type fromHistory struct {
	OutOfDate  string
	autoPaused bool
}

// isLive reports whether its present phase is open.
func (r *listRow) isLive() bool {
	return r.Status == experiments.Running || r.Status == experiments.Paused || r.watchesARollout()
}

func (r *listRow) watchesARollout() bool {
	return r.Status == experiments.Stopped && r.Phases[r.Phase-1].End.IsZero()
}

func (r *listRow) serves() bool {
	return r.Status == experiments.Running || r.Status == experiments.Stopped && r.Winner != ""
}

func (r *listRow) decision() report.Decision {
	if r.Report == nil {
		return ""
	}
	return r.Report.Verdict.Decision
}

func (r *listRow) announces(sign report.Sign) bool {
	return r.isLive() && r.Report != nil && slices.Contains(r.Report.Verdict.Signs, sign)
}

// trialPhase is the present phase or, in a watched rollout, the last that compared variants.
func (r *listRow) trialPhase() int {
	phase := r.Phase
	for r.Phases[phase-1].Watched != nil {
		phase--
	}
	return phase
}

// harms reports whether a treatment that units still get has been found harmful.
func (r *listRow) harms() bool {
	latest := cmp.Or(r.harm, r.summary())
	if latest == nil {
		return false
	}
	// A round of a search is only rolled back whole.
	if r.Tuning != nil && latest.Verdict.Decision != report.Rollback {
		return false
	}
	for _, treatment := range r.Variants[1:] {
		if r.gives(treatment.Key) && latest.Verdict.FindsHarmful(treatment.Key) {
			return true
		}
	}
	return false
}

// gives reports whether units get a treatment while the experiment serves any.
func (r *listRow) gives(treatment string) bool {
	return r.Weights()[treatment] > 0 && r.Winner == "" || r.Winner == treatment
}

// harmsAGroup reports whether a treatment that is still on trial, or has been rolled out, harms one.
func (r *listRow) harmsAGroup() bool {
	isGiven := func(h report.HarmedGroup) bool { return r.gives(h.Variant) }
	return (r.isLive() || r.serves()) && r.trial != nil && slices.ContainsFunc(r.trial.Verdict.Harmed, isGiven)
}

// hasAlarm reports whether an alarm names a treatment that units get, or will get once the experiment is resumed.
func (r *listRow) hasAlarm() bool {
	latest := cmp.Or(r.harm, r.summary())
	if latest == nil || latest.Verdict.Alarm == nil {
		return false
	}
	treatment := latest.Verdict.Alarm.Variant
	return r.isLive() && r.Weights()[treatment] > 0 || r.serves() && r.Winner == treatment
}

func (r *listRow) summary() *archive.Summary {
	if r.trial == nil {
		return nil
	}
	return &r.trial.Summary
}

// isOverdue leaves out an experiment with nothing to decide, such as a holdout, which may run for ever.
func (r *listRow) isOverdue() bool {
	if !r.isLive() || r.Report == nil || r.Decision.Primary == "" || r.WatchedIn(r.Phase) != nil {
		return false
	}
	return r.Report.Days > float64(*r.Decision.MaxDays) || r.decision() == report.Inconclusive
}

// isIdle leaves out a day that the start or a pause cut into.
func (r *listRow) isIdle() bool {
	if r.Status != experiments.Running && !r.watchesARollout() || r.Report == nil || !r.Report.Idle {
		return false
	}
	since := r.Phases[r.Phase-1].Start
	for _, pause := range r.Phases[r.Phase-1].Pauses {
		since = pause.End
	}
	return r.Report.AsOf.Sub(since) >= 23*time.Hour
}

// Concerns lists those that the verdict's own badge does not tell.
func (r *listRow) Concerns() (held []concern) {
	for i, c := range concerns {
		if r.concerns&(1<<i) != 0 && c.Name != string(r.decision()) {
			held = append(held, c)
		}
	}
	return held
}

// historyMemo spares the list a reading of each history, which says the same until the experiment or its report changes.
type historyMemo struct {
	sync.Mutex
	byKey map[string]memoEntry
}

type memoEntry struct {
	version, reported int
	fromHistory
}

func (s *console) readHistory(ctx context.Context, row *listRow) (err error) {
	entry := memoEntry{version: row.Version, reported: row.Version}
	if row.Report != nil {
		entry.reported = row.Report.Version
	}
	if row.Status != experiments.Paused && entry.reported >= entry.version {
		return nil
	}
	s.histories.Lock()
	defer s.histories.Unlock()
	if known := s.histories.byKey[row.Key]; known.version == entry.version && known.reported == entry.reported {
		row.fromHistory = known.fromHistory
		return nil
	}
	if entry.OutOfDate, err = s.Reporter.Overtaken(ctx, *row.Experiment, row.Phase, entry.reported); err == nil && row.Status == experiments.Paused {
		var history []catalog.Entry
		history, err = s.Catalog.History(ctx, row.Key)
		for _, h := range history {
			isAutomatic := h.Action == catalog.AutoPause
			entry.autoPaused = isAutomatic || entry.autoPaused && h.Action != "pause"
		}
	}
	if err == nil {
		row.fromHistory, s.histories.byKey[row.Key] = entry.fromHistory, entry
	}
	return err
}

// listRows has every experiment, also while the store is away. stale names the sources that are.
func (s *console) listRows(ctx context.Context, stale []string) []listRow {
	all := s.Catalog.View().All
	digests, err := s.Reporter.Archive.Digests(ctx, all)
	rows := make([]listRow, len(all))
	for i := range all {
		row := &rows[i]
		if row.Experiment = &all[i]; row.Phase == 0 {
			continue
		}
		// A report of an earlier phase is not about the present one.
		d := digests[row.Key]
		if row.Unread = d == nil; row.Unread {
			continue
		}
		row.Report, row.trial = d.Of(row.Phase), d.Of(row.trialPhase())
		isOfTrial := d.Harm != nil && d.Harm.Phase == row.trialPhase()
		if isOfTrial && (row.trial == nil || row.trial.AsOf.Before(d.Harm.AsOf)) {
			row.harm = d.Harm
		}
		row.onStaleSource = row.Report != nil && slices.ContainsFunc(row.Report.Sources, func(name string) bool { return slices.Contains(stale, name) })
		if err == nil && row.Status != experiments.Archived {
			err = s.readHistory(ctx, row)
		}
		if row.onStaleSource && row.isLive() && row.decision() == report.Ship {
			row.OutOfDate = cmp.Or(row.OutOfDate, "A source that it reads has gone stale since.")
		}
		for bit, c := range concerns {
			if c.holds(row) {
				row.concerns |= 1 << bit
			}
		}
	}
	if err != nil {
		s.Log.Warn("the list lacks some reports", "error", err)
	}
	return rows
}
