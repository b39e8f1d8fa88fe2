package analysis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// breakdown is the segments of one attribute.
type breakdown struct {
	plan.Attribute
	segments []verdict.Segment
	// isUneven is set where its mix differs between the arms.
	isUneven bool
}

// breakDown measures the declared segments, and then any that were asked for. The former are judged as in any other
// report, and the latter among all.
func (f *facts) breakDown(r *report.Report) {
	declared, asked := f.plan.DeclaredAttributes(), f.plan.Breakdown.Attributes
	all := f.breakdownsBy(declared, len(declared)+len(f.RowSegments))
	for _, column := range f.RowSegments {
		all = append(all, f.breakdownOfRows(column, len(declared)+len(f.RowSegments)))
	}
	declaredCount, ofDeclared := len(all), candidatesIn(all)
	isDeclared := func(a plan.Attribute) bool { return slices.Contains(declared, a) }
	further := slices.DeleteFunc(slices.Clone(asked), isDeclared)
	for _, b := range f.breakdownsBy(further, len(declared)+len(further)) {
		if small := b.leaveOutSmall(); small > 0 && !f.plan.Breakdown.IsSearch {
			r.Notes = append(r.Notes, fmt.Sprintf("Of %s, %s left out for having under %d units in every variant.",
				b.Name, report.Agreeing(small, "group is", "groups are"), fewestListedUnits))
		}
		all = append(all, b)
	}
	ofAll := candidatesIn(all)
	var family []report.Metric
	for i, b := range all {
		isShown := asked == nil || slices.Contains(asked, b.Attribute)
		if b.isUneven && isShown {
			r.Notes = append(r.Notes, noteOnMix(b.Name))
		}
		for _, segment := range b.segments {
			segment.IsShown = isShown
			segment.Candidates = ofAll
			if i < declaredCount {
				segment.Candidates = ofDeclared
				f.segments = append(f.segments, segment.Segment)
			}
			if isShown {
				family = append(family, segment.Findings.Shown()...)
			}
			f.allSegments = append(f.allSegments, segment)
		}
	}
	verdict.AdjustForMany(family, f.plan.Alpha)
}

// fewestListedUnits keeps a breakdown by an attribute such as an email address from listing people and their outcomes.
const fewestListedUnits = 5

// leaveOutSmall returns how many segments it took away.
func (b *breakdown) leaveOutSmall() int {
	all := len(b.segments)
	b.segments = slices.DeleteFunc(b.segments, func(s verdict.Segment) bool {
		return slices.Max(slices.Collect(maps.Values(s.Units))) < fewestListedUnits
	})
	return all - len(b.segments)
}

// candidatesIn counts each deciding metric in each segment.
func candidatesIn(all []breakdown) (candidates int) {
	for _, b := range all {
		for _, segment := range b.segments {
			for _, f := range segment.Findings {
				if f.Role != "" {
					candidates++
				}
			}
		}
	}
	return candidates
}

// placeOf returns that of an attribute among the collection's.
func (c *Collection) placeOf(a plan.Attribute) int {
	if a.OfRequests {
		return c.unitAttributes + slices.Index(c.plan.RequestAttributes(), a.Name)
	}
	return slices.Index(c.plan.UnitAttributes(), a.Name)
}

// groupingOf goes by how often some tables have each of an attribute's values.
func (s *study) groupingOf(a plan.Attribute, tables ...accumulate.Table) grouping.Coded {
	const sampledRows = 100_000
	place := s.placeOf(a)
	column := firstSegmentColumn + shared(place)
	var counts accumulate.Counts
	for _, t := range tables {
		counts.Merge(new(accumulate.Count(t, column.in(t))))
	}
	return s.segmentValues[place].Group(counts, a.Listing, func(numberOf func(float64) float64) (sample []float64) {
		for _, t := range tables {
			numbers := accumulate.Of(column.in(t)).Map(numberOf)
			sample = append(sample, accumulate.Sample(t, numbers, sampledRows/float64(counts.Sum()))...)
		}
		return sample
	})
}

// breakdownsBy measures some of so many attributes, side by side.
func (s *study) breakdownsBy(some []plan.Attribute, attributes int) []breakdown {
	all := make([]breakdown, len(some))
	guard.Each(len(some), func(i int) { all[i] = s.breakdownBy(some[i], attributes) })
	return all
}

// breakdownBy takes one of so many attributes. A unit may have predictions in several groups of a request's attribute,
// and their intervals are still by unit.
func (s *study) breakdownBy(a plan.Attribute, attributes int) breakdown {
	wanted := s.metricsBy(a)
	counted := wanted.countedTables(s, a)
	var ownRows []accumulate.Table
	for _, table := range counted {
		ownRows = append(ownRows, accumulate.Concat(s.own().tables(table)...))
	}
	groups := s.groupingOf(a, ownRows...)
	column := firstSegmentColumn + shared(s.placeOf(a))
	store := s.store.Scratch()
	defer store.Close()
	split := func(table int, rows accumulate.Table) []accumulate.Table {
		by := column
		if table != unitsTable { // whose other segments may be covariates
			rows, by = withOnlySegment(rows, column, len(s.segmentValues)), firstSegmentColumn
		}
		return accumulate.Split(rows, store, len(groups.Groups), by.in(rows), groups.OfCode)
	}
	parts := s.arms.only(wanted.tables(s, a)...).splitEach(len(groups.Groups), split)
	beside := make([][]accumulate.Table, len(parts))
	for _, whole := range s.answeredBeside() {
		for i, part := range split(labelledTable, whole) {
			beside[i] = append(beside[i], part)
		}
	}
	b := breakdown{Attribute: a}
	measuring := s.measuringBy(a)
	for i, part := range parts {
		segment := measuring.segment(a, groups.Groups[i], part, wanted, counted[0])
		segment.Errors = s.errorsOf(part, beside[i])
		if !a.OfRequests {
			segment.SampleRatio = s.design.sampleRatio(s.plan, part).ofSegment()
			segment.Rule = groups.RuleWithout(i, a.Name)
		}
		b.segments = append(b.segments, segment)
	}
	s.markUnlike(&b, parts, attributes)
	return b
}

// withOnlySegment leaves out a table's columns of all other attributes, which a split would only copy.
func withOnlySegment(t accumulate.Table, kept shared, attributes int) accumulate.Table {
	first, last := (firstSegmentColumn + shared(attributes) - 1).in(t), firstSegmentColumn.in(t)
	return t.Without(func(c accumulate.Column) bool { return first <= c && c <= last && c != kept.in(t) })
}

// segment measures one group's part of the arms. It counts the units of one of their tables.
func (s *study) segment(
	a plan.Attribute, g grouping.Group, part arms, wanted segmentMetrics, counted int,
) verdict.Segment {
	segment := verdict.Segment{
		Segment: report.Segment{
			Attribute: a.Name, OfPredictions: a.OfRequests, Group: g.Group, Units: map[string]int{},
		},
		Findings: slices.Concat(
			s.modelFindings(predictions{design: s.design, arms: part, metrics: wanted.ofModel}),
			s.businessFindings(part, wanted.business)),
	}
	for arm, v := range s.plan.Variants {
		segment.Units[v.Key] = part[arm][counted].Units()
	}
	for _, f := range segment.Findings {
		f.ByFirstRequest = a.OfRequests && s.plan.IsLive() && s.mixTable(a, f) == unitsTable
	}
	return segment
}

// RowSegments is a file's column that varies within units.
type RowSegments struct {
	Attribute string
	// Units follows Groups, and has the units as only that group's rows make them.
	Groups []grouping.Group
	Units  []*Collection
}

func (s *study) breakdownOfRows(column RowSegments, attributes int) breakdown {
	b := breakdown{Attribute: plan.Attribute{Name: column.Attribute, OfRequests: true}}
	var parts []arms
	for i, units := range column.Units {
		own := units.merged()
		own.plan = s.plan
		own.divide()
		segment := own.segment(b.Attribute, column.Groups[i], own.arms, s.metricsBy(plan.Attribute{}), unitsTable)
		segment.Errors = own.errorsOf(own.arms, own.answeredBeside())
		b.segments = append(b.segments, segment)
		parts = append(parts, own.arms)
	}
	s.markUnlike(&b, parts, attributes)
	return b
}
