package verdict

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	daysOfEqualShares = 3
	// controlFloor is the control's least share. Each treatment's is this over the number of arms.
	controlFloor = 0.2
	// chancePoints is how many values of an arm stand for its distribution.
	chancePoints = 32
)

// Thompson proposes the next shares, from evidence in which all live arms are weighted alike. r has the verdict, which never reads them.
func (e Evidence) Thompson(r *report.Report, daysRun float64) *report.Thompson {
	var live []int
	for arm, v := range e.Variants {
		if v.Dropped == "" {
			live = append(live, arm)
		}
	}
	if reason := e.whyKeepShares(r, daysRun, live); reason != "" {
		return &report.Thompson{Reason: "The shares stay as they are. " + reason}
	}
	primary := e.Findings.Named(e.Primary)
	arms := make([]distuv.Normal, len(live))
	for i, arm := range live {
		value := primary.Estimates[arm].Value
		arms[i] = distuv.Normal{Mu: primary.gainOf(value), Sigma: primary.Estimates[arm].SE}
	}
	t := &report.Thompson{Best: map[string]float64{}, Next: map[string]float64{}, Reason: "The shares follow each arm's chance of being the best on " + e.Primary + "."}
	floor := controlFloor / float64(len(live))
	free := 1 - controlFloor - floor*float64(len(live)-1)
	for i, chance := range chancesOfBest(arms) {
		key := e.Variants[live[i]].Key
		if t.Best[key], t.Next[key] = chance, floor+free*chance; i == 0 {
			t.Next[key] = controlFloor + free*chance
		}
	}
	return t
}

func (e Evidence) whyKeepShares(r *report.Report, daysRun float64, live []int) string {
	primary := e.Findings.Named(e.Primary)
	switch {
	case daysRun < daysOfEqualShares:
		return fmt.Sprintf("They first change after %d days.", daysOfEqualShares)
	case e.Schedule.Days > float64(e.Schedule.MaxDays):
		return fmt.Sprintf("The planned %d days are over.", e.Schedule.MaxDays)
	case r.Verdict.Decision == report.Invalid:
		return "A health check fails."
	case r.Verdict.Held || e.Withholds(e.Primary):
		return "A deciding metric is withheld."
	case len(r.Verdict.Broken) > 0:
		return "A treatment breaks a guardrail."
	}
	for _, arm := range live {
		if primary.Estimates[arm].Units == 0 {
			return "No unit of " + e.Variants[arm].Key + " counts yet from a period in which every live variant had a share."
		}
		if why := primary.Results[arm].Undecided; why != "" {
			return e.Primary + " " + why
		}
		if !(primary.Estimates[arm].SE > 0) {
			return fmt.Sprintf("%s does not vary in %s.", e.Primary, e.Variants[arm].Key)
		}
	}
	return ""
}

// chancesOfBest gives each of some independent values its chance of being the highest.
func chancesOfBest(arms []distuv.Normal) []float64 {
	chances := make([]float64, len(arms))
	for k, arm := range arms {
		for i := range chancePoints {
			value, aboveAll := arm.Quantile((float64(i)+0.5)/chancePoints), 1.0
			for j, other := range arms {
				if j != k {
					aboveAll *= other.CDF(value)
				}
			}
			chances[k] += aboveAll
		}
	}
	floats.Scale(1/floats.Sum(chances), chances)
	return chances
}
