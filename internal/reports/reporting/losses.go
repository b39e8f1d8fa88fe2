package reporting

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// audit is what a report on a phase must be able to read, as known before its scan.
type audit struct {
	experiment string
	phase      int
	outcomes   []string
	// from is the phase's start, less the longest history that a metric reads.
	from, asOf time.Time
	rows       warehouse.Range
	runs       []ledger.Run
	behind     []ingest.Behind
	segmented  bool
	began      time.Time
	// finalLook is zero unless one has been taken.
	finalLook time.Time
	events    synced.View
}

// eventsRead is an audit without the ledger's part.
func eventsRead(p *plan.Phase) (a audit) {
	e, q, history := p.Experiment, join.New(p).Query(), experiments.Duration(0)
	for _, m := range e.Metrics {
		history = max(history, m.CUPED)
	}
	a = audit{experiment: e.Key, phase: p.Timeline.Phase.Phase, outcomes: q.Outcomes, from: p.Timeline.Start.Add(-time.Duration(history)), asOf: time.Unix(0, q.AsOf)}
	a.segmented = len(q.Segments) > 0
	// Notices of loss have the experiment's name, or none.
	names := slices.Compact(slices.Sorted(slices.Values(append([]string{"", e.Key, event.AliasesName, event.ProfilesName}, q.Outcomes...))))
	a.rows = warehouse.Range{Names: names, From: max(0, warehouse.Day(a.from.UnixNano())), Through: warehouse.Day(q.AsOf - 1)}
	return a
}

func (r *Reporter) beginAudit(ctx context.Context, p *plan.Phase, behind []ingest.Behind) (a audit, err error) {
	a = eventsRead(p)
	a.behind, a.began = behind, r.Now()
	// Later days too, for the writers whose clocks are fast.
	a.runs, err = ledger.Read(ctx, r.Store, warehouse.Range{Names: a.rows.Names, From: a.rows.From, Through: warehouse.Day(math.MaxInt64)})
	// The ledger counts by the day, but what was stored before the phase began is not its loss.
	a.runs = slices.DeleteFunc(a.runs, func(run ledger.Run) bool { return run.Until.Before(a.from) && run.Latest.Before(a.from) })
	if look := p.Plan().Schedule.FinalLook; look.Status == report.Taken {
		a.finalLook = look.AsOf
	}
	if err == nil {
		a.events, err = synced.Open(ctx, r.Store, r.Warehouse, a.reads)
	}
	return a, err
}

// rowsToRead is the store's count of them.
func (a audit) rowsToRead() (rows int) {
	for _, run := range a.runs {
		rows += run.Rows.Within(a.rows)
	}
	for _, s := range a.events.Sources {
		if s.Published != nil {
			rows += s.Published.Rows.Within(a.rows)
		}
	}
	return rows
}

// losses finishes the audit, once the events have been read. It adds the losses of earlier rounds of a search.
func (r *Reporter) losses(ctx context.Context, a audit, inherited []report.Loss) (losses []report.Loss, err error) {
	expired, err := r.expiredBefore(ctx)
	if err != nil {
		return nil, err
	}
	if a.from.Before(expired) {
		losses = append(losses, report.Loss{
			ID: "retention/" + expired.UTC().Format(time.DateOnly), UnknownSize: true, Vanished: true, From: a.from.UTC(), Until: expired.UTC(),
			Message: "Retention has deleted events that this report needs. Read the stored reports instead.",
		})
	}
	shortfalls, err := ledger.Reconcile(ctx, r.Warehouse, unexpired(a.rows, expired), a.runs)
	if err != nil {
		return nil, err
	}
	for _, s := range shortfalls {
		losses = append(losses, report.Loss{
			ID: fmt.Sprintf("run/%x", s.ID), Events: s.Missing, Vanished: true, From: s.From, Until: s.Until,
			Message: fmt.Sprintf("%s lacks %s of the %s events that %s stored %s. It is damaged, or was restored from an older backup: restore it, or send them again and then use analyzer accept-loss.",
				capitalised(r.Warehouse.Place()), report.Count(s.Missing), report.Count(s.Of), s.Writer, between(s.From, s.Until)),
		})
	}
	ofSources, err := a.sourceLosses(ctx, expired)
	if err != nil {
		return nil, err
	}
	losses = slices.Concat(losses, ofSources, fastClocks(a, r.Now()))
	notices, err := r.Warehouse.Notices(ctx, a.experiment, a.outcomes, a.from, a.asOf)
	if err != nil {
		return nil, err
	}
	for _, n := range notices {
		losses = append(losses, noticed(n))
	}
	for _, b := range a.behind {
		losses = append(losses, report.Loss{
			ID: fmt.Sprintf("node/%s/%d", b.Node, b.Since.Unix()), UnknownSize: true, From: b.Since.UTC(),
			Message: fmt.Sprintf("Events that may belong in this report have not been shipped by %s. Bring the node or its link to ClickHouse back, then run the report again; if its disk is gone, use analyzer forget-node.", b),
		})
	}
	for _, l := range inherited {
		if i := slices.IndexFunc(losses, func(own report.Loss) bool { return own.ID == l.ID }); i < 0 {
			losses = append(losses, l)
		} else if l.Events >= losses[i].Events {
			losses[i] = l
		}
	}
	return losses, nil
}

// fastClocks finds the writers that stamp events with a time still to come, which hides them from a report until then.
func fastClocks(a audit, now time.Time) (losses []report.Loss) {
	for _, run := range a.runs {
		if ahead := run.Until.Sub(now); ahead > time.Minute {
			losses = append(losses, report.Loss{
				ID: fmt.Sprintf("clock/%x", run.ID), UnknownSize: true, From: run.From, Until: run.Until,
				Message: fmt.Sprintf("The clock of %s is at least %s ahead of this one, so events that it dated count only later. Run NTP on every machine.", run.Writer, ahead.Round(time.Second)),
			})
		}
	}
	return losses
}

// unexpired leaves out the day that retention has reached too, since the ledger cannot tell what should be left of it.
func unexpired(rows warehouse.Range, expiredBefore time.Time) warehouse.Range {
	if !expiredBefore.IsZero() {
		rows.From = max(rows.From, warehouse.Day(expiredBefore.UnixNano())+1)
	}
	return rows
}

// Shortfalls reconciles the whole ledger.
func (r *Reporter) Shortfalls(ctx context.Context) ([]ledger.Shortfall, error) {
	expired, err := r.expiredBefore(ctx)
	if err != nil {
		return nil, err
	}
	all := unexpired(warehouse.Range{Through: warehouse.Day(r.Now().UnixNano()) + 2}, expired)
	runs, err := ledger.Read(ctx, r.Store, all)
	if err != nil {
		return nil, err
	}
	return ledger.Reconcile(ctx, r.Warehouse, all, runs)
}

// ShortfallNotices turns Shortfalls into notices of loss, for a warehouse that has another ledger.
func (r *Reporter) ShortfallNotices(ctx context.Context) (notices []event.Event, err error) {
	shortfalls, err := r.Shortfalls(ctx)
	for _, s := range shortfalls {
		notices = append(notices, event.Event{
			Type: event.Loss, Flags: event.HasValue, ID: fmt.Sprintf("run-%x", s.ID), Value: float64(s.Missing), Received: s.Until.UnixNano(),
			Request: "analyzer move", Class: "they were already missing from the ClickHouse that it copied",
		})
	}
	return notices, err
}

func noticed(n warehouse.Notice) report.Loss {
	count, what := report.Count(int(n.Events)), "events"
	if n.UnknownSize {
		count = "an unknown number of"
	}
	if n.Sender == "" && n.Cause != "" {
		n.Sender = "a client"
	}
	if n.Outcome != "" {
		what = fmt.Sprintf("outcomes named %q", n.Outcome)
	}
	return report.Loss{
		ID: fmt.Sprintf("notice/%q", []string{n.Experiment, n.Outcome, n.Sender, n.Cause}), Events: int(n.Events), UnknownSize: n.UnknownSize, From: n.From.UTC(), Until: n.Until.UTC(),
		Message: fmt.Sprintf("%s reported the loss of %s %s %s: %s. Check its log, and whether the loss fell on one arm.",
			capitalised(cmp.Or(n.Sender, "an SDK or a node")), count, what, between(n.From, n.Until), cmp.Or(n.Cause, "it gave no cause")),
	}
}

func between(from, until time.Time) string {
	const layout = time.DateOnly + " 15:04 UTC"
	first, last := from.UTC().Format(layout), until.UTC().Format(layout)
	switch {
	case from.Unix() <= 0:
		return "before " + last
	case first == last:
		return "at " + first
	}
	return "from " + first + " to " + last
}

// capitalised is for our own phrases, which begin with an ASCII letter.
func capitalised(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }
