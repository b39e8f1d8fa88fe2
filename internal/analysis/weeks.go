package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/report"
)

const daysAWeek = 7

func weekOf(day int) uint16 { return uint16(min(day/daysAWeek, math.MaxUint16)) }

// byWeek measures the primary within each week: a model metric on that week's
// predictions, and a business metric on the units that entered in it.
func (a *Analyzer) byWeek(primary *finding, caps []float64) (weeks []report.Week, findings []*finding) {
	alone := *a.plan
	alone.DecidingOnly, alone.Guardrails = true, nil
	ofModel := primary.Kind == report.ModelKind
	var held []uint16
	for _, whole := range a.arms {
		for _, week := range map[bool][]uint16{true: whole.rowWeeks, false: whole.entryWeeks}[ofModel] {
			if at, found := slices.BinarySearch(held, week); !found {
				held = slices.Insert(held, at, week)
			}
		}
	}
	// Only labelled rows know their week.
	if len(held) < 2 || ofModel && primary.traits&labelFree != 0 {
		return nil, nil
	}
	for _, week := range held {
		arms := make([]*arm, len(a.arms))
		for i, whole := range a.arms {
			if ofModel {
				arms[i] = whole.predictedIn(week)
			} else {
				arms[i] = whole.enteredIn(week)
			}
		}
		var f *finding
		if ofModel {
			f = alone.measureModel(arms, allMetrics)[0]
		} else {
			f = alone.measureBusiness(arms, caps, AllTime)[0]
		}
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
