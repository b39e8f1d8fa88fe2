package analysis

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// oneSidedP is the two-sided p-value of a sign that must point one way, at a one-sided 0.05.
const oneSidedP = 0.1

// soFarView has the metrics whose open windows show a grave harm that the closed ones do not rule out.
func (f *facts) soFarView() []reading {
	if f.soFar == nil || f.soFar.IsInvalid() {
		return nil
	}
	return slices.DeleteFunc(forEachTreatment(f.soFar.Findings), func(r reading) bool {
		soFar, closed := r.Results[r.arm], f.findings.Named(r.Name).Results[r.arm]
		isGrave := soFar.Signal == report.Worse &&
			math.Abs(soFar.Value) > verdict.AlarmingShare*math.Abs(soFar.Control.Value)
		return !isGrave || f.events.phase.Experiment.Window(r.Name) == 0 || closed.RulesOut(verdict.AlarmingShare) ||
			f.soFar.Withholds(r.Name) || f.plan.Variants[r.arm].Dropped != ""
	})
}

func (f *facts) servedTime() []reading {
	return forEachTreatment(f.businessFindings(f.arms, f.wantedMetrics(plan.ServedTime)))
}

func (f *facts) surelyServedTime() []reading {
	return forEachTreatment(f.businessFindings(f.arms, f.wantedMetrics(plan.SurelyServedTime)))
}

// laterOutcomesAgainst returns the primary over its later outcomes, if they point against its result.
func (p pair) laterOutcomesAgainst() (later *verdict.Finding, sign string) {
	if p.Signal == "" {
		return nil, ""
	}
	later = p.withCut(plan.LaterOutcomes)
	if later == nil {
		return nil, ""
	}
	if r := later.Results[1]; r.Undecided != "" || r.Value*p.lean >= 0 || !(r.Cautious().P() < oneSidedP) {
		return nil, ""
	}
	age := p.plan.Metrics[p.plan.MetricPlace(p.usual.Name, plan.LaterOutcomes)].LeastAge
	return later, fmt.Sprintf("For %s, the outcomes that came over %.1f days after their unit's exposure point the "+
		"other way.", p.plan.Variants[1].Key, plan.InDays(age))
}

func (p pair) isOver() bool { return p.plan.Method == plan.FinalLook || p.plan.ScheduleOf(1).IsOver() }

func (p pair) laterOutcomes() (*verdict.Finding, string) {
	if p.isOver() {
		return nil, ""
	}
	return p.laterOutcomesAgainst()
}

// olderHalf is needed where a gain leans on the youngest units. It also takes the place of laterOutcomes once there
// are no more days to wait for.
func (p pair) olderHalf() (*verdict.Finding, string) {
	if p.Signal == "" || !p.plan.MustSettle || p.usual.Role != report.Primary {
		return nil, ""
	}
	sign := p.leansOnTheYoungest()
	if sign == "" && p.isOver() {
		_, sign = p.laterOutcomesAgainst()
	}
	if sign == "" {
		return nil, ""
	}
	older, _ := p.splitByEntry(0.5)
	return older, sign
}

// leansOnTheYoungest finds an outcome that only comes some days sooner. Every unit that is older than that delay has
// it in both arms, so it leaves no trace in the later outcomes. A harm among the youngest is not doubted, since the
// treatment may just have broken.
func (p pair) leansOnTheYoungest() (sign string) {
	if !p.leansWell() {
		return ""
	}
	older, youngest := p.splitByEntry(0.75)
	rest, last := older.Results[1], youngest.Results[1]
	z := (last.Value - rest.Value) / math.Hypot(last.SE, rest.SE)
	if rest.Undecided != "" || last.Undecided != "" || z*p.lean < 0 || !(twoSidedP(z) < signP) {
		return ""
	}
	return fmt.Sprintf("The difference of %s is %s among the youngest quarter of the units, and %s among the rest.",
		p.plan.Variants[1].Key, report.Signed(last.Value), report.Signed(rest.Value))
}

// splitByEntry measures the units that entered up to the day by which some share of them had, and then the rest.
func (p pair) splitByEntry(share float64) (older, younger *verdict.Finding) {
	units := accumulate.Concat(p.arms.tables(unitsTable)...)
	entries := accumulate.Count(units, dayColumn.in(units))
	lastDay := float64(entries.Reaching(share))
	store := p.store.Scratch()
	defer store.Close()
	isYounger := func(day float64) int { return int(accumulate.Indicator(day > lastDay)) }
	parts := p.arms.only(p.tablesOf(p.usual)...).split(store, 2, dayColumn, isYounger)
	return p.measureAgain(p.usual, parts[0]), p.measureAgain(p.usual, parts[1])
}

func twoSidedP(z float64) float64 { return 2 * distuv.UnitNormal.CDF(-math.Abs(z)) }

func (p pair) sinceEdit() (*verdict.Finding, string) {
	if p.plan.LastEdit == 0 || !p.canDecide() {
		return nil, ""
	}
	store := p.store.Scratch()
	defer store.Close()
	parts := p.arms.only(p.tablesOf(p.usual)...).split(store, 2, marksColumn, sinceEdit.sort)
	since, before := p.measureAgain(p.usual, parts[0]), p.measureAgain(p.usual, parts[1])
	if !liftsDiffer(since, before) {
		return nil, ""
	}
	return since, fmt.Sprintf("The lift of %s in %s is %s among the units that entered before the last edit, "+
		"and %s since.", p.plan.Variants[1].Key, p.usual.Name,
		report.SignedPercent(before.Results[1].Lift), report.SignedPercent(since.Results[1].Lift))
}

// liftsDiffer takes a pair's findings on two sets of units that share none. Where the control is at 0 there is no lift,
// and differences are compared.
func liftsDiffer(a, b *verdict.Finding) bool {
	x, y := a.Results[1], b.Results[1]
	z := (x.Lift - y.Lift) / math.Hypot(x.LiftSE, y.LiftSE)
	if math.IsNaN(x.Lift + y.Lift) {
		z = (x.Value - y.Value) / math.Hypot(x.SE, y.SE)
	}
	return x.Undecided == "" && y.Undecided == "" && twoSidedP(z) < signP
}
