package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// dominantShare is the share of a metric's denominator from which one unit is named.
const dominantShare = 0.1

// dominance is one unit's hold on one metric.
type dominance struct {
	*finding
	arm   int
	share float64
}

// dominantUnit names the unit with the largest hold on a deciding metric, or else on any.
func (a *Analyzer) dominantUnit(findings []*finding) report.Check {
	var all []dominance
	for _, f := range findings {
		for arm, e := range f.estimates {
			// Among a few units or events, each has a large share, and the floor already says so.
			enough := slices.ContainsFunc(f.contrasts[1:], func(c contrast) bool { return !tooRare(c.Difference) })
			if arm > 0 {
				enough = !tooRare(f.contrasts[arm].Difference)
			}
			if _, share := e.LargestUnit(); share > dominantShare && e.Units >= minUnits && enough {
				all = append(all, dominance{f, arm, share})
			}
		}
	}
	c := report.Check{Check: "dominant_unit", Status: report.OK, Message: "No unit holds over a tenth of what a metric is taken over."}
	if len(all) == 0 {
		return c
	}
	worst := slices.MaxFunc(all, func(x, y dominance) int {
		return cmp.Or(cmp.Compare(oneIf(x.Role != ""), oneIf(y.Role != "")), cmp.Compare(x.share, y.share))
	})
	c.Status, c.Message = report.Warn, fmt.Sprintf("One unit of %s holds %s of the rows, or of one kind of row, that %s is taken over.",
		a.plan.Variants[worst.arm].Key, report.Percent(worst.share), worst.Name)
	var others []string
	for _, d := range all {
		if d.finding != worst.finding {
			others = append(others, d.Name)
		}
	}
	if len(others) > 0 {
		c.Message += " One unit also holds over a tenth in " + strings.Join(slices.Compact(others), ", ") + "."
	}
	c.Message += " Intervals allow for that, so they are wide or missing. It may be a bot or a shared id."
	if a.plan.Task == experiments.Multiclass && worst.Kind == report.ModelKind {
		c.Message += " Or the model may almost never answer some class: see the table of classes."
	}
	if a.plan.FindUnit != nil {
		c.Message += " " + a.plan.FindUnit(worst.holder(a.arms[worst.arm]))
	}
	return c
}

// holder returns the unit's ID.
func (d dominance) holder(a *arm) uint64 {
	before, _ := d.estimates[d.arm].LargestUnit()
	for unit, id := range a.ids {
		if !d.counts(a, unit) {
			continue
		}
		if before--; before < 0 {
			return id
		}
	}
	panic("analysis: an estimate has more units than its arm")
}
