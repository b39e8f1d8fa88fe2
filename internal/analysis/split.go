package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// splitByDayFailP is low because the check is read every day.
	splitByDayFailP = 0.0001
	leastExpected   = 5
)

// stretch is some consecutive days, and each arm's units that entered in them.
type stretch struct {
	from, through int
	units         []float64
}

// splitByDay tests arm against day of entry. If the weights changed, the arms hold
// different days, and whatever changes with time passes for an effect.
func (s *study) splitByDay() report.Check {
	shares := make([]float64, len(s.arms))
	// entries counts units by day of entry and then by arm. A day with none is nil.
	var entries [][]float64
	for arm, units := range s.arms.tables(unitsTable) {
		shares[arm] = float64(units.Units())
		for day, n := range accumulate.Count(units, dayColumn.in(units)) {
			if day == len(entries) {
				entries = append(entries, nil)
			}
			if n > 0 && entries[day] == nil {
				entries[day] = make([]float64, len(s.arms))
			}
			if n > 0 {
				entries[day][arm] = float64(n)
			}
		}
	}
	floats.Scale(1/floats.Sum(shares), shares)
	filled := slices.DeleteFunc(slices.Clone(shares), func(share float64) bool { return !(share > 0) })
	var stretches []stretch
	if len(filled) > 1 {
		stretches = mergeDays(entries, leastExpected/slices.Min(filled))
	}
	if len(stretches) < 2 {
		return newCheck("split_by_day", math.NaN(), "Too few units have entered to compare days.")
	}
	parts := make([]float64, len(stretches))
	for i, days := range stretches {
		for arm, units := range days.units {
			if expected := shares[arm] * floats.Sum(days.units); expected > 0 {
				parts[i] += (units - expected) * (units - expected) / expected
			}
		}
	}
	p := distuv.ChiSquared{K: float64((len(stretches) - 1) * (len(filled) - 1))}.Survival(floats.Sum(parts))
	c := newCheck("split_by_day", p, "Units are split alike on every day of entry.")
	if p < splitByDayFailP {
		c.Status, c.Message = report.Fail, fmt.Sprintf(
			"Units that entered %s are split %s, against %s in all. The weights may have changed, or an arm lost exposures for a while, so the arms hold different days. Analyse each period with one split by itself.",
			describeDays(s.plan, stretches[floats.MaxIdx(parts)]), describeSplit(s.plan, stretches[floats.MaxIdx(parts)].units), describeSplit(s.plan, shares))
	}
	return c
}

// mergeDays joins days until each stretch has so many units. A short remainder joins the last.
func mergeDays(entries [][]float64, least float64) (stretches []stretch) {
	short := func() bool { return len(stretches) > 0 && floats.Sum(stretches[len(stretches)-1].units) < least }
	extend := func(s *stretch, through int, units []float64) {
		s.through = through
		floats.Add(s.units, units)
	}
	for day, units := range entries {
		switch {
		case units == nil:
		case short():
			extend(&stretches[len(stretches)-1], day, units)
		default:
			stretches = append(stretches, stretch{day, day, slices.Clone(units)})
		}
	}
	if last := len(stretches) - 1; last > 0 && short() {
		extend(&stretches[last-1], stretches[last].through, stretches[last].units)
		return stretches[:last]
	}
	return stretches
}

func describeDays(p *plan.Plan, s stretch) string {
	if s.from == s.through {
		return "on " + p.Date(s.from)
	}
	return "from " + p.Date(s.from) + " to " + p.Date(s.through)
}

func describeSplit(p *plan.Plan, units []float64) string {
	parts := make([]string, len(units))
	for arm, n := range units {
		parts[arm] = report.Percent(n/floats.Sum(units)) + " " + p.Variants[arm].Key
	}
	return strings.Join(parts, ", ")
}
