package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// design is all that measuring does differently, depending on how units came to be in their arms.
// Each design has a file of its own, and most build on abDesign.
type design interface {
	// enrol writes a unit to the tables of each arm that it is in.
	enrol(p *Part, u *plan.Unit)
	// settle finishes the arms, once all units are in.
	settle(s *study)
	// describe adds the design's own section to a report that has its variants.
	describe(s *study, r *report.Report)

	// contrast estimates some metrics, which fit returns for one arm, and sets each treatment against the control.
	contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured
	// quantileContrast says how the arms' quantiles are set against each other.
	quantileContrast() accumulate.Contrast
	// fitMean fits a business mean or ratio to the table of one arm.
	fitMean(s *study, q quotients, arm accumulate.Table) accumulate.Fit
	// means is contrast for a business mean or ratio, with any adjustment.
	means(s *study, q quotients) verdict.Measured

	// sampleRatio tests how units, or those of a segment, fell into the arms. It is absent where chance had no part.
	sampleRatio(p *plan.Plan, arms arms) observation
}

var designs = map[plan.Design]design{
	plan.AB:            abDesign{},
	plan.Paired:        pairedDesign{},
	plan.Clustered:     clusterDesign{},
	plan.WholeClusters: wholeClusterDesign{},
	plan.Switchback:    switchbackDesign{},
	plan.Interleaved:   interleavedDesign{},
	plan.Watched:       watchDesign{},
	plan.Shadowed:      pairedDesign{},
}

// contrastArms does the work of contrast. It takes one arm at a time, since a fit may hold a sorted copy of its rows.
func contrastArms(
	arms int,
	fit func(arm int) []accumulate.Fit,
	estimate func(f accumulate.Fit, arm, metric int) inference.Estimate,
	between func(control, treatment inference.Estimate) inference.Difference,
) []verdict.Measured {
	var measured []verdict.Measured
	for arm := range arms {
		fits := fit(arm)
		if arm == 0 {
			measured = make([]verdict.Measured, len(fits))
		}
		guard.Each(len(fits), func(metric int) {
			measured[metric].Estimates = append(measured[metric].Estimates, estimate(fits[metric], arm, metric))
		})
	}
	for metric, m := range measured {
		measured[metric] = verdict.Contrast(m.Estimates, between)
	}
	return measured
}
