package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const daysAWeek = 7

func weekOf(day int) uint16 { return uint16(min(day/daysAWeek, math.MaxUint16)) }

// byWeek measures the primary within each week: a model metric on that week's
// predictions, and a business metric on the units that entered in it.
func (a *Analyzer) byWeek(primary *finding, caps []float64) (weeks []report.Week, findings []*finding) {
	alone := *a.plan
	alone.DecidingOnly, alone.Guardrails = true, nil
	weeksOf, part := func(a *arm) []uint16 { return a.entryWeeks }, (*arm).enteredIn
	measure := func(arms []*arm) []*finding { return alone.measureBusiness(arms, caps, AllTime) }
	if primary.Kind == report.ModelKind {
		if primary.traits&labelFree != 0 {
			return nil, nil // only labelled rows know their week
		}
		weeksOf, part = func(a *arm) []uint16 { return a.rowWeeks }, (*arm).predictedIn
		measure = func(arms []*arm) []*finding { return alone.measureModel(arms, allMetrics) }
	}
	var held []uint16
	for _, whole := range a.arms {
		for _, week := range weeksOf(whole) {
			if at, found := slices.BinarySearch(held, week); !found {
				held = slices.Insert(held, at, week)
			}
		}
	}
	if len(held) < 2 {
		return nil, nil
	}
	for _, week := range held {
		arms := make([]*arm, len(a.arms))
		for i, whole := range a.arms {
			arms[i] = part(whole, week)
		}
		f := measure(arms)[0]
		weeks, findings = append(weeks, report.Week{Start: a.plan.date(daysAWeek * int(week)), Metric: f.Metric}), append(findings, f)
	}
	return weeks, findings
}

// predictedIn returns the arm's model rows of one week.
func (a *arm) predictedIn(week uint16) *arm {
	var rows []int32
	var tallies []tally
	row := int32(0)
	for _, t := range a.tallies {
		before := len(rows)
		for end := row + t.labelled; row < end; row++ {
			if a.rowWeeks[row] == week {
				rows = append(rows, row)
			}
		}
		if len(rows) > before {
			tallies = append(tallies, tally{labelled: int32(len(rows) - before)})
		}
	}
	return &arm{tallies: tallies, sample: a.sample.pick(rows)}
}

// enteredIn returns the business metrics of the units that entered in one week.
func (a *arm) enteredIn(week uint16) *arm {
	var units []int32
	for unit, entered := range a.entryWeeks {
		if entered == week {
			units = append(units, int32(unit))
		}
	}
	return (&arm{tallies: a.tallies, columns: a.columns}).subset(units)
}

// timeConsistency marks each treatment whose weeks all say the opposite of a decisive pooled difference.
func (p *Plan) timeConsistency(primary *finding, weeks []*finding) report.Check {
	check := report.Check{Check: "time_consistency", Status: report.OK, Message: "No result on the primary is reversed in every week."}
	for arm := 1; arm < len(p.Variants); arm++ {
		pooled, measured, opposite := &primary.contrasts[arm], 0, 0
		for _, week := range weeks {
			if c := week.contrasts[arm]; c.undecided == "" {
				measured, opposite = measured+1, opposite+int(oneIf(c.Value*pooled.Value < 0))
			}
		}
		if pooled.weeksDisagree = pooled.signal != "" && measured >= 2 && opposite == measured; pooled.weeksDisagree {
			check.Status, check.Message = report.Warn, fmt.Sprintf(
				"%s is %s on %s over all the data, but the reverse in each of %d weeks. Probably its scores drift with the share of positives, or the mix of cases has changed. Go by the table of weeks.",
				p.Variants[arm].Key, pooled.signal, primary.Name, measured)
		}
	}
	return check
}
