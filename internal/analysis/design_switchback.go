package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// A report draws the latest blocks of the largest regions.
const listedRegions, listedBlocks = 50, 400

// switchbackDesign has each region's block as a cluster.
type switchbackDesign struct{ clusterDesign }

// settle gives a block the arm that its units saw. One in which nobody was exposed has the schedule's, unless something else drew the variants.
func (switchbackDesign) settle(s *study) {
	blocks := s.plan.Blocks
	for _, region := range s.regions() {
		for block := 1; block <= blocks.Finished(); block++ {
			if named := (plan.Cluster{Name: region, Block: block}); blocks.Counts(block) {
				s.clusters.find(named.Hash(), named)
			}
		}
	}
	off, exposed := s.offSchedule()
	for _, c := range s.clusters {
		switch c.arm = c.commonestArm(); {
		case isDrawnElsewhere(off, exposed):
		case c.arm == plan.NoArm, c.exposed.Sum() == c.atSwitch.Sum():
			c.arm = blocks.Arm(c.Cluster)
		}
	}
	s.moveToArms()
	s.listBlocks()
}

func isDrawnElsewhere(off, exposed int) bool { return 10*off > exposed }

// offSchedule counts the blocks whose units saw another variant than decisions give them, and all that had units.
func (s *study) offSchedule() (off, exposed int) {
	for _, c := range s.clusters {
		if arm := c.commonestArm(); arm != plan.NoArm {
			if exposed++; arm != s.plan.Blocks.Arm(c.Cluster) {
				off++
			}
		}
	}
	return off, exposed
}

// regions lists the largest first.
func (s *study) regions() []string {
	units := map[string]int{}
	for _, c := range s.clusters {
		units[c.Name] += c.units()
	}
	return slices.SortedFunc(maps.Keys(units), func(a, b string) int { return cmp.Or(units[b]-units[a], cmp.Compare(a, b)) })
}

// listBlocks fills each arm's blocksTable.
func (s *study) listBlocks() {
	part := s.newPart()
	for _, hash := range slices.Sorted(maps.Keys(s.clusters)) {
		c := s.clusters[hash]
		if c.arm == plan.NoArm {
			continue
		}
		w := part.arms[c.arm]
		part.cluster = hash
		w.begin(&plan.Unit{ID: hash})
		for i, m := range s.plan.Metrics {
			w.unit[metricColumn(i, yColumn)], w.unit[metricColumn(i, xColumn)] = accumulate.Only(c.Block <= m.ClosedBlocks, 0), 1
		}
		copy(w.unitRow(blocksTable, len(w.unit), 1, s.plan.Blocks.Day(c.Block)), w.unit)
	}
	s.arms.add(part.arms)
}

// means adjusts for the region and the time of day.
func (switchbackDesign) means(s *study, q quotients) verdict.Measured {
	regions := map[string]int{}
	for i, region := range s.regions() {
		regions[region] = i
	}
	return q.regressed(s, func(hash uint64) []inference.Covariate {
		c := s.clusters[hash]
		return []inference.Covariate{{Column: regions[c.Name], Value: 1}, {Column: len(regions) + s.plan.Blocks.OfDay(c.Block), Value: 1}}
	})
}

func (d switchbackDesign) balance(s *study, segments []report.Segment) balance {
	b := d.clusterDesign.balance(s, segments)
	check, unknown := report.Check{Check: "schedule", Status: report.OK, Message: "Each block had the variant that decisions give it."}, 0
	off, exposed := s.offSchedule()
	for _, c := range s.clusters {
		if c.arm == plan.NoArm {
			unknown++
		} else if c.arm != s.plan.Blocks.Arm(c.Cluster) {
			check.Count++
		}
	}
	found := fmt.Sprintf("%s of %s blocks had another variant than decisions give them, and count with the one that they had.", report.Count(check.Count), report.Count(exposed))
	switch {
	case isDrawnElsewhere(off, exposed):
		check.Status, check.Message = report.Warn, found+" If something else assigned them, the results hold only if it drew each block at random, and its blocks began when these do."
		if unknown > 0 {
			check.Message += fmt.Sprintf(" %s left out, which flatters a variant that empties blocks.", report.Agreeing(unknown, "block with no exposure is", "blocks with no exposure are"))
		}
	case check.Count > 0:
		check.Status, check.Message = report.Warn, found+" Probably decisions are cached, or exposures logged late."
	}
	b.checks = append(b.checks, check)
	if s.plan.By != "" && slices.ContainsFunc(s.plan.Metrics, isPerBlock) {
		thin := s.thinRegions()
		b.checks = append(b.checks, thin)
		if thin.Status != report.OK {
			b.caveats.OnBlockTotals = thin.Check
		}
	}
	return b
}

// thinRegions finds those whose empty blocks would water every total down, as one test call with a region of its own does.
func (s *study) thinRegions() report.Check {
	const busyEnough = 10 // blocks, before which any region may look thin
	busy, most := map[string]int{}, 0
	for _, c := range s.clusters {
		busy[c.Name] += min(1, c.units())
		most = max(most, busy[c.Name])
	}
	thin := slices.DeleteFunc(s.regions(), func(region string) bool { return 2*busy[region] >= most || most < busyEnough })
	return report.Counted("thin_regions", len(thin), 0, "Every region has units in about as many blocks.", fmt.Sprintf(
		"%s units in under half as many blocks as the busiest, as does %.60q. Their empty blocks water down each sum and count, so an absolute margin on one cannot be shown to hold; a lift or a relative margin can. "+
			"If they are test calls or misspellings, list their units in overrides.", report.Agreeing(len(thin), "region has", "regions have"), append([]string{""}, thin...)[len(thin)]))
}

func (switchbackDesign) describe(s *study, r *report.Report) {
	s.countClusters(r)
	blocks, regions := s.plan.Blocks, s.regions()
	first := max(1, blocks.Finished()-listedBlocks+1)
	schedule := &report.Schedule{
		Start: time.Unix(0, blocks.Span(first).From).UTC(), First: first, Regions: []report.Region{},
		BlockSeconds: time.Duration(blocks.Length).Seconds(), BurnInSeconds: time.Duration(blocks.BurnIn).Seconds(),
	}
	for _, name := range regions[:min(len(regions), listedRegions)] {
		region := report.Region{Key: name}
		for block := first; block <= blocks.Finished(); block++ {
			arm := report.Uncounted
			if c := s.clusters[plan.Cluster{Name: name, Block: block}.Hash()]; c != nil && c.arm != plan.NoArm {
				arm = c.arm
			}
			region.Variants = append(region.Variants, arm)
		}
		schedule.Regions = append(schedule.Regions, region)
	}
	r.Design = &report.Design{Kind: string(experiments.Switchback), By: s.plan.By, Schedule: schedule, Unlisted: len(regions) - len(schedule.Regions)}
	if slices.ContainsFunc(s.plan.Metrics, isPerBlock) {
		r.Notes = append(r.Notes, "Sums and counts are those of one region in one block, after its burn-in.")
	}
}

func isPerBlock(m plan.Metric) bool { return m.PerBlock }
