package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// One unit is named from these shares: of what a metric is taken over, and of an arm's total.
const dominantRows, dominantTotal = 0.1, 0.5

// dominance is one unit's hold on one metric.
type dominance struct {
	*verdict.Finding
	arm   int
	unit  uint64
	share float64
}

// largestHold is on a deciding metric, or else on any.
func largestHold(all []dominance) dominance {
	decides := func(d dominance) float64 { return accumulate.Indicator(d.Role != "") }
	return slices.MaxFunc(all, func(x, y dominance) int {
		return cmp.Or(cmp.Compare(decides(x), decides(y)), cmp.Compare(x.share, y.share))
	})
}

// dominantUnit is a note. Intervals allow for such a unit, so withholding would prevent nothing, and block rollbacks.
func (f *facts) dominantUnit() observation {
	var said []string
	var remark string
	if all := f.holdsOnTotals(); all != nil {
		worst := largestHold(all)
		said = append(said, fmt.Sprintf("One unit of %s has %s of its total of %s, which can hide any effect. %s",
			f.plan.Variants[worst.arm].Key, report.Percent(worst.share), worst.Name, f.findUnit(worst.unit)))
		if worst.Role != "" {
			remark = strings.TrimSpace(said[0])
		}
	}
	if all := f.holdsOnRows(); all != nil {
		said = append(said, f.describeHoldsOnRows(all))
	}
	o := listed(said, "")
	o.remark = remark
	return o
}

func (f *facts) findUnit(unit uint64) string {
	if f.plan.FindUnit == nil {
		return ""
	}
	return f.plan.FindUnit(unit)
}

// meetsFloor reports whether an arm has enough of a metric for a large share to be odd.
func (f *facts) meetsFloor(finding *verdict.Finding, arm int) bool {
	results := finding.Results[1:]
	if arm > 0 {
		results = finding.Results[arm : arm+1]
	}
	hasEvents := slices.ContainsFunc(results, func(r verdict.Result) bool { return !verdict.TooRare(r.Difference) })
	return hasEvents && finding.Estimates[arm].Units >= f.plan.Design.Traits().Least
}

func (f *facts) holdsOnTotals() (all []dominance) {
	for _, place := range f.wantedMetrics(plan.AllTime) {
		m := f.plan.Metrics[place]
		if m.Kind == experiments.Conversion || m.Kind == experiments.Quantile || f.plan.Design.Traits().Blends {
			continue
		}
		finding := f.findings.Named(m.Name)
		table, y := f.valuesOf(place)
		for arm, tables := range f.own() {
			unit, share := accumulate.Largest(tables[table], f.groups[0].capOf(place)(y))
			if share > dominantTotal && f.meetsFloor(finding, arm) {
				all = append(all, dominance{finding, arm, unit, share})
			}
		}
	}
	return all
}

// holdsOnRows is empty for clusters, which are expected to have such a hold.
func (f *facts) holdsOnRows() (all []dominance) {
	if f.plan.Design.Traits().HasClusters {
		return nil
	}
	for _, finding := range f.findings {
		for arm, e := range finding.Estimates {
			if unit, share := e.LargestUnit(); share > dominantRows && f.meetsFloor(finding, arm) {
				all = append(all, dominance{finding, arm, unit, share})
			}
		}
	}
	return all
}

func (f *facts) describeHoldsOnRows(all []dominance) string {
	worst := largestHold(all)
	text := fmt.Sprintf("One unit of %s holds %s of the rows, or of one kind of row, that %s is taken over.",
		f.plan.Variants[worst.arm].Key, report.Percent(worst.share), worst.Name)
	var others []string
	for _, d := range all {
		if d.Finding != worst.Finding {
			others = append(others, d.Name)
		}
	}
	if len(others) > 0 {
		text += " One unit also holds over a tenth in " + strings.Join(slices.Compact(others), ", ") + "."
	}
	text += " Intervals allow for that, so they are wide or missing. It may be a bot or a shared id."
	if f.plan.Task.Answer == known.Class && worst.Kind == report.ModelKind {
		text += " Or the model may almost never answer some class: see the table of classes."
	}
	return text + " " + f.findUnit(worst.unit)
}

// dominantCluster finds one that only one arm can have, and whose own effect no other cluster can speak for.
func (f *facts) dominantCluster() observation {
	if design := f.plan.Design.Traits(); !design.HasClusters || design.HasBlocks {
		return observation{}
	}
	all, largest := 0, new(cluster)
	for _, c := range f.clusters.bySize() {
		all += c.size
		if c.size > largest.size {
			largest = c
		}
	}
	share := float64(largest.size) / float64(all)
	if all < plan.LeastUnits || len(f.clusters) < plan.LeastClusters || share <= plan.DominantShare {
		return observation{level: well}
	}
	return observation{level: biased, count: largest.size, text: fmt.Sprintf(
		"The cluster %.60q has %s of all units. It lies in one arm, so nothing shows how it would fare in another.",
		largest.Name, report.Percent(share))}
}

// thinRegions finds those whose empty blocks would water every total down, as one test call with a region of its
// own does.
func (f *facts) thinRegions() observation {
	const busyEnough = 10 // blocks, before which any region may look thin
	if f.plan.By == "" || !slices.ContainsFunc(f.plan.Metrics, isPerBlock) {
		return observation{}
	}
	busy, most := map[string]int{}, 0
	for _, c := range f.clusters {
		busy[c.Name] += min(1, c.units())
		most = max(most, busy[c.Name])
	}
	thin := slices.DeleteFunc(f.regions(), func(region string) bool { return 2*busy[region] >= most })
	if len(thin) == 0 || most < busyEnough {
		return observation{level: well}
	}
	o := observation{level: biased, count: len(thin), text: fmt.Sprintf(
		"%s units in under half as many blocks as the busiest, as does %.60q. Their empty blocks water down each sum "+
			"and count, so an absolute margin on one cannot be shown to hold; a lift or a relative margin can.",
		report.Agreeing(len(thin), "region has", "regions have"), thin[len(thin)-1])}
	for _, g := range f.plan.Guardrails {
		place := f.plan.MetricPlace(g.Metric, plan.Whole)
		if g.AbsoluteMargin != nil && place >= 0 && f.plan.Metrics[place].PerBlock {
			o.metrics = append(o.metrics, g.Metric)
		}
	}
	return o
}
