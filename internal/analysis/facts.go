package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// facts is all that checks and views are functions of.
type facts struct {
	// The study has only its plan where a file's reader has measured the metrics itself.
	*study
	findings verdict.Findings
	// segments has the declared ones, which checks read. allSegments also has those that were asked for.
	segments    []report.Segment
	allSegments []verdict.Segment
	// weeks has the primary within each, where it is measured so.
	weeks verdict.Findings
	// views is what the report shows of them.
	views []report.View
	// soFar has the deciding metrics with their windows as they stand. It is nil unless much is still open.
	soFar *verdict.Evidence

	// One of these is nil.
	events *events
	file   *File
}

// events is what is known of a live phase's events beyond its units.
type events struct {
	join.Faults
	phase *plan.Phase
	*supply
	// isPresent is set for the report's own join. Only there do checks read the supply: what is missing today holds
	// back the final look too, and what has come since no longer does.
	isPresent bool
}

// supply is what the source says of the events as a whole.
type supply struct {
	query     scan.Query
	ownership scan.Ownership
	// outcomes has each of the query's that a user sends.
	outcomes []outcome
	// overridden counts, by arm, the enrolled units that are now in overrides. It is nil if that list is empty.
	overridden []int
	// unread counts the exposures from before all that the scan reads.
	unread int
	losses []report.Loss
	// accepted has, by a loss's ID, how many events have been given up.
	accepted map[string]int
	sources  Sources
	// lateArm is nil unless the report ends early, since an arm's events are still on their way.
	lateArm *lateArm
}

// outcome is what is known of all events of one name.
type outcome struct {
	name string
	scan.Feed
	// claimed counts those since the start that belong to an enrolled unit.
	claimed int
	// specimen is empty unless the outcome seems amiss.
	specimen scan.Specimen
}

// Sources describes those that a report reads, in sentences, except that Fresh has phrases.
type Sources struct{ Fresh, Stale, Warnings []string }

// File is what only a file's reader knows of it. A nil pointer stands for a check that does not apply.
type File struct {
	// Crossed counts the units that have rows in several variants.
	Crossed *Crossed
	// SharedVariant, unless it is empty, describes a column whose values each lie in one arm.
	SharedVariant string
	// RecurringUnits does so for a column that seems to name the units, where each row was taken as one.
	RecurringUnits string
	// Missing has what was left out for an empty cell, Unmatched the ids that only the truth or the predictions have,
	// and Misread the rows that may have been.
	Missing, Unmatched, Misread *Gaps
	UnequalGaps                 []UnequalGap
	// Units goes by arm. It is set only where the file has totals, and no rows of units.
	Units []int
	// The rest are of detections.
	UnknownCategories, UnlistedAnnotations, MismatchedIDs, RareCategories *Gaps
}

// UnequalGap says that one of the arms that share their rows lacks more values than another. Metric is empty where
// those are a model's answers.
type UnequalGap struct{ Metric, Text string }

// Crossed counts a file's Units that have several variants, among All, and their Predictions that are left out.
type Crossed struct{ Units, All, Predictions int }

// Gaps counts things that are amiss, with some sentences on them.
type Gaps struct {
	Count     int
	Sentences []string
}

// Add takes in so many more, if there are any.
func (g *Gaps) Add(count int, what string) {
	if count > 0 {
		g.Count += count
		g.Sentences = append(g.Sentences, what+": "+report.Count(count)+".")
	}
}
