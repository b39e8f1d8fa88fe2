package join

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// clusterStrategy measures a unit once, in the cluster of its first exposure.
type clusterStrategy struct{ clusterCounts }

func newClusterStrategy(j *Joiner) strategy {
	j.query.Clusters = true
	return new(clusterStrategy)
}

func (s *clusterStrategy) join(j *Joiner, use func(*plan.Unit)) {
	j.unit.Arm = j.armOf(j.exposure)
	j.unit.Cluster = plan.Cluster{Name: j.clusterOf(j.exposure)}
	s.keepToCluster(j)
	// Traffic admits whole clusters, so the cluster's hash says when the unit was served.
	j.phase.FindServedTimes(&j.servedTimes, j.unit.Cluster.Hash(), j.exposure.Time)
	// The unit's market has had the variant since the start, even if the unit came later.
	j.frame.historyUntil = min(j.frame.historyUntil, j.timeline.From)
	j.findSegments()
	j.measure()
	j.countCrossed()
	j.countOutcomes()
	use(&j.unit)
}

// keepToCluster leaves out what the unit was served in other clusters than its own. Its outcomes stay with it.
func (s *clusterStrategy) keepToCluster(j *Joiner) {
	j.keepSoundExposures()
	exposures := j.streams[scan.Exposures]
	isAway := func(exposure *scan.Row) bool { return exposure != nil && j.clusterOf(exposure) != j.unit.Cluster.Name }
	if !slices.ContainsFunc(exposures, isAway) {
		return
	}
	if slices.ContainsFunc(exposures, func(r *scan.Row) bool { return isAway(r) && r.Variant != j.exposure.Variant }) {
		s.movedUnits++
	}
	wasMadeAway := func(prediction *scan.Row) bool { return isAway(j.exposureAt(prediction.Time)) }
	j.streams[scan.Predictions] = slices.DeleteFunc(j.streams[scan.Predictions], wasMadeAway)
	j.streams[scan.Exposures] = slices.DeleteFunc(exposures, isAway)
}

func (s *clusterStrategy) counts() designCounts { return &s.clusterCounts }

type clusterCounts struct {
	// movedUnits counts the units that went on to a cluster with another variant.
	movedUnits int
}

func (c *clusterCounts) merge(other designCounts) { c.movedUnits += other.(*clusterCounts).movedUnits }

func (c *clusterCounts) checks(f *Faults, phase *plan.Phase) []report.Check {
	by := phase.Experiment.Design.By
	moved := report.Check{
		Check: "moved_units", Status: report.OK, Count: c.movedUnits,
		Message: "At most 1% of units went on to a " + by + " with another variant.",
	}
	if 100*c.movedUnits > f.units {
		moved.Status = report.Warn
		moved.Message = fmt.Sprintf("%s of %s units went on to a %s with another variant. Their outcomes count for "+
			"their first, which dilutes any effect and any harm. Use larger clusters, that units seldom leave.",
			report.Count(c.movedUnits), report.Count(f.units), by)
	}
	return []report.Check{f.noCluster(by), moved, f.multipleExposures(), f.wrongModelCheck()}
}

func (*clusterCounts) describe(*report.Report) {}

// noCluster takes the name of the attribute that gives a cluster or a region.
func (f *Faults) noCluster(by string) report.Check {
	lacking := report.Agreeing(f.withoutCluster, "exposure does not name its", "exposures do not name their")
	return report.Counted("no_cluster", f.withoutCluster, f.units+f.withoutCluster,
		"Every exposure names its "+by+".",
		fmt.Sprintf("%s %s, and are left out. Give it as their cluster.", lacking, by))
}
