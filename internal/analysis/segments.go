package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/report"
)

// maxSegmentValues bounds a report. Rarer values are gathered in one segment.
const maxSegmentValues = 20

// segmentation holds each unit's value of one attribute.
type segmentation struct {
	attribute string
	codes     map[string]int32
	values    []segmentValue
	// byArm holds the code of each unit.
	byArm [][]int32
}

type segmentValue struct {
	text  string
	units int
}

func newSegmentation(attribute string, arms int) *segmentation {
	return &segmentation{attribute: attribute, codes: map[string]int32{}, byArm: make([][]int32, arms)}
}

func (s *segmentation) add(arm int, value string) {
	code, seen := s.codes[value]
	if !seen {
		code, value = int32(len(s.values)), strings.Clone(value)
		s.codes[value], s.values = code, append(s.values, segmentValue{text: value})
	}
	s.values[code].units++
	s.byArm[arm] = append(s.byArm[arm], code)
}

// groups returns the segments, largest first, and their units by segment and arm.
func (s *segmentation) groups() ([]report.Segment, [][][]int32) {
	ranked := slices.SortedFunc(slices.Values(s.values), func(a, b segmentValue) int {
		return cmp.Or(cmp.Compare(b.units, a.units), cmp.Compare(a.text, b.text))
	})
	var segments []report.Segment
	var units [][][]int32
	groupOf := make([]int, len(ranked))
	for rank, value := range ranked {
		groupOf[s.codes[value.text]] = min(rank, maxSegmentValues)
		switch {
		case rank < maxSegmentValues:
			segments = append(segments, report.Segment{Attribute: s.attribute, Value: value.text})
		case rank == maxSegmentValues:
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
			arms := make([]*arm, len(a.arms))
			segment.Units = map[string]int{}
			for arm, whole := range a.arms {
				arms[arm] = whole.subset(units[i][arm])
				segment.Units[a.plan.Variants[arm].Key] = len(units[i][arm])
			}
			if !a.plan.Paired {
				segment.SampleRatio = new(a.plan.sampleRatio(arms))
			}
			segment.Metrics = shown(append(a.plan.measureModel(arms, false, a.plan.Paired), a.plan.measureBusiness(arms, caps)...))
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
