package daily

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// basis is what stored reports rest on: a version of the experiment, the latest correction of events, and the latest sync.
type basis struct {
	Version    int    `json:"version"`
	Correction string `json:"correction,omitempty"`
	Synced     int64  `json:"synced,omitempty"`
}

func (j *Job) basisOf(ctx context.Context, e experiments.Experiment) (basis, error) {
	ids, err := ledger.CorrectionIDs(ctx, j.Store)
	if err != nil {
		return basis{}, err
	}
	latest, err := j.latestSync(ctx)
	return basis{e.Version, slices.Max(append(ids, "")), latest}, err
}

// correct makes the latest report again if its events or metrics have changed, and the latest that was announced.
func (j *Job) correct(ctx context.Context, e experiments.Experiment, done *progress, present basis, now time.Time) error {
	if done.Basis == present {
		return nil
	}
	if done.Basis.Version == 0 {
		j.CopyResults(ctx, e.Key, reporting.Name{}) // for the reports of an earlier release
	}
	var remade reporting.Name
	for _, name := range []reporting.Name{{Phase: done.Phase, Date: done.Latest}, reporting.Latest} {
		was, err := j.Stored(ctx, e.Key, name)
		if errors.Is(err, store.ErrNotFound) || err == nil && reporting.NameOf(was) == remade {
			continue
		}
		if err == nil {
			remade, err = reporting.NameOf(was), j.remake(ctx, e, done, was, now)
		}
		if err != nil {
			return err
		}
	}
	done.Basis = present
	return j.writeProgress(ctx, e.Key, done)
}

func (j *Job) remake(ctx context.Context, e experiments.Experiment, done *progress, was *report.Report, now time.Time) error {
	causes, err := j.Corrections(ctx, e, was, done.Basis.Correction)
	if err != nil {
		return err
	}
	edits, err := j.EditsSince(ctx, e, was.Phase, was.Version)
	if err != nil {
		return err
	}
	syncs, err := j.syncsSince(ctx, e, done, was, now)
	if causes = slices.Concat(causes, edits, syncs); err != nil || causes == nil {
		return err
	}
	is, err := j.publish(ctx, e, done, reporting.Scope{AsOf: was.AsOf, Phase: was.Phase, Shipped: now})
	if err != nil {
		return err
	}
	before, after := string(was.Verdict.Decision), string(is.Verdict.Decision)
	if before == after {
		before, after = before+" "+was.Verdict.Variant, after+" "+is.Verdict.Variant
	}
	if before != after && done.Correction == "" {
		done.Correction = fmt.Sprintf("Correction: the verdict of %s was %s, now %s, because %s.", was.Date, before, after, strings.Join(causes, "; "))
	}
	return nil
}
