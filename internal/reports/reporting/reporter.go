// Package reporting makes the reports of live experiments, and says what has changed since one was made.
package reporting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/audit"
	"github.com/evenhand-ab/evenhand/internal/reports/export"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// patience is how long a report waits for other nodes to ship.
const patience = 15 * time.Second

// Reporter is safe for concurrent use.
type Reporter struct {
	Ledger  *ledger.Ledger
	Archive *archive.Archive
	Catalog *catalog.Catalog
	Now     func() time.Time
	// Ship moves this machine's spooled events to the warehouse.
	Ship func(context.Context) error
}

// Scope says what a report covers.
type Scope struct {
	// AsOf is the instant from which events are ignored; zero or future means now.
	AsOf time.Time
	// Phase is 0 for the latest phase that had begun by AsOf.
	Phase int
	// Shipped is how far live nodes must have shipped first; zero means up to now.
	// It is not AsOf, because events about an earlier time may have come in a moment ago.
	Shipped time.Time
	// CatchUp is nil unless the report is one of several.
	CatchUp *CatchUp
	// By names attributes to break a report down by, in place of its segments. Such a report is never stored.
	By []string
}

// ParseAsOf reads a time, or a date, which means the end of that day in the experiment's zone.
func ParseAsOf(text string, e experiments.Experiment) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	zone, err := time.LoadLocation(e.Timezone)
	if err != nil {
		return time.Time{}, err
	}
	asOf, err := time.Parse(time.RFC3339, text)
	if day, dateErr := time.Parse(time.DateOnly, text); dateErr == nil {
		asOf, err = plan.EndOfDay(time.Date(day.Year(), day.Month(), day.Day(), 12, 0, 0, 0, zone), zone), nil
	}
	if err != nil || asOf.Year() < 1970 {
		return asOf, &experiments.Error{Field: "as_of", Message: fmt.Sprintf("%.60q is not a date such as 2026-03-15 or a time such as 2026-03-15T09:30:00Z", text)}
	}
	if len(e.Phases) > 0 && asOf.Before(e.Phases[0].Start) {
		return asOf, &experiments.Error{Field: "as_of", Message: fmt.Sprintf("%s is before the start of %s, %s", text, e.Key, e.Phases[0].Start.In(zone).Format(time.RFC3339))}
	}
	return asOf, nil
}

// settled fills in what a scope leaves open, and waits for its events.
func (r *Reporter) settled(ctx context.Context, e experiments.Experiment, s Scope) (_ Scope, behind []ingest.Behind, err error) {
	// A window must not count as closed before its time has really passed.
	if now := r.Now(); s.AsOf.IsZero() || s.AsOf.After(now) {
		s.AsOf = now
	}
	if s.Phase == 0 {
		s.Phase = plan.PhaseAt(e, s.AsOf)
	}
	switch {
	case e.Phase == 0:
		return s, nil, &experiments.Error{Message: e.Key + " has not started, so there is nothing to report", Conflict: true}
	case s.Phase < 1 || s.Phase > e.Phase:
		return s, nil, archive.NoSuchPhase(e)
	}
	behind, err = r.Settle(ctx, cmp.Or(s.Shipped, r.Now()))
	return s, behind, err
}

// Export writes the rows that a report of the same scope is made of.
func (r *Reporter) Export(ctx context.Context, out io.Writer, e experiments.Experiment, s Scope, request export.Request) error {
	if err := request.Check(); err != nil {
		return err
	}
	s, _, err := r.settled(ctx, e, s)
	if err != nil {
		return err
	}
	b, err := r.begin(ctx, e, analysisOf{phase: s.Phase, asOf: s.AsOf})
	if err != nil {
		return err
	}
	defer b.end()
	_, sources := b.audit.Sources()
	for _, cause := range slices.Concat(sources.Stale, sources.Warnings) {
		slog.Warn("the export may be incomplete", "experiment", e.Key, "cause", cause)
	}
	return export.Write(ctx, out, b.planned, b.events, request)
}

// Analyse makes a report without storing it.
func (r *Reporter) Analyse(ctx context.Context, e experiments.Experiment, s Scope) (*report.Report, error) {
	s, behind, err := r.settled(ctx, e, s)
	if err != nil {
		return nil, err
	}
	asked := analysisOf{phase: s.Phase, asOf: s.AsOf, behind: behind, by: s.By}
	if len(behind) == 0 { // or a later report would lack a late node's events, and no longer say so
		asked.catchUp = s.CatchUp
	}
	analyse := r.analysePhase
	if e.Tuning != nil && e.WatchedIn(s.Phase) == nil {
		analyse = r.analyseSearch
	}
	made, err := analyse(ctx, e, asked)
	if err != nil {
		return nil, err
	}
	if len(s.By) > 0 {
		made.By = s.By
	}
	return made, errors.Join(r.noteNewerMetrics(ctx, e, made), r.Archive.AddDaily(ctx, made))
}

// Publish makes a report, and hands it to the archive. It returns the new report, whether or not that is kept.
func (r *Reporter) Publish(ctx context.Context, e experiments.Experiment, s Scope) (*report.Report, error) {
	made, err := r.Analyse(ctx, e, s)
	if err != nil {
		return made, err
	}
	if phaseHadBegun := made.Phase <= plan.PhaseAt(e, made.AsOf); !phaseHadBegun || made.By != nil {
		return made, nil
	}
	return made, r.Archive.Keep(ctx, made)
}

func (r *Reporter) noteNewerMetrics(ctx context.Context, e experiments.Experiment, made *report.Report) error {
	if made.Phase != e.Phase {
		return nil
	}
	used, err := r.Catalog.Library(ctx, e.Definition)
	if note := used.Newer(e.Definition); note != "" {
		made.Notes = append(made.Notes, note)
	}
	return err
}

// analysisOf says what one analysis is of.
type analysisOf struct {
	phase int
	asOf  time.Time
	// behind lists the nodes that have not shipped in time.
	behind []ingest.Behind
	// inherited has the losses of earlier rounds of a search.
	inherited []report.Loss
	// by is as in Scope.
	by []string
	// harmOnly leaves out all that a harm check does not read.
	harmOnly bool
	// events is nil, unless several analyses must see the same ones. catchUp then plays no part.
	events  *ledger.Snapshot
	catchUp *CatchUp
}

// begun is an analysis that has been planned and may read its events. It must be ended.
type begun struct {
	planned *plan.Phase
	audit   *audit.Audit
	events  *ledger.Snapshot
	// earlierWatch is as in analysis.Live.
	earlierWatch *report.Watch
	end          func()
}

// begin plans an analysis, takes its snapshot, and waits until there is room for it in this process.
func (r *Reporter) begin(ctx context.Context, e experiments.Experiment, of analysisOf) (*begun, error) {
	if len(e.Phases[of.phase-1].Ramps) == 0 { // the first release stored none, and a migration has yet to fill them in
		return nil, errors.New("this phase's traffic is yet to be recovered from history; try again, or see the log")
	}
	if holdout := r.holdoutOf(e, of.phase); holdout != nil {
		e = plan.WithHoldout(e, of.phase, *holdout)
	}
	planned, err := plan.NewPhase(e, of.phase, of.asOf)
	if err != nil {
		return nil, err
	}
	if of.harmOnly {
		planned = planned.ForVerdictOnly()
	}
	b := new(begun)
	events, release := of.events, func() {}
	switch {
	case planned.Watch != nil:
		events, b.earlierWatch, err = r.beginWatch(ctx, planned)
		release = func() { events.Release() }
	case events == nil:
		events, release, err = of.catchUp.snapshotFor(ctx, r.Ledger, planned)
	}
	if err != nil {
		return nil, err
	}
	b.events = events
	planned, err = brokenDown(ctx, planned, events, of.by)
	if err == nil {
		b.audit, err = audit.New(ctx, planned, r.Ledger, b.events.Contents)
	}
	var leaveLane func()
	if err == nil {
		leaveLane, err = takeLane(ctx, b.audit.Inputs().Rows, valuesOf(planned))
	}
	if err != nil {
		release()
		return nil, err
	}
	b.planned = b.audit.WithSources(planned)
	b.end = func() {
		leaveLane()
		release()
	}
	return b, nil
}

// beginWatch returns what the report before has for this one to carry on, and a snapshot. That reaches back to the
// baselines only while they are yet to be measured.
func (r *Reporter) beginWatch(
	ctx context.Context, p *plan.Phase,
) (_ *ledger.Snapshot, earlier *report.Watch, err error) {
	t := &p.Timeline
	before, err := r.Archive.Before(ctx, p.Experiment.Key, archive.Name{Phase: t.Phase.Phase, Date: t.Date(t.AsOf - 1)})
	if err != nil {
		return nil, nil, err
	}
	if before != nil {
		earlier = before.Watch
	}
	firstDay := ledger.AllTime
	if analysis.HasItsBaselines(p.Watch, earlier) {
		firstDay = audit.FirstDay(p)
	}
	events, err := r.Ledger.Snapshot(ctx, firstDay)
	return events, earlier, err
}

// holdoutOf returns the holdout that a phase had, or nil.
func (r *Reporter) holdoutOf(e experiments.Experiment, phase int) *experiments.Experiment {
	if key := cmp.Or(e.Phases[phase-1].Definition, &e.Definition).Holdout; key != "" {
		return r.Catalog.View().Find(key)
	}
	return nil
}

func (r *Reporter) analysePhase(ctx context.Context, e experiments.Experiment, of analysisOf) (*report.Report, error) {
	b, err := r.begin(ctx, e, of)
	if err != nil {
		return nil, err
	}
	defer b.end()
	priors, err := r.Archive.Priors(ctx, b.planned.Experiment, of.phase)
	if err != nil {
		return nil, fmt.Errorf("read the results of past experiments: %w", err)
	}
	accepted, err := r.Archive.Accepted(ctx, e.Key, of.phase)
	if err != nil {
		return nil, err
	}
	sources, ofSources := b.audit.Sources()
	made, err := analysis.Live{
		Phase:        b.planned,
		Source:       b.events,
		Losses:       func() ([]report.Loss, error) { return b.losses(ctx, of) },
		Priors:       priors,
		Accepted:     accepted,
		Sources:      ofSources,
		Now:          r.Now(),
		EarlierWatch: b.earlierWatch,
		DecidingOnly: of.harmOnly,
		SequenceOnly: of.harmOnly,
	}.Report(ctx)
	if err != nil {
		return nil, err
	}
	made.Sources = sources
	made.Inputs = new(r.inputsOf(e, of.phase, of.asOf, b.audit))
	return made, noteCorrections(ctx, b.audit, made)
}

// losses adds those of earlier rounds of a search to the analysis's own.
func (b *begun) losses(ctx context.Context, of analysisOf) ([]report.Loss, error) {
	losses, err := b.audit.Losses(ctx, b.events, of.behind)
	for _, l := range of.inherited {
		if i := slices.IndexFunc(losses, func(own report.Loss) bool { return own.ID == l.ID }); i < 0 {
			losses = append(losses, l)
		} else if l.Events >= losses[i].Events {
			losses[i] = l
		}
	}
	return losses, err
}

func noteCorrections(ctx context.Context, a *audit.Audit, made *report.Report) error {
	const most = 5
	clauses, err := a.Corrections(ctx, "")
	if earlier := len(clauses) - most; earlier > 0 {
		clauses = append(clauses[earlier:], fmt.Sprintf("and %d corrections came before those", earlier))
	}
	if clauses != nil {
		made.Notes = append(made.Notes, "Its data have been corrected: "+strings.Join(clauses, "; ")+".")
	}
	return err
}

// Settle ships this machine's spool, gives live nodes a while to ship what they
// received before the given time, and returns the nodes that have not.
func (r *Reporter) Settle(ctx context.Context, through time.Time) ([]ingest.Behind, error) {
	if err := r.Ship(ctx); err != nil {
		return nil, fmt.Errorf("ship spooled events: %w", err)
	}
	return ingest.Await(ctx, r.Ledger.Store, r.Ledger.Warehouse, through, r.Now, patience)
}
