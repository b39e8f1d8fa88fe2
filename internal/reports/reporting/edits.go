package reporting

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// measuring matches the fields of a definition that say what is measured, and how it decides.
var measuring = regexp.MustCompile(`^(metrics|model|outcome_delay|design|decision\.(primary|guardrails|alpha|min_days|max_days|planned_units)|variants\[\d+\]\.threshold)`)

// serving matches those that change who gets what, or when a day ends.
var serving = regexp.MustCompile(`^(eligibility|overrides|timezone|variants\[\d+\]\.payload)`)

// versionsSince stops at the end of the phase.
func (r *Reporter) versionsSince(ctx context.Context, e experiments.Experiment, phase, version int) ([]catalog.Entry, error) {
	if phase > e.Phase { // this node's view is behind
		return nil, nil
	}
	last := cmp.Or(e.Phases[phase-1].Version, e.Version)
	if version >= last {
		return nil, nil
	}
	history, err := r.Catalog.History(ctx, e.Key)
	return slices.DeleteFunc(history, func(entry catalog.Entry) bool { return entry.Version <= version || entry.Version > last }), err
}

func editsIn(versions []catalog.Entry, of *regexp.Regexp) (clauses []string) {
	for _, entry := range versions {
		var fields []string
		for _, change := range entry.Changes {
			if of.MatchString(change.Field) {
				fields = append(fields, change.Field)
			}
		}
		if fields != nil {
			clauses = append(clauses, fmt.Sprintf("version %d changed %s", entry.Version, strings.Join(fields, ", ")))
		}
	}
	return clauses
}

// Overtaken says what has been done to an experiment since a report of some version that could change its verdict or
// the reason given. It is empty if nothing has.
func (r *Reporter) Overtaken(ctx context.Context, e experiments.Experiment, phase, version int) (string, error) {
	edits, err := r.editsSince(ctx, e, phase, version)
	if len(edits) == 0 {
		return "", err
	}
	return "Since this report, " + strings.Join(edits.Clauses(Measured, Served), "; ") + ".", err
}

// editsSince lists those of a phase. An earlier phase keeps the definition that it ended with.
func (r *Reporter) editsSince(ctx context.Context, e experiments.Experiment, phase, version int) (Changes, error) {
	later, err := r.versionsSince(ctx, e, phase, version)
	var edits Changes
	edits.add(Measured, editsIn(later, measuring)...)
	clauses := editsIn(later, serving)
	for _, entry := range later {
		for _, change := range entry.Changes {
			var from, to float64
			if change.Field == "traffic" && errors.Join(json.Unmarshal(change.From, &from), json.Unmarshal(change.To, &to)) == nil && to < from {
				clauses = append(clauses, fmt.Sprintf("version %d lowered the traffic", entry.Version))
			}
			if change.Field == "status" && string(change.To) == strconv.Quote(string(experiments.Stopped)) {
				clauses = append(clauses, fmt.Sprintf("version %d stopped it", entry.Version))
			}
		}
		if entry.Action == "reweight" {
			clauses = append(clauses, fmt.Sprintf("version %d changed the weights", entry.Version))
		}
	}
	edits.add(Served, clauses...)
	return edits, err
}

// Current is Archive.Stored, with the latest report of a phase marked if it is out of date.
func (r *Reporter) Current(
	ctx context.Context, e experiments.Experiment, request archive.Name,
) (*report.Report, error) {
	stored, err := r.Archive.Stored(ctx, e.Key, request)
	if err != nil {
		return nil, err
	}
	return stored, r.MarkIfOutOfDate(ctx, e, stored)
}

// MarkIfOutOfDate leaves an earlier report alone, since it is a record of its day.
func (r *Reporter) MarkIfOutOfDate(ctx context.Context, e experiments.Experiment, stored *report.Report) error {
	names, err := r.Archive.Names(ctx, e.Key, stored.Phase)
	if err != nil || slices.Index(names, archive.NameOf(stored)) != len(names)-1 {
		return err
	}
	stored.OutOfDate, err = r.Overtaken(ctx, e, stored.Phase, stored.Version)
	isOpen := stored.Phase == e.Phase && e.Phases[e.Phase-1].End.IsZero()
	if err == nil && stored.OutOfDate == "" && isOpen && stored.Verdict.Decision == report.Ship {
		stored.OutOfDate, err = r.whyStale(ctx, stored.Sources)
	}
	return err
}

// whyStale is empty unless one of a report's sources is stale now. No new report would then ship.
func (r *Reporter) whyStale(ctx context.Context, read []report.Source) (string, error) {
	if len(read) == 0 {
		return "", nil
	}
	statuses, err := synced.Statuses(ctx, r.Archive.Store, r.Archive.Now())
	for _, status := range statuses {
		if status.Stale && slices.ContainsFunc(read, func(s report.Source) bool { return s.Name == status.Name }) {
			return "Its source " + status.Name + " " + status.Why + ".", nil
		}
	}
	return "", err
}
