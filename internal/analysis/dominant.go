package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// dominantShare is the share of a metric's denominator from which one unit is named.
const dominantShare = 0.1

// dominance is one unit's hold on one metric.
type dominance struct {
	*verdict.Finding
	arm   int
	unit  uint64
	share float64
}

// dominantUnit names the unit with the largest hold on a deciding metric, or else on any. Clusters are expected to have one.
func (s *study) dominantUnit(findings verdict.Findings) []report.Check {
	if s.plan.Design.Traits().HasClusters {
		return nil
	}
	var all []dominance
	for _, f := range findings {
		for arm, e := range f.Estimates {
			// Among a few units or events, each has a large share, and the floor already says so.
			enough := slices.ContainsFunc(f.Results[1:], func(r verdict.Result) bool { return !verdict.TooRare(r.Difference) })
			if arm > 0 {
				enough = !verdict.TooRare(f.Results[arm].Difference)
			}
			unit, share := e.LargestUnit()
			if share > dominantShare && e.Units >= s.plan.Design.Traits().Least && enough {
				all = append(all, dominance{f, arm, unit, share})
			}
		}
	}
	c := report.Check{Check: "dominant_unit", Status: report.OK, Message: "No unit holds over a tenth of what a metric is taken over."}
	if len(all) == 0 {
		return []report.Check{c}
	}
	worst := slices.MaxFunc(all, func(x, y dominance) int {
		return cmp.Or(cmp.Compare(accumulate.Indicator(x.Role != ""), accumulate.Indicator(y.Role != "")), cmp.Compare(x.share, y.share))
	})
	c.Status, c.Message = report.Warn, fmt.Sprintf("One unit of %s holds %s of the rows, or of one kind of row, that %s is taken over.",
		s.plan.Variants[worst.arm].Key, report.Percent(worst.share), worst.Name)
	var others []string
	for _, d := range all {
		if d.Finding != worst.Finding {
			others = append(others, d.Name)
		}
	}
	if len(others) > 0 {
		c.Message += " One unit also holds over a tenth in " + strings.Join(slices.Compact(others), ", ") + "."
	}
	c.Message += " Intervals allow for that, so they are wide or missing. It may be a bot or a shared id."
	if s.plan.Task.Answer == known.Class && worst.Kind == report.ModelKind {
		c.Message += " Or the model may almost never answer some class: see the table of classes."
	}
	if s.plan.FindUnit != nil {
		c.Message += " " + s.plan.FindUnit(worst.unit)
	}
	return []report.Check{c}
}
