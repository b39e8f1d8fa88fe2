package analysis

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// negligibleErrors is how far, in standard errors, lost events may move a metric without holding the verdict back.
const negligibleErrors = 0.1

// lossesCouldMatter takes the worst case: every lost event that nobody has accepted
// was of the rarest kind that decides, in one arm. A count of n such events has an error of √n.
func (j judge) lossesCouldMatter(losses []report.Loss) bool {
	lost, rarest := 0, math.MaxInt
	for _, l := range losses {
		if !l.Accepted {
			if lost += l.Events; l.UnknownSize {
				return true
			}
		}
	}
	for _, f := range j.findings {
		for _, c := range f.contrasts[1:] {
			if control, treatment := c.Events(); f.Role != "" {
				rarest = min(rarest, control, treatment)
			}
		}
	}
	return float64(lost) > negligibleErrors*math.Sqrt(float64(rarest))
}
