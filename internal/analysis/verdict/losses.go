package verdict

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// negligibleErrors is how far, in standard errors, lost events may move a metric without holding the verdict back.
const negligibleErrors = 0.1

// heldBy names the checks that hold the verdict back.
func (e Evidence) heldBy() (checks []string) {
	if e.lossesCouldMatter() {
		checks = append(checks, report.LostEvents)
	}
	if len(e.Stale) > 0 {
		checks = append(checks, report.StaleSource)
	}
	return checks
}

// lossesCouldMatter takes the worst case: every lost event that nobody has accepted
// was of the rarest kind that decides, in one arm. A count of n such events has an error of √n.
func (e Evidence) lossesCouldMatter() bool {
	lost, rarest := 0, math.MaxInt
	for _, l := range e.Losses {
		if !l.Accepted {
			if lost += l.Events; l.UnknownSize {
				return true
			}
		}
	}
	for _, f := range e.Findings {
		for i, c := range f.Results[1:] {
			if control, treatment := c.Events(); f.Role != "" && e.Variants[1+i].Dropped == "" {
				rarest = min(rarest, control, treatment)
			}
		}
	}
	return float64(lost) > negligibleErrors*math.Sqrt(float64(rarest))
}
