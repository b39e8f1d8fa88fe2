package analysis

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

const (
	// historyCut is the quantile at which a history is cut, so that a few outliers do not set its slope.
	historyCut = 0.99
	// mostEntryDays bounds the slopes of a long phase, whose days then share them.
	mostEntryDays = 100
)

// covariateColumn is that of unitsTable which has one of the units' Covariates.
func (s *study) covariateColumn(place int) accumulate.Column {
	return metricColumn(len(s.plan.Metrics), yColumn) + accumulate.Column(place)
}

// findCovariates returns each business metric's, in a group. They serve all its views and segments.
func (s *study) findCovariates() []accumulate.Covariates {
	all := make([]accumulate.Covariates, len(s.plan.Metrics))
	units := accumulate.Concat(s.arms.tables(unitsTable)...)
	var entry []accumulate.Category
	for i, m := range s.plan.Metrics {
		first := slices.IndexFunc(s.plan.Metrics, func(other plan.Metric) bool { return other.Name == m.Name })
		switch {
		case m.Adjustment == plan.Unadjusted || !s.plan.Wants(m.Name) || units.Rows() == 0:
		case first < i:
			all[i] = all[first]
		case !s.plan.IsLive():
			for place := m.Covariates.From; place < m.Covariates.Until; place++ {
				all[i].Numbers = append(all[i].Numbers, accumulate.Of(s.covariateColumn(place)))
			}
		case !s.plan.Design.Traits().HasClusters:
			if entry == nil {
				entry = s.categoriesAtEntry(units)
			}
			all[i] = accumulate.Covariates{Numbers: s.historiesOf(m, units), Categories: entry}
		}
	}
	return all
}

// historiesOf gives each of a metric's histories that is not empty as its sum, its count, and whether it has any event.
func (s *study) historiesOf(m plan.Metric, units accumulate.Table) (numbers []accumulate.Values) {
	for place := m.Covariates.From; place < m.Covariates.Until; place += plan.CovariatesAHistory {
		sum, count := accumulate.Of(s.covariateColumn(place)), accumulate.Of(s.covariateColumn(place+1))
		if units.IsZero(s.covariateColumn(place + 1)) {
			continue
		}
		for _, x := range []accumulate.Values{sum, count} {
			numbers = append(numbers, clippedAt(accumulate.Cap(units, x, historyCut))(x))
		}
		numbers = append(numbers, count.Map(func(n float64) float64 { return accumulate.Indicator(n > 0) }))
	}
	return numbers
}

// categoriesAtEntry returns the day of entry, and each declared segment that the arms have alike.
func (s *study) categoriesAtEntry(units accumulate.Table) []accumulate.Category {
	day := accumulate.Of(dayColumn.in(units))
	days := accumulate.ExtentOf(units, day).High + 1
	daysALevel := math.Ceil(days / mostEntryDays)
	if daysALevel > 1 {
		day = day.Map(func(day float64) float64 { return math.Floor(day / daysALevel) })
	}
	categories := []accumulate.Category{{Of: day, Levels: int(math.Ceil(days / daysALevel))}}
	for attribute, name := range s.plan.Segments {
		groups := s.groupingOf(plan.Attribute{Name: name}, units)
		code := accumulate.Of((firstSegmentColumn + shared(attribute)).in(units))
		segment := accumulate.Category{
			Of:     code.Map(func(code float64) float64 { return float64(groups.OfCode(code)) }),
			Levels: len(groups.Groups),
		}
		// A variant may change an attribute, as an imported one. To adjust for that would take out the effect itself.
		if !(segment.PIfAlike(s.arms.tables(unitsTable)) < imbalanceP) {
			categories = append(categories, segment)
		}
	}
	return categories
}
