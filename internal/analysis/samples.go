package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// samples has, for each variant, that of the model's labels and then each business metric's.
type samples [][]plan.Sample

// ofLabels is the place of the model's labels among a variant's samples.
const ofLabels = 0

// ofMetric returns the place of a business metric among a variant's samples.
func ofMetric(metric int) int { return 1 + metric }

// leastEffectiveUnits is where intervals under unequal weights begin to hold.
const leastEffectiveUnits = 50

func (s samples) add(writers []*armWriter) {
	for arm := range s {
		if s[arm] == nil {
			s[arm] = make([]plan.Sample, len(writers[arm].samples))
		}
		for i, sample := range writers[arm].samples {
			s[arm][i].Merge(sample)
		}
	}
}

func (s samples) all(of int) (all plan.Sample) {
	for _, arm := range s {
		if arm != nil {
			all.Merge(arm[of])
		}
	}
	return all
}

// markDoubts adds a remark to the estimates in m, which keeps them from deciding, if their sample cannot bear that.
func (s samples) markDoubts(of int, m verdict.Measured) {
	unequal := slices.ContainsFunc(s, func(arm []plan.Sample) bool { return arm != nil && arm[of].Unequal() })
	for arm := range m.Estimates {
		switch e := &m.Estimates[arm]; {
		case s.all(of).Unweighed:
			const why = "asks whether a unit had any event, which a sample of events cannot tell"
			e.Remarks().Doubt, e.Remarks().Caution = why, why
		case unequal && e.EffectiveUnits() < leastEffectiveUnits && e.Remarks().Doubt == "" && e.SE > 0:
			e.Remarks().Doubt = fmt.Sprintf("has labels of unequal weight that are worth %d units, and needs %d", int(e.EffectiveUnits()), leastEffectiveUnits)
		}
	}
}

// labelSampling is empty unless some label gives its probability.
func (s *study) labelSampling() []report.Check {
	names := []string{"the model"}
	for _, m := range s.plan.Metrics {
		names = append(names, m.Name)
	}
	var mixed []string
	sampled := false
	for of, name := range names {
		all := s.samples.all(of)
		if sampled = sampled || all.With > 0; all.With > 0 && all.Without > 0 && slices.Index(names, name) == of {
			mixed = append(mixed, fmt.Sprintf("Of the labels of %s, %s give a probability and %s do not.", name, report.Count(all.With), report.Count(all.Without)))
		}
	}
	if !sampled {
		return nil
	}
	c := report.Counted("label_sampling", len(mixed), 0, "Labels are weighted by their probabilities.",
		strings.Join(mixed, " ")+" Those without are taken to have been certain of a label. If that is so, give them the probability 1.")
	if s.plan.HasDefault && s.samples.all(ofLabels).With > 0 {
		c.Status, c.Message = report.Fail, "Labels give a probability, so most predictions were never looked at, and yet those take the default label. Remove model.label.default."
	}
	return []report.Check{c}
}

// metricDoubts is empty unless a metric has a caution.
func metricDoubts(p *plan.Plan, findings verdict.Findings) []report.Check {
	var cautions []string
	metrics := map[string][]string{}
	for _, f := range findings {
		for arm := range f.Estimates {
			if clause := f.Estimates[arm].Remarks().Caution; clause != "" {
				caution := fmt.Sprintf("in %s, it %s.", p.Variants[arm].Key, clause)
				if metrics[caution] = append(metrics[caution], f.Name); len(metrics[caution]) == 1 {
					cautions = append(cautions, caution)
				}
			}
		}
	}
	if cautions == nil {
		return nil
	}
	for i, caution := range cautions {
		cautions[i] = strings.Join(metrics[caution], ", ") + ": " + caution
	}
	return []report.Check{report.Counted("metric_doubts", len(cautions), 0, "", strings.Join(cautions, " "))}
}
