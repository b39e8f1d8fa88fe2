package analysis

import (
	"fmt"
	"math"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const (
	ratioWarnP = 0.01
	ratioFailP = 0.001
)

func newCheck(name string, p float64, fine string) report.Check {
	c := report.Check{Check: name, Status: report.OK, Message: fine}
	if !math.IsNaN(p) {
		c.P = &p
	}
	return c
}

func sampleRatio(p *plan.Plan, units []int) report.Check {
	weights := make([]float64, len(units))
	allUnits, allWeights := 0, 0.0
	for i, v := range p.Variants {
		weights[i], allUnits, allWeights = v.Weight, allUnits+units[i], allWeights+v.Weight
	}
	pValue := metrics.SampleRatio(units, weights)
	c := newCheck("sample_ratio", pValue, "Units are split as the weights say.")
	if allUnits == 0 {
		c.Message = "No unit has been exposed yet."
	}
	if pValue >= ratioWarnP || allUnits == 0 {
		return c
	}
	var shares []string
	for i, v := range p.Variants {
		shares = append(shares, fmt.Sprintf("%s has %s units (%s, expected %s)", v.Key, report.Count(units[i]),
			report.Percent(float64(units[i])/float64(allUnits)), report.Percent(weights[i]/allWeights)))
	}
	c.Status, c.Message = report.Warn, strings.Join(shares, "; ")+". "
	switch {
	case p.WeightsAssumed:
		c.Message += "An equal split was assumed: if another was planned, give it with --weights. If not, one arm is losing units; find where before you trust the comparison."
		return c
	case pValue < ratioFailP:
		c.Status = report.Fail
	}
	c.Message += "One arm is probably losing exposures, say to a crash, a timeout or a filter after assignment. Find the loss, then restart the experiment."
	return c
}

func segmentSampleRatio(segments []report.Segment) report.Check {
	worst, lowest := segments[0], 1.0
	for _, s := range segments {
		if p := s.SampleRatio.P; p != nil && *p < lowest {
			worst, lowest = s, *p
		}
	}
	adjusted := min(1, lowest*float64(len(segments))) // Bonferroni
	c := newCheck("segment_sample_ratio", adjusted, "Every segment is split as the weights say.")
	if adjusted < ratioWarnP {
		c.Status = report.Warn
		c.Message = fmt.Sprintf("Units with %s %s are split unevenly. Probably one variant fails for them, or changes that attribute. Check how their exposures are logged.",
			worst.Attribute, worst.Label())
	}
	return c
}
