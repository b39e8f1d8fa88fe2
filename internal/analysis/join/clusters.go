package join

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (j *Joiner) clusterOf(exposure *scan.Row) string { return j.extras[exposure.Extra].Cluster }

func (j *Joiner) lacksCluster(exposure *scan.Row) bool {
	return j.query.Clusters && j.clusterOf(exposure) == ""
}

// keepSoundExposures leaves only those that could have enrolled the unit.
func (j *Joiner) keepSoundExposures() {
	j.streams[scan.Exposures] = slices.DeleteFunc(j.streams[scan.Exposures], func(r *scan.Row) bool { return !j.inPhase(r) || j.armOf(r) < 0 || j.lacksCluster(r) })
}

// exposureAt returns the unit's latest by an instant or, for want of one, one that a clock put just after it. It may be nil.
func (j *Joiner) exposureAt(at int64) *scan.Row {
	exposures := j.streams[scan.Exposures]
	if _, earlier := placesBetween(exposures, 0, at); earlier > 0 {
		return exposures[earlier-1]
	} else if exposures[0].Time <= at+plan.Skew {
		return exposures[0]
	}
	return nil
}

// keepToCluster puts the unit in the cluster of its first exposure, and leaves out what it was served elsewhere. Its outcomes stay with it.
func (j *Joiner) keepToCluster() {
	j.unit.Cluster = plan.Cluster{Name: j.clusterOf(j.first)}
	j.keepSoundExposures()
	isAway := func(exposure *scan.Row) bool { return exposure != nil && j.clusterOf(exposure) != j.unit.Cluster.Name }
	exposures := j.streams[scan.Exposures]
	if !slices.ContainsFunc(exposures, isAway) {
		return
	}
	if slices.ContainsFunc(exposures, func(r *scan.Row) bool { return isAway(r) && r.Variant != j.first.Variant }) {
		j.faults.movedUnits++
	}
	j.streams[scan.Predictions] = slices.DeleteFunc(j.streams[scan.Predictions], func(r *scan.Row) bool { return isAway(j.exposureAt(r.Time)) })
	j.streams[scan.Exposures] = slices.DeleteFunc(exposures, isAway)
}

func (f *Faults) clusterChecks(phase *plan.Phase) (checks []report.Check) {
	by := phase.Experiment.Design.By
	if by != "" {
		checks = append(checks, report.Counted("no_cluster", f.withoutCluster, f.units+f.withoutCluster, "Every exposure names its "+by+".",
			fmt.Sprintf("%s %s, and are left out. Give it as their cluster.", report.Agreeing(f.withoutCluster, "exposure does not name its", "exposures do not name their"), by)))
	}
	if phase.Design == plan.Switchback {
		return append(checks, report.Counted("unmatched_requests", f.unmatchedRequests, 0, "Each request that an outcome names was logged.", fmt.Sprintf(
			"%s a request that no prediction or exposure has, so the block is that of the outcome's own time. If they come late, that hides the effect. Log a prediction with each request.",
			report.Agreeing(f.unmatchedRequests, "outcome names", "outcomes name"))))
	}
	if phase.Design != plan.Clustered {
		return checks
	}
	moved := report.Check{Check: "moved_units", Status: report.OK, Count: f.movedUnits, Message: "At most 1% of units went on to a " + by + " with another variant."}
	if 100*f.movedUnits > f.units {
		moved.Status, moved.Message = report.Warn, fmt.Sprintf(
			"%s of %s units went on to a %s with another variant. Their outcomes count for their first, which dilutes any effect and any harm. Use larger clusters, that units seldom leave.",
			report.Count(f.movedUnits), report.Count(f.units), by)
	}
	return append(checks, moved)
}
