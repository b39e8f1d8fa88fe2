package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// clusterOf makes a unit one of its own.
func (s *stream) clusterOf(unit int) plan.Cluster {
	if s.unit == nil {
		return plan.Cluster{Name: fmt.Sprint("row ", unit+1)}
	}
	return plan.Cluster{Name: s.unitIDs.Texts[unit]}
}

// fewUnitsHint is empty unless only a cluster design could decide on so few.
func (s *stream) fewUnitsHint() string {
	if s.options.Design != "" || s.rowArms == nil || s.paired {
		return ""
	}
	units := make([]int, len(s.variants.Texts))
	for _, arm := range s.arms {
		units[arm]++
	}
	if fewest := slices.Min(units); fewest >= plan.LeastUnits || fewest < plan.LeastClusters {
		return ""
	}
	return fmt.Sprintf("An arm has under %d units. If they are large ones, such as cities or blocks of time, "+
		"give --design cluster, which needs %d.", plan.LeastUnits, plan.LeastClusters)
}

// nesting follows a column that is named like a cluster, to see whether each of its values lies in one arm.
type nesting struct {
	name    string
	arms    map[string]int32
	crossed bool
}

// likelyCluster is nil unless the table has a column to follow.
func likelyCluster(t *table.Table, o *Options) *table.Column {
	name := t.Likely("city", "region", "market", "cluster", "block", "store", "zone", "geo", "country", "school", "team", "company", "org", "tenant")
	clustersMayBeMissed := o.Design == "" || o.askedDesign().HasClusters && o.Unit == ""
	if name == "" || !clustersMayBeMissed || o.Variant == "" || name == o.Unit || name == o.Variant {
		return nil
	}
	column, _ := t.Column(name) // one that cannot be read gives no hint
	return column
}

func (n *nesting) add(row *table.Row, column *table.Column, arm int32) {
	const mostValues = 100_000
	if n.crossed || row.Missing(column) {
		return
	}
	if n.arms == nil {
		n.name, n.arms = column.Name(), map[string]int32{}
	}
	value := row.Text(column)
	if first, seen := n.arms[value]; seen {
		n.crossed = first != arm
	} else {
		n.arms[strings.Clone(value)], n.crossed = arm, len(n.arms) == mostValues
	}
}

// describe is empty unless many units share each value, and no value is in two arms.
func (n *nesting) describe(units int) string {
	const leastUnits, leastEach = 50, 3
	if n.crossed || len(n.arms) < 2 || units < max(leastUnits, leastEach*len(n.arms)) {
		return ""
	}
	return fmt.Sprintf("Each of the %s values of %s lies in one variant. If those were randomised, and not the %s "+
		"units, the intervals are far too narrow: give --design cluster --unit %s.",
		report.Count(len(n.arms)), n.name, report.Count(units), typed(n.name))
}
