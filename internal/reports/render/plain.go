package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// plainTermsSection has the deciding metrics, and any other with a yearly value.
func plainTermsSection(r *report.Report) Section {
	s := Section{Title: "In plain terms", Table: [][]string{{"metric", "variant", "chance to beat", "shrunk lift", "95% range", "expected loss"}}}
	var priors noteGroups
	for _, m := range decidingFirst(r) {
		for _, treatment := range r.Treatments() {
			c := m.Comparisons[treatment]
			if c == nil || c.Bayes == nil || m.Role == "" && c.Yearly == nil {
				continue
			}
			b := c.Bayes
			s.Table = append(s.Table, []string{
				m.Name, treatment, chanceText(b.ChanceToBeat), report.SignedPercent(b.Lift), report.SignedPercent(b.LiftCI[0]) + " to " + report.SignedPercent(b.LiftCI[1]), lossText(b.ExpectedLoss),
			})
			if note := priorText(b.Prior); !slices.Contains(priors.metrics[note], m.Name) {
				priors.add(note, m.Name)
			}
			if y := c.Yearly; y != nil {
				s.Lines = append(s.Lines, fmt.Sprintf("%s with %s: about %s a year (%s to %s).", m.Name, treatment, roughly(y.Value), roughly(y.CI[0]), roughly(y.CI[1])))
			}
		}
	}
	s.Notes = append([]string{"The verdict reads none of this. A lift that is noticed for being large is partly luck, so it is shrunk. The expected loss is the average cost of choosing the treatment, with gains counted as 0."}, priors.lines()...)
	if s.Lines != nil {
		s.Notes = append(s.Notes, "A yearly figure is not shrunk, and has the interval of one look. It assumes that every eligible unit gets the treatment, and that new units keep coming, and behave, as in this phase.")
	}
	return s
}

func plainTermsBlock(r *report.Report) block {
	return block{Section: plainTermsSection(r), Folded: true}
}

// decidingFirst orders the metrics by role.
func decidingFirst(r *report.Report) []report.Metric {
	rank := map[string]int{report.Primary: -2, report.Guardrail: -1}
	return slices.SortedStableFunc(slices.Values(r.Metrics), func(a, b report.Metric) int { return rank[a.Role] - rank[b.Role] })
}

// chanceText never rounds to certainty.
func chanceText(chance float64) string {
	switch {
	case chance > 0.99:
		return ">99%"
	case chance < 0.01:
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*chance)
}

func lossText(loss float64) string {
	if loss < 0.0001 {
		return "<0.01%"
	}
	return fmt.Sprintf("%.2f%%", 100*loss)
}

func priorText(p report.Prior) string {
	if p.Experiments > 0 {
		return "shrunk by the lifts of " + report.Plural(p.Experiments, "past experiment")
	}
	return "shrunk as if a usual lift were about " + report.Percent(p.Scale) + ", for want of 20 past experiments"
}

// roughly keeps three significant digits.
func roughly(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	if math.Abs(rounded) >= 1 && math.Abs(rounded) < 1000 {
		return fmt.Sprintf("%+g", rounded)
	}
	return report.Signed(rounded)
}

// marginText gives a guardrail's margin as it was written.
func marginText(g *report.Guard) string {
	if g.RelativeMargin != nil {
		return report.Percent(*g.RelativeMargin)
	}
	return strconv.FormatFloat(float64(g.Margin), 'g', 6, 64)
}
