package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// segmentMetrics are those that the segments of one attribute have.
type segmentMetrics struct {
	ofModel []known.Choice
	// business has places among the plan's.
	business []int
}

// metricsBy leaves out what is slow or misleading in a segment, unless it decides. A search has only what it ranks by.
func (s *study) metricsBy(a plan.Attribute) (wanted segmentMetrics) {
	isSearched := s.plan.Breakdown.IsSearch && a.Listing == grouping.Commonest
	leftOut := known.Resampled | known.LabelFree.If(a.OfRequests)
	leads := func(name string) bool { return s.plan.Role(name) != "" || name == verdict.LeadMetric(s.plan) }
	for _, m := range s.plan.ModelMetrics {
		isBiasedBySize := m.Traits.Has(known.Descriptive) && !m.Traits.Has(known.Neutral)
		if leads(m.String()) || !isSearched && !isBiasedBySize && !m.Traits.Has(leftOut) {
			wanted.ofModel = append(wanted.ofModel, m)
		}
	}
	for _, place := range s.wantedMetrics(plan.AllTime) {
		// A segment has no blocks of its own to share a sum among.
		if m := s.plan.Metrics[place]; !m.PerBlock && (leads(m.Name) || !isSearched) {
			wanted.business = append(wanted.business, place)
		}
	}
	return wanted
}

// countedTables lists those whose rows decide an attribute's groups. A segment counts the units of the first.
func (m segmentMetrics) countedTables(s *study, a plan.Attribute) (tables []int) {
	if !a.OfRequests {
		return []int{unitsTable}
	}
	if s.task != nil {
		tables = append(tables, labelledTable)
	}
	needsUnits := func(c known.Choice) bool { return c.Traits.Has(known.LabelFree) }
	if tables == nil || m.business != nil || slices.ContainsFunc(m.ofModel, needsUnits) {
		tables = append(tables, unitsTable)
	}
	for _, metric := range m.business {
		if s.plan.Metrics[metric].HasRows() {
			tables = append(tables, rowsTable(metric))
		}
	}
	return tables
}

// tables lists all that are needed to measure them.
func (m segmentMetrics) tables(s *study, a plan.Attribute) []int {
	tables := append(m.countedTables(s, a), labelledTable, judgedTable)
	if !a.OfRequests {
		tables = append(tables, entriesTable, blocksTable)
	}
	for _, metric := range m.business {
		tables = append(tables, rowsTable(metric), ratedTable(metric))
	}
	return tables
}

// measuringBy returns the study that measures an attribute's groups. Those of requests part a unit's single values,
// which its covariates then no longer predict.
func (s *study) measuringBy(a plan.Attribute) *study {
	if !a.OfRequests {
		return s
	}
	metrics := slices.Clone(s.plan.Metrics)
	for i := range metrics {
		if metrics[i].HasRows() {
			metrics[i].Adjustment = plan.Unadjusted
		}
	}
	with := func(whole *study) *study {
		copied, p := *whole, *whole.plan
		p.Metrics = metrics
		copied.plan = &p
		return &copied
	}
	measuring := with(s)
	measuring.groups = nil
	for _, g := range s.groups {
		measuring.groups = append(measuring.groups, with(g))
	}
	return measuring
}
