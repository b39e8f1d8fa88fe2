package daily

import (
	"context"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// revisions is what can be asked every minute. While they stay the same, no report's inputs have changed, but for
// events that nodes have shipped.
type revisions struct {
	Experiment int   `json:"version"`
	Ledger     int64 `json:"ledger"`
}

// pass is one look at all experiments.
type pass struct {
	*Job
	// contents is nil until a turn needs them. Turns share them for as long as the ledger has their revision.
	contents *ledger.Contents
}

// changesSince says how a stored report's inputs have changed.
func (t *turn) changesSince(ctx context.Context, stored *report.Report) (_ reporting.Changes, err error) {
	if t.contents == nil || t.contents.Revision < t.revisions.Ledger {
		t.contents, err = t.Reporter.Ledger.Contents(ctx, ledger.AllTime)
		if err != nil {
			return nil, err
		}
	}
	t.done.fillIn(stored)
	return t.Reporter.ChangesSince(ctx, t.experiment, stored, t.contents)
}
