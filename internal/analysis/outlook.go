package analysis

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// hopeless is a growth in units that no experiment will see.
const hopeless = 1000

// growthToClear returns how many times today's units would lift the interval
// above floor, if the estimate held; +Inf if none would.
func (j judge) growthToClear(f *finding, arm int, floor float64) float64 {
	gain := f.gains[arm]
	room, halfWidth := (gain[0]+gain[1])/2-floor, (gain[1]-gain[0])/2
	units := f.estimates[0].Units + f.estimates[arm].Units
	multiplier := func(growth float64) float64 {
		if j.Schedule == nil {
			return 1
		}
		return metrics.SequentialMultiplier(int(growth*float64(units)), j.PlannedUnits, j.alphaPerTreatment())
	}
	for growth := 1.0; growth < hopeless; growth *= 1.02 {
		if halfWidth*multiplier(growth)/multiplier(1)/math.Sqrt(growth) < room {
			return growth
		}
	}
	return math.Inf(1)
}

func (j judge) unitsOutlook(s standing) string {
	switch {
	case s.growth == 0:
		return ""
	case math.IsInf(s.growth, 1):
		return "At the present estimates, no practical number of units would make it ship."
	}
	units := 0
	for _, e := range j.find(j.Primary).estimates {
		if units += e.Units; j.Paired {
			break
		}
	}
	outlook := "At the present estimates it needs about " + report.Count(roughly((s.growth-1)*float64(units))) + " more units"
	if j.Schedule == nil || j.Schedule.Days == 0 {
		return outlook + "."
	}
	more := max((s.growth-1)*j.Schedule.Days, float64(j.Schedule.MinDays)-j.Schedule.Days)
	if j.Schedule.Days+more > float64(j.Schedule.MaxDays) {
		return fmt.Sprintf("%s, or %s, which is past max_days (%d).", outlook, days(more), j.Schedule.MaxDays)
	}
	return fmt.Sprintf("%s, or %s.", outlook, days(more))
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
