package analysis

import (
	"cmp"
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
		edited := s.plan.LastEdit != 0 && s.plan.Blocks.Span(c.Block).From >= s.plan.LastEdit
		w.begin(&plan.Unit{ID: hash, Signs: plan.Signs{SinceEdit: edited}})
		for i, m := range s.plan.Metrics {
			w.unit[metricColumn(i, yColumn)], w.unit[metricColumn(i, xColumn)] = accumulate.Only(c.Block <= m.ClosedBlocks, 0), 1
		}
		copy(w.unitRow(blocksTable, len(w.unit), 1, s.plan.Blocks.Day(c.Block)), w.unit)
	}
	s.arms.add(part.arms)
}

// means adjusts for the region and the time of day.
func (switchbackDesign) means(s *study, q quotients) verdict.Measured {
	return q.regressed(s, s.placeAndTime(0))
}

// placeAndTime returns the covariates of a block's region and time of day, from some column on.
func (s *study) placeAndTime(firstColumn int) func(block uint64) []inference.Covariate {
	regions := map[string]int{}
	for i, region := range s.regions() {
		regions[region] = i
	}
	return func(hash uint64) []inference.Covariate {
		c := s.clusters[hash]
		return []inference.Covariate{
			{Column: firstColumn + regions[c.Name], Value: 1},
			{Column: firstColumn + len(regions) + s.plan.Blocks.OfDay(c.Block), Value: 1},
		}
	}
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
