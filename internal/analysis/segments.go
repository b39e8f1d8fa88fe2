package analysis

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (s *study) segments() (all []report.Segment) {
	var family []report.Metric
	for attribute := range s.plan.Segments {
		all = append(all, s.segmentsOf(attribute)...)
	}
	for _, segment := range all {
		family = append(family, segment.Metrics...)
	}
	verdict.AdjustForMany(family, s.plan.Alpha)
	return all
}

// segmentsOf returns those of one attribute, largest first.
func (s *study) segmentsOf(attribute int) []report.Segment {
	units, column, values := accumulate.Concat(s.own().tables(unitsTable)...), firstSegmentColumn+shared(attribute), s.segmentValues[attribute].Texts
	ranked, ranks := byFrequency(accumulate.Count(units, column.in(units)), values)
	segments := make([]report.Segment, min(len(ranked), known.MaxSegmentValues+1))
	metrics := slices.DeleteFunc(slices.Clone(s.plan.ModelMetrics), func(m known.Choice) bool { return m.Traits.Has(known.Resampled | known.Descriptive) })

	segmentOf := func(code float64) int {
		if int(code) >= len(ranks) || ranked[ranks[int(code)]] != int(code) {
			return -1 // only units that are left out have it
		}
		return min(ranks[int(code)], known.MaxSegmentValues)
	}
	store := s.store.Scratch()
	defer store.Close()
	for i, arms := range s.arms.split(store, len(segments), column, segmentOf) {
		segment := report.Segment{Attribute: s.plan.Segments[attribute], Other: i == known.MaxSegmentValues, Units: map[string]int{}}
		if !segment.Other {
			segment.Value = values[ranked[i]]
		}
		for arm, units := range arms[:len(s.plan.Variants)].units() {
			segment.Units[s.plan.Variants[arm].Key] = units
		}
		segment.SampleRatio = s.design.sampleRatio(s.plan, arms)
		segment.Metrics = append(s.modelFindings(predictions{design: s.design, arms: arms, metrics: metrics}), s.businessFindings(arms, s.wantedMetrics(plan.AllTime))...).Shown()
		segments[i] = segment
	}
	return segments
}

// byFrequency returns the codes that occur, the commonest first and then by their texts, and each code's place among them.
func byFrequency(counts accumulate.Counts, texts []string) (ranked, ranks []int) {
	for code, n := range counts {
		if n > 0 {
			ranked = append(ranked, code)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(texts[a], texts[b])) })
	ranks = make([]int, len(counts))
	for rank, code := range ranked {
		ranks[code] = rank
	}
	return ranked, ranks
}
