package join

import (
	"fmt"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// manyShared is the share of linked ids from which sharing dilutes an effect enough to say so.
	manyShared = 0.05
	// enoughUnclaimed is how many outcomes the traffic must have been expected to hold.
	enoughUnclaimed = 10
)

// Unclaimed lists the outcomes of a query that no exposed unit has, once there are such units.
func (f *Faults) Unclaimed(q scan.Query) (outcomes []string) {
	for i, name := range q.Outcomes {
		if f.units > 0 && f.claimed[scan.FirstOutcome+i] == 0 {
			outcomes = append(outcomes, name)
		}
	}
	return outcomes
}

// Ownership says how outcomes found their units. It is nil where all named their own.
func (f *Faults) Ownership(found scan.Ownership) *report.Ownership {
	if found == (scan.Ownership{}) {
		return nil
	}
	return &report.Ownership{ThroughLinks: f.linkedOutcomes, LinkedIDs: found.LinkedIDs, SharedIDs: found.SharedIDs, NoPrediction: found.NoPrediction, SeveralUnits: found.SeveralUnits}
}

// OwnershipChecks has only those that apply.
func OwnershipChecks(phase *plan.Phase, found scan.Ownership, unclaimed []scan.Unclaimed) (checks []report.Check) {
	if found.LinkedIDs > 0 {
		c := report.Check{Check: "shared_ids", Status: report.OK, Count: found.SharedIDs, Message: "Few linked ids belong to several exposed units."}
		if float64(found.SharedIDs) > manyShared*float64(found.LinkedIDs) {
			c.Status, c.Message = report.Warn, fmt.Sprintf("%s of %s linked ids belong to several exposed units, which may be in different arms. Their outcomes count for one of those, "+
				"which dilutes any effect. Where you can, assign by an id that a person keeps.", report.Count(found.SharedIDs), report.Count(found.LinkedIDs))
		}
		checks = append(checks, c)
	}
	if found.SeveralUnits > 0 {
		checks = append(checks, report.Counted("shared_requests", found.SeveralUnits, 0, "", fmt.Sprintf(
			"%s outcomes name no unit, and their request has predictions for several, so they are left out. Give each request an id of its own, or send the unit.", report.Count(found.SeveralUnits))))
	}
	var strays []string
	for _, u := range unclaimed {
		if float64(u.Events)**phase.Experiment.Traffic >= enoughUnclaimed {
			strays = append(strays, fmt.Sprintf("None of %s outcomes named %q belongs to an exposed unit. One has the unit %q, and an exposure has %q.", report.Count(u.Events), u.Outcome, u.Unit, u.ExposedUnit))
		}
	}
	if len(unclaimed) > 0 && found.NoPrediction >= enoughUnclaimed {
		strays = append(strays, fmt.Sprintf("%s outcomes name only a request, and no prediction has it.", report.Count(found.NoPrediction)))
	}
	if strays != nil {
		checks = append(checks, report.Counted(report.UnmatchedOutcomes, len(strays), 0, "", strings.Join(strays, " ")+" Write ids alike on both sides or, if they are two ids of one person, send aliases."))
	}
	return checks
}
