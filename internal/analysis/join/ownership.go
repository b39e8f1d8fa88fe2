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
func OwnershipChecks(phase *plan.Phase, found scan.Ownership, unclaimed []Unclaimed, linkUnequally bool) (checks []report.Check) {
	if found.LinkedIDs > 0 {
		checks = append(checks, sharedIDs(found, linkUnequally))
	}
	if found.SeveralUnits > 0 {
		checks = append(checks, report.Counted("shared_requests", found.SeveralUnits, 0, "", fmt.Sprintf(
			"%s request has predictions for several, so they are left out. Give each request an id of its own, or send the unit.", report.Agreeing(found.SeveralUnits, "outcome names no unit, and its", "outcomes name no unit, and their"))))
	}
	var strays []string
	for _, u := range unclaimed {
		if float64(u.Events)**phase.Experiment.Traffic >= enoughUnclaimed {
			strays = append(strays, fmt.Sprintf("None of %s outcomes named %q belongs to an exposed unit. One has the unit %q, and an exposure has %q.", report.Count(u.Events), u.Outcome, u.Unit, u.ExposedUnit))
		}
	}
	if len(unclaimed) > 0 && found.NoPrediction >= enoughUnclaimed {
		strays = append(strays, fmt.Sprintf("%s only a request, and no prediction has it.", report.Agreeing(found.NoPrediction, "outcome names", "outcomes name")))
	}
	if strays != nil {
		checks = append(checks, report.Counted(report.UnmatchedOutcomes, len(strays), 0, "", strings.Join(strays, " ")+" Write ids alike on both sides or, if they are two ids of one person, send aliases."))
	}
	return checks
}

// sharedIDs fails where second ids are units of their own and the arms link unequally: the arm that links more hands more of its outcomes to those units.
func sharedIDs(found scan.Ownership, linkUnequally bool) report.Check {
	c := report.Check{Check: "shared_ids", Status: report.OK, Count: found.SharedIDs, Message: "Few linked ids belong to several exposed units."}
	const advice = " Assign each person by one id only."
	switch many := manyShared * float64(found.LinkedIDs); {
	case float64(found.ExposedIDs) > many && linkUnequally:
		c.Status, c.Message = report.Fail, fmt.Sprintf("%s of %s linked ids were exposed themselves, and so keep their outcomes. The arms link at different rates, "+
			"so the one that links more loses more, and seems worse.", report.Count(found.ExposedIDs), report.Count(found.LinkedIDs))+advice
	case float64(found.SharedIDs) > many:
		c.Status, c.Message = report.Warn, fmt.Sprintf("%s of %s linked ids belong to several exposed units, which may be in different arms. "+
			"An outcome counts for at most one of those, which dilutes any effect.", report.Count(found.SharedIDs), report.Count(found.LinkedIDs))+advice
	}
	return c
}

// Unclaimed describes outcomes of which none belongs to an exposed unit.
type Unclaimed struct {
	scan.Specimen
	Outcome string
	Events  int
}
