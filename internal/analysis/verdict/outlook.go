package verdict

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// outlook says what decided a treatment's verdict, or what is yet to come.
func (e Evidence) outlook(s standing, decision report.Decision) []string {
	var said []string
	switch schedule, decided := e.Schedule, decision == report.Ship || decision == report.Drop; {
	case s.atFinalLook:
		return []string{"That is the result of the final look, on " + e.Schedule.FinalLook.Date + "."}
	case decided && e.Method == plan.Hybrid:
		return []string{"The sequential interval shows this."}
	case decided:
	case !e.Method.IsDaily():
		said = e.unitsOutlook(s)
	case decision == report.Inconclusive:
		said = []string{fmt.Sprintf("The planned %d days are over.", schedule.MaxDays)}
	case schedule.DaysToFirstClose > 0:
		said = []string{"The first windows close in " + days(schedule.DaysToFirstClose) + "."}
	case s.won() && schedule.DaysToWaitOutEdit > schedule.DaysToMinDays() && !schedule.Ended:
		wait := days(schedule.DaysToWaitOutEdit)
		said = []string{"It needs another " + wait + ", since a payload or threshold was edited."}
	case schedule.Days >= float64(schedule.MaxDays):
	case schedule.Ended:
		said = []string{fmt.Sprintf("The phase has ended with %s counted, so only late outcomes can change this; restart it to learn more.", days(schedule.Days))}
	case s.won():
		return []string{toMinDays(schedule)}
	case s.alarm != nil:
	default:
		said = e.unitsOutlook(s)
	}
	switch {
	case e.lookIs(report.Ahead):
		said = append(said, "The final look comes at the end of "+e.Schedule.FinalLook.Date+".")
	case e.lookIs(report.Forfeited):
		said = append(said, "There is no final look, because "+e.Schedule.FinalLook.Reason+".")
	}
	return said
}

func toMinDays(s plan.Schedule) string {
	said := fmt.Sprintf("It needs another %s to reach min_days (%d).", days(s.DaysToMinDays()), s.MinDays)
	if s.ThinDays > 0 {
		said += " That leaves out " + days(s.ThinDays) + " with too little traffic, or too small an arm."
	}
	return said
}

func (e Evidence) unitsOutlook(s standing) []string {
	if len(s.shortfalls) < len(s.open) {
		return nil // more units would not settle it all
	}
	schedule, growth := e.Schedule, s.growthToWin(oneLook(e.DecidingAlpha()))
	if e.Method.IsDaily() {
		growth = s.growthToWin(func(units int) float64 {
			return inference.SequentialMultiplier(float64(units), e.PlannedUnits, e.DecidingAlpha())
		})
	}
	design := e.Design.Traits()
	if design.FixedSize {
		schedule.Days = 0
	}
	lookWould, unitsWould := aimOf(e.Plan).winning(s.key)
	if e.lookIs(report.Ahead) && growth*schedule.Days > float64(schedule.MaxDays) {
		_, alpha := inference.HybridAlphas(e.AlphaPerTreatment())
		if growth = s.growthToWin(oneLook(alpha)); growth*schedule.Days <= float64(schedule.MaxDays) {
			return []string{"At the present estimates the final look would " + lookWould + "."}
		}
	}
	if math.IsInf(growth, 1) {
		const never = "At the present estimates, no practical number of %s would %s."
		return []string{fmt.Sprintf(never, design.Drawn, unitsWould)}
	}
	growth = max(growth, growthStep)
	units := 0
	for _, estimate := range e.Findings.Named(e.Primary).Estimates[:e.DistinctArms()] {
		units += estimate.Units
	}
	needed := report.Count(roughly((growth - 1) * float64(units)))
	outlook := "At the present estimates it needs about " + needed + " more " + design.Drawn
	if schedule.Days > 0 {
		more := max((growth-1)*schedule.Days, schedule.DaysToMinDays())
		if outlook += ", or " + days(more); schedule.Days+more > float64(schedule.MaxDays) {
			outlook += fmt.Sprintf(", which is past max_days (%d)", schedule.MaxDays)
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
