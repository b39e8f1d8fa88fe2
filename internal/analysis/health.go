package analysis

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// checkCoverage tests whether the arms' predictions and labels were logged alike.
func (s *study) checkCoverage(b *balance) {
	predictions, unitsDiffer := s.predictionCoverage()
	if unitsDiffer {
		b.caveats.OnPredictions = predictions.Check
	}
	b.checks = append(b.checks, predictions)
	for _, c := range []report.Check{s.labelCoverage(), s.censoring()} {
		if b.checks = append(b.checks, c); c.Status != report.OK {
			b.caveats.OnLabels = c.Check
		}
	}
}

func (s *study) predictionsAUnit() imbalances {
	return s.imbalances("The number of predictions a unit", report.Figure, meanOf(accumulate.Of(servedColumn)))
}

func (s *study) predictionCoverage() (c report.Check, unitsDiffer bool) {
	found := s.imbalances("The share of units with a prediction", report.Percent, meanOf(accumulate.Of(servedColumn).Map(func(n float64) float64 { return min(n, 1) })))
	if unitsDiffer = found.worst().p < imbalanceP; !unitsDiffer {
		found = append(found, s.predictionsAUnit()...)
	}
	return found.check("prediction_coverage", "The arms log predictions alike.",
		"One model may time out or fail on hard cases, which flatters it. Log a prediction for every request, fallbacks included."), unitsDiffer
}

func (s *study) labelCoverage() report.Check {
	if s.plan.Task.Answer == known.Items && !s.plan.EmptyRankingsCount {
		c := s.imbalances("The share of requests with a relevant item", report.Percent, shareOfCounted(relevantColumn)).check("label_coverage", "",
			"Most ranking metrics leave out the other requests, so losing clicks would look like a gain. If labels are clicks, set a default label of 0.")
		if c.Status != report.OK {
			return c
		}
	}
	return s.imbalances("The labelled share of predictions", report.Percent, shareOfCounted(labelledColumn)).check("label_coverage", "The arms get labels alike.",
		"A model's own decisions probably affect which cases get a label, so the models are judged on different cases. Label a random sample in each arm, or decide on a business metric.")
}

func (s *study) censoring() report.Check {
	censored := s.own().total(censoredColumn)
	return report.Counted("censoring", censored, 0, "No prediction is censored.", report.Count(censored)+
		" predictions can never get a label, so model metrics describe only what each model let through. Decide on a business metric, or let a random sample through.")
}

func (s *study) prePeriodBalance() (c report.Check, applies bool) {
	var found imbalances
	for i, m := range s.plan.Metrics {
		if m.CUPED && !m.OverEvents && m.Kind != experiments.Ratio && m.Span == plan.AllTime {
			found = append(found, s.imbalances("Before exposure, "+m.Name, report.Figure, meanOf(metricValues(i, xColumn)))...)
		}
	}
	return found.check("pre_period_balance", "The arms were alike before exposure.",
		"Exposures may be logged after the variant has already acted, or an earlier experiment split the same units. Check where the exposure is logged."), found != nil
}

const linkBalanceCheck = "link_balance"

func (s *study) linkBalance() report.Check {
	return s.imbalances("The share of units with a second id", report.Percent, meanOf(accumulate.Of(linkedColumn))).check(linkBalanceCheck, "The arms link ids alike.",
		"That is harmless if an unlinked unit's outcomes all come under its own id. If some come under another, as from a second device, the arm that links more is seen to do more.")
}
