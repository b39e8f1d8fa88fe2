package analysis

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// segmentation holds each unit's value of one attribute.
type segmentation struct {
	attribute string
	values    dictionary.Dictionary
	// sizes counts the units of each value.
	sizes []int
	// byArm holds the code of each unit.
	byArm [][]int32
}

func newSegmentation(attribute string, arms int) *segmentation {
	return &segmentation{attribute: attribute, byArm: make([][]int32, arms)}
}

func (s *segmentation) add(arm int, value string) {
	code, seen := s.values.Code(value)
	if !seen {
		s.sizes = append(s.sizes, 0)
	}
	s.sizes[code]++
	s.byArm[arm] = append(s.byArm[arm], code)
}

// groups returns the segments, largest first, and their units by segment and arm.
func (s *segmentation) groups() ([]report.Segment, [][][]int32) {
	texts, ranked := s.values.Texts, make([]int, len(s.sizes))
	for code := range ranked {
		ranked[code] = code
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(s.sizes[b]-s.sizes[a], cmp.Compare(texts[a], texts[b])) })
	var segments []report.Segment
	var units [][][]int32
	groupOf := make([]int, len(ranked))
	for rank, code := range ranked {
		groupOf[code] = min(rank, report.MaxSegmentValues)
		switch {
		case rank < report.MaxSegmentValues:
			segments = append(segments, report.Segment{Attribute: s.attribute, Value: texts[code]})
		case rank == report.MaxSegmentValues:
			segments = append(segments, report.Segment{Attribute: s.attribute, Other: true})
		default:
			continue
		}
		units = append(units, make([][]int32, len(s.byArm)))
	}
	for arm, codes := range s.byArm {
		for unit, code := range codes {
			group := units[groupOf[code]]
			group[arm] = append(group[arm], int32(unit))
		}
	}
	return segments, units
}

func (a *Analyzer) measureSegments(caps []float64) (all []report.Segment) {
	var family []report.Metric
	for _, s := range a.segments {
		segments, units := s.groups()
		for i, segment := range segments {
			select {
			case <-a.Abandoned:
				return nil
			default:
			}
			arms := make([]*arm, len(a.arms))
			segment.Units = map[string]int{}
			for arm, whole := range a.arms {
				arms[arm] = whole.subset(units[i][arm])
				segment.Units[a.plan.Variants[arm].Key] = len(units[i][arm])
			}
			if !a.plan.Paired {
				segment.SampleRatio = new(a.plan.sampleRatio(arms))
			}
			segment.Metrics = shown(append(a.plan.measureModel(arms, cheapMetrics), a.plan.measureBusiness(arms, caps, AllTime)...))
			all, family = append(all, segment), append(family, segment.Metrics...)
		}
	}
	adjustP(family)
	dropChanceSignals(family, a.plan.Alpha)
	return all
}

// dropChanceSignals keeps a signal only where it survives the adjustment for looking at many.
func dropChanceSignals(family []report.Metric, alpha float64) {
	for _, m := range family {
		for _, c := range m.Comparisons {
			if c.PAdjusted != nil && *c.PAdjusted >= alpha {
				c.Signal = ""
			}
		}
	}
}
