package daily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// remakeLatest looks at the two reports that people go by: the last day's, which was announced, and the newest, which a
// person may have asked for since. It makes each again if something that it rests on has changed.
func (t *turn) remakeLatest(ctx context.Context) error {
	if err := t.finishRemake(ctx); err != nil { // one that an earlier turn began
		return err
	}
	if t.done.Seen == t.revisions {
		return nil
	}
	if isFirstTurn := t.done.Seen == (revisions{}); isFirstTurn { // the table for dashboards may lack stored reports
		t.Reporter.Archive.CopyResults(ctx, t.experiment.Key, archive.NoReport)
	}
	var lookedAt archive.Name
	for _, name := range []archive.Name{t.done.lastDay(), archive.Latest} {
		stored, err := t.Reporter.Archive.Freshest(ctx, t.experiment.Key, name)
		switch {
		case errors.Is(err, store.ErrNotFound):
			continue
		case err != nil:
			return err
		case archive.NameOf(stored) == lookedAt: // both names stand for one report
			continue
		}
		lookedAt = archive.NameOf(stored)
		if err := t.remakeIfChanged(ctx, stored); err != nil {
			return err
		}
	}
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
	changes, err := t.changesSince(ctx, stored)
	causes := changes.Clauses(t.causesFor(stored)...)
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

// causesFor lists the changes for which one of the latest reports is made again. Events that merely come late are none,
// and wait for the next day's report.
func (t *turn) causesFor(stored *report.Report) []reporting.ChangeKind {
	causes := []reporting.ChangeKind{reporting.Corrected, reporting.Measured}
	if len(t.daysDue()) > 0 { // and that day's report is about to take this one's place
		return causes
	}
	// Sources go on being synced for ever. So the closing report of a phase stays as it is, unless it was made without
	// a sync that it needed.
	phase := t.experiment.Phases[stored.Phase-1]
	if isClosing := !phase.End.IsZero() && !stored.AsOf.Before(lastWindowCloses(t.experiment, phase)); isClosing {
		return append(causes, reporting.Awaited)
	}
	return append(causes, reporting.Awaited, reporting.Synced)
}
