package analysis

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// outlook says what decided a treatment's verdict, or what is yet to come.
func (j judge) outlook(s standing, decision report.Decision) []string {
	var sentences []string
	switch plan, decided := j.Schedule, decision == report.Ship || decision == report.Drop; {
	case s.atFinalLook:
		return []string{"That is the result of the final look, on " + j.finalLook().Date + "."}
	case decided && j.finalLook() != nil:
		return []string{"The sequential interval shows this."}
	case decided:
	case plan == nil:
		sentences = j.unitsOutlook(s)
	case decision == report.Inconclusive:
		sentences = []string{fmt.Sprintf("The planned %d days are over.", plan.MaxDays)}
	case plan.DaysToFirstClose > 0:
		sentences = []string{"The first windows close in " + days(plan.DaysToFirstClose) + "."}
	case plan.Days >= float64(plan.MaxDays):
	case plan.Ended:
		sentences = []string{fmt.Sprintf("The phase has ended with %s counted, so only late outcomes can change this; restart it to learn more.", days(plan.Days))}
	case s.won():
		return []string{fmt.Sprintf("It needs another %s to reach min_days (%d).", days(float64(plan.MinDays)-plan.Days), plan.MinDays)}
	default:
		sentences = j.unitsOutlook(s)
	}
	switch {
	case j.lookIs(report.Ahead):
		sentences = append(sentences, "The final look comes at the end of "+j.finalLook().Date+".")
	case j.lookIs(report.Forfeited):
		sentences = append(sentences, "There is no final look, because "+j.finalLook().Reason+".")
	}
	return sentences
}

// shortfall is an open condition: an estimated gain lies room above what its interval must clear.
type shortfall struct {
	room, se float64
	units    int
}

// fallShort leaves a condition open until the view's gain is shown to lie above floor.
func (s *standing) fallShort(why string, v view, floor float64) {
	const oneError = 0.3173 // the alpha of an interval of one standard error
	gain, low := v.signed([2]float64{v.Value, v.Value})[0], v.signed(v.Cautious().Interval(oneError))[0]
	s.open = append(s.open, why)
	s.shortfalls = append(s.shortfalls, shortfall{gain - floor, gain - low, v.estimates[0].Units + v.estimates[s.arm].Units})
}

const (
	// hopeless is a growth in units that no experiment will see.
	hopeless   = 1000
	growthStep = 1.02
)

// growthToWin returns how many times today's units would settle every shortfall, if the estimates held; +Inf if none would.
func (s *standing) growthToWin(multiplier func(units int) float64) float64 {
	for growth := 1.0; growth < hopeless; growth *= growthStep {
		if !slices.ContainsFunc(s.shortfalls, func(f shortfall) bool {
			return !(f.se*multiplier(int(growth*float64(f.units)))/math.Sqrt(growth) < f.room)
		}) {
			return growth
		}
	}
	return math.Inf(1)
}

func oneLook(alpha float64) func(int) float64 {
	return func(int) float64 { return -distuv.UnitNormal.Quantile(alpha / 2) }
}

func (j judge) unitsOutlook(s standing) []string {
	if len(s.shortfalls) < len(s.open) {
		return nil // more units would not settle it all
	}
	plan, growth := j.Schedule, s.growthToWin(oneLook(j.decidingAlpha()))
	if plan != nil {
		growth = s.growthToWin(func(units int) float64 { return metrics.SequentialMultiplier(units, j.PlannedUnits, j.decidingAlpha()) })
	}
	if j.lookIs(report.Ahead) && growth*plan.Days > float64(plan.MaxDays) {
		_, alpha := metrics.HybridAlphas(j.alphaPerTreatment())
		if growth = s.growthToWin(oneLook(alpha)); growth*plan.Days <= float64(plan.MaxDays) {
			return []string{"At the present estimates the final look would ship it."}
		}
	}
	if math.IsInf(growth, 1) {
		return []string{"At the present estimates, no practical number of units would make it ship."}
	}
	units, growth := 0, max(growth, growthStep)
	for _, e := range findingNamed(j.findings, j.Primary).estimates {
		if units += e.Units; j.Paired {
			break
		}
	}
	outlook := "At the present estimates it needs about " + report.Count(roughly((growth-1)*float64(units))) + " more units"
	if plan != nil && plan.Days > 0 {
		more := max((growth-1)*plan.Days, float64(plan.MinDays)-plan.Days)
		if outlook += ", or " + days(more); plan.Days+more > float64(plan.MaxDays) {
			outlook += fmt.Sprintf(", which is past max_days (%d)", plan.MaxDays)
		}
	}
	return []string{outlook + "."}
}

// roughly rounds up to two significant digits.
func roughly(x float64) int {
	step := math.Pow(10, max(0, math.Floor(math.Log10(max(x, 1)))-1))
	return int(math.Ceil(x/step) * step)
}

func days(d float64) string {
	if whole := int(math.Ceil(d)); whole != 1 {
		return report.Count(whole) + " days"
	}
	return "1 day"
}
