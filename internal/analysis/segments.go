package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (s *study) segments() (all []report.Segment) {
	var family []report.Metric
	for attribute, name := range slices.Concat(s.plan.Segments, s.plan.RequestSegments) {
		all = append(all, s.segmentsOf(attribute, name)...)
	}
	for _, segment := range all {
		family = append(family, segment.Metrics...)
	}
	verdict.AdjustForMany(family, s.plan.Alpha)
	return all
}

// segmentsOf returns those of one attribute, largest first.
// A unit may have predictions in several segments of a request's attribute, and its intervals are still by unit.
func (s *study) segmentsOf(attribute int, name string) []report.Segment {
	ofRequests, whole, counted, leftOut := attribute >= len(s.plan.Segments), s.arms, unitsTable, known.Resampled
	if ofRequests {
		whole, counted, leftOut = s.arms.only(labelledTable, judgedTable), labelledTable, leftOut|known.LabelFree
	}
	rows, column, values := accumulate.Concat(s.own().tables(counted)...), firstSegmentColumn+shared(attribute), s.segmentValues[attribute].Texts
	ranked, ranks := byFrequency(accumulate.Count(rows, column.in(rows)), values)
	segments := make([]report.Segment, min(len(ranked), known.MaxSegmentValues+1))
	metrics := slices.DeleteFunc(slices.Clone(s.plan.ModelMetrics), func(m known.Choice) bool {
		return m.Traits.Has(leftOut) || m.Traits.Has(known.Descriptive) && !m.Traits.Has(known.Neutral) // which a segment's size would bias
	})

	// A segment has no blocks of its own to share a sum among.
	business := slices.DeleteFunc(s.wantedMetrics(plan.AllTime), func(metric int) bool {
		return s.plan.Metrics[metric].PerBlock
	})
	segmentOf := func(code float64) int {
		if int(code) >= len(ranks) || ranked[ranks[int(code)]] != int(code) {
			return -1 // only units that are left out have it
		}
		return min(ranks[int(code)], known.MaxSegmentValues)
	}
	store := s.store.Scratch()
	defer store.Close()
	for i, arms := range whole.split(store, len(segments), column, segmentOf) {
		segment := report.Segment{Attribute: name, OfPredictions: ofRequests, Other: i == known.MaxSegmentValues, Units: map[string]int{}}
		if !segment.Other {
			segment.Value = values[ranked[i]]
		}
		for arm, v := range s.plan.Variants {
			segment.Units[v.Key] = arms[arm][counted].Units()
		}
		findings := s.modelFindings(predictions{design: s.design, arms: arms, metrics: metrics})
		if !ofRequests {
			segment.SampleRatio = s.design.sampleRatio(s.plan, arms).ofSegment()
			findings = append(findings, s.businessFindings(arms, business)...)
		}
		segment.Metrics = findings.Shown()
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

// segmentSpelling is absent unless two values of an attribute are probably one.
func (s *study) segmentSpelling() observation {
	const named = 5
	var twins []string
	find := func(name string, values []string) {
		spelled := map[string]string{}
		for _, value := range slices.Sorted(slices.Values(values)) {
			folded := strings.ToLower(strings.TrimSpace(value))
			if earlier, found := spelled[folded]; found && len(twins) < named {
				twins = append(twins, fmt.Sprintf("%s has both %q and %q.", name, earlier, value))
			}
			spelled[folded] = value
		}
	}
	for attribute, name := range slices.Concat(s.plan.Segments, s.plan.RequestSegments) {
		find(name, s.segmentValues[attribute].Texts)
	}
	if s.plan.By != "" && !slices.Contains(s.plan.Segments, s.plan.By) {
		find(s.plan.By, s.regions())
	}
	return listed(twins, "They differ only in case or outer spaces, and are shown apart. If they are one, spell it "+
		"one way.").ifAmiss()
}
