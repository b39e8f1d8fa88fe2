package daily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// basis is a cheap summary of the changes for which a report is made again: edits, corrections and syncs. When it
// changes, remakeLatest looks closer. Events that merely come late are no part of it, and wait for the next day's
// report.
type basis struct {
	// Version is the experiment's.
	Version int `json:"version"`
	// LastCorrection is the ID of the latest correction of any events, or empty.
	LastCorrection string `json:"correction,omitempty"`
	// Loads changes whenever a source is synced or forgotten.
	Loads int64 `json:"synced,omitempty"`
}

func (t *turn) presentBasis(ctx context.Context) (basis, error) {
	b := basis{Version: t.experiment.Version}
	corrections, err := ledger.CorrectionIDs(ctx, t.Reporter.Store)
	if err != nil {
		return b, err
	}
	if len(corrections) > 0 {
		b.LastCorrection = slices.Max(corrections)
	}
	sources, err := synced.States(ctx, t.Reporter.Store)
	for _, load := range synced.Published(sources) {
		b.Loads ^= int64(load)
	}
	return b, err
}

// remakeLatest looks at the two reports that people go by: the last day's, which was announced, and the newest, which a
// person may have asked for since. It makes each again if something that it rests on has changed.
func (t *turn) remakeLatest(ctx context.Context) error {
	if err := t.finishRemake(ctx); err != nil { // one that an earlier turn began
		return err
	}
	if t.done.Basis == t.basis {
		return nil
	}
	if t.done.Basis == (basis{}) { // the first turn: the table for dashboards may lack reports that are stored already
		t.Reporter.CopyResults(ctx, t.experiment.Key, reporting.NoReport)
	}
	var lookedAt reporting.Name
	for _, name := range []reporting.Name{t.done.lastDay(), reporting.Latest} {
		stored, err := t.Reporter.Stored(ctx, t.experiment.Key, name)
		switch {
		case errors.Is(err, store.ErrNotFound):
			continue
		case err != nil:
			return err
		case reporting.NameOf(stored) == lookedAt: // both names stand for one report
			continue
		}
		lookedAt = reporting.NameOf(stored)
		if err := t.remakeIfChanged(ctx, stored); err != nil {
			return err
		}
	}
	t.done.Basis = t.basis
	return t.saveProgress(ctx)
}

// remake is a report that is being made again. The new report takes the place of the stored one, so what that said, and
// why it is out of date, is saved first. Otherwise a kill in between would lose the change of verdict.
type remake struct {
	Phase    int             `json:"phase"`
	AsOf     time.Time       `json:"as_of"`
	Decision report.Decision `json:"decision"`
	Variant  string          `json:"variant,omitempty"`
	// Causes has a clause on each change.
	Causes []string `json:"causes"`
}

func (t *turn) remakeIfChanged(ctx context.Context, stored *report.Report) error {
	causes, err := t.changesSince(ctx, stored)
	if err != nil || len(causes) == 0 {
		return err
	}
	t.done.Remaking = &remake{
		Phase:    stored.Phase,
		AsOf:     stored.AsOf,
		Decision: stored.Verdict.Decision,
		Variant:  stored.Verdict.Variant,
		Causes:   causes,
	}
	if err := t.saveProgress(ctx); err != nil {
		return err
	}
	return t.finishRemake(ctx)
}

// finishRemake makes the report of progress.Remaking, if there is one, and leaves a notice if its verdict has changed.
func (t *turn) finishRemake(ctx context.Context) error {
	old := t.done.Remaking
	if old == nil {
		return nil
	}
	remade, err := t.publishDay(ctx, reporting.Scope{AsOf: old.AsOf, Phase: old.Phase, Shipped: t.now})
	if err != nil {
		return err
	}
	t.done.Remaking = nil
	t.done.RemakeNotice = cmp.Or(t.done.RemakeNotice, old.notice(remade))
	return nil
}

// notice is empty if the new report has the same verdict.
func (old *remake) notice(remade *report.Report) string {
	was, now := string(old.Decision), string(remade.Verdict.Decision)
	if old.Decision == remade.Verdict.Decision {
		if old.Variant == remade.Verdict.Variant {
			return ""
		}
		was += " " + old.Variant
		now += " " + remade.Verdict.Variant
	}
	return fmt.Sprintf("Correction: the verdict of %s was %s, now %s, because %s.",
		remade.Date, was, now, strings.Join(old.Causes, "; "))
}

// changesSince has a clause on each change that bears on a stored report: to its events, its metrics or its sources.
func (t *turn) changesSince(ctx context.Context, stored *report.Report) ([]string, error) {
	corrections, err := t.Reporter.Corrections(ctx, t.experiment, stored, t.done.Basis.LastCorrection)
	if err != nil {
		return nil, err
	}
	edits, err := t.Reporter.EditsSince(ctx, t.experiment, stored.Phase, stored.Version)
	if err != nil {
		return nil, err
	}
	syncs, err := t.syncsSince(ctx, stored)
	return slices.Concat(corrections, edits, syncs), err
}

// syncsSince has a clause on each source that has been synced or forgotten since a report was made. It has none while
// a day is due, whose report is about to take this one's place.
//
// Sources go on being synced for ever. So the closing report of a phase stays as it is, unless it was made without a
// sync that it needed.
func (t *turn) syncsSince(ctx context.Context, stored *report.Report) (clauses []string, err error) {
	if len(t.daysDue()) > 0 {
		return nil, nil
	}
	phase := t.experiment.Phases[stored.Phase-1]
	isClosing := !phase.End.IsZero() && !stored.AsOf.Before(lastWindowCloses(t.experiment, phase))
	present, err := t.Reporter.SourcesOf(ctx, t.experiment, stored)
	if err != nil {
		return nil, err
	}
	for _, source := range present {
		then, wasRead := sourceNamed(stored, source.Name)
		hasNewLoad := source.Published != nil && !source.Published.Began.Equal(then.Synced)
		neededSync := wasRead && (then.Stale || then.Synced.Before(stored.AsOf))
		if hasNewLoad && (!isClosing || neededSync) {
			clauses = append(clauses, fmt.Sprintf("the source %s was synced", source.Name))
		}
	}
	for _, then := range stored.Sources {
		isGone := !slices.ContainsFunc(present, func(source synced.State) bool { return source.Name == then.Name })
		if isGone && (!isClosing || then.Stale) {
			clauses = append(clauses, fmt.Sprintf("it no longer reads the source %s", then.Name))
		}
	}
	return clauses, nil
}

func sourceNamed(r *report.Report, name string) (_ report.Source, found bool) {
	for _, source := range r.Sources {
		if source.Name == name {
			return source, true
		}
	}
	return report.Source{}, false
}
