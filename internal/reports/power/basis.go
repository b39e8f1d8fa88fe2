package power

import (
	"cmp"
	"context"
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// usualPower is the chance of finding an effect that a plan has, unless another is asked for.
const usualPower = 0.8

// Basis is what an experiment's plan rests on.
type Basis struct {
	// Baselines has the primary's, and then the guardrails'.
	Baselines []Baseline
	Setting   Setting
	// Question is the one to answer if no other is asked: what the experiment can find as it is defined.
	Question Question
	Notes    []string
}

// BasisOf takes the variances and the traffic from an experiment's own data or, where it has none, from the outcomes
// that are stored. An empty metric stands for the primary and the guardrails.
func BasisOf(
	ctx context.Context, reporter *reporting.Reporter, e experiments.Experiment, metric string, known Correlations,
) (*Basis, error) {
	if e.Design.Is(experiments.Watch) || e.WatchedIn(e.Phase) != nil {
		return nil, cannotPlan(e.Key + " is a watch, which has no end to plan for")
	}
	wanted := append([]experiments.Guardrail{{Metric: cmp.Or(metric, e.Decision.Primary)}}, e.Decision.Guardrails...)
	if metric != "" {
		wanted = wanted[:1]
	} else if e.Decision.Primary == "" {
		return nil, cannotPlan(e.Key + " names no primary metric; choose one with --metric")
	}
	_, isBusiness := e.BusinessMetric(wanted[0].Metric)
	isShadowTest := plan.DesignOf(e.Definition).Traits().ServesControl
	b := &Basis{Setting: settingOf(e, isShadowTest && !isBusiness)}
	b.Question.Days = float64(*e.Decision.MaxDays)

	var err error
	r := new(report.Report)
	hasBegun := e.Phase > 0 && e.Phases[0].Start.Before(reporter.Now())
	if hasBegun {
		r, err = reporter.Analyse(ctx, e, reporting.Scope{})
	}
	if err != nil {
		return nil, err
	}
	measured := r.Metric(wanted[0].Metric)
	if hasBegun && measured == nil && !isBusiness {
		return nil, fmt.Errorf("%s has no metric %q", e.Key, wanted[0].Metric)
	}
	isMeasured := measured != nil && (measured.Values[r.Control].Units > 0 || r.Design != nil)
	if isMeasured {
		err = b.fromReport(e, r, wanted)
	} else {
		err = b.fromStoredOutcomes(ctx, reporter, e, wanted)
	}
	if err != nil {
		return nil, err
	}
	primary := &b.Baselines[0]
	switch {
	case isBusiness && e.Model.CanDisagree() && !primary.IsTriggered && primary.Clusters == nil:
		m, _ := e.BusinessMetric(primary.Name)
		saving := known.trigger(r.Disagreement, m.By == experiments.ByRequest)
		saving.InUse = e.IsTriggered(m)
		primary.Use(saving)
	case !isBusiness && e.Model != nil && e.Model.Task != experiments.Ranking && primary.saving(ShadowTest).Share == 0:
		b.planShadows(known.shadowTest(), isShadowTest, isMeasured)
	}
	return b, nil
}

// planShadows adds what a shadow test saves, where no shadows have told that yet.
func (b *Basis) planShadows(saving Saving, isShadowTest, isMeasured bool) {
	if isShadowTest && isMeasured {
		return
	}
	saving.InUse = isShadowTest
	b.Baselines[0].Use(saving)
}

// settingOf takes whether every unit counts in every arm.
func settingOf(e experiments.Experiment, sharesUnits bool) Setting {
	s := Setting{
		Alpha: *e.Decision.Alpha, Power: usualPower, PlannedUnits: *e.Decision.PlannedUnits,
		AlphaShares: max(len(e.Variants)-1, e.Decision.MaxTreatments),
	}
	weights := e.Weights()
	for _, v := range e.Variants {
		if weights[v.Key] > 0 {
			s.Weights = append(s.Weights, weights[v.Key])
		}
	}
	if sharesUnits {
		s.Weights = []float64{1, 1}
	}
	return s
}

func (b *Basis) fromReport(e experiments.Experiment, r *report.Report, wanted []experiments.Guardrail) error {
	phase, err := plan.NewPhase(e, r.Phase, r.AsOf)
	if err != nil {
		return err
	}
	for _, g := range wanted {
		baseline, err := Observed(r, r.Metric(g.Metric), phase.Days(g.Metric))
		if err != nil {
			return err
		}
		b.add(baseline, g)
	}
	if r.Traits().FixedDraws {
		b.Question = Question{Units: float64(len(r.Design.Clusters) + r.Design.Unlisted)}
	}
	return nil
}

// add takes the guardrail that a baseline is of, which has no margin for the primary.
func (b *Basis) add(baseline Baseline, g experiments.Guardrail) {
	baseline.Margin = *cmp.Or(g.AbsoluteMargin, new(0.0))
	baseline.RelativeMargin = *cmp.Or(g.Margin, new(0.0))
	b.Baselines = append(b.Baselines, baseline)
	if baseline.Note != "" {
		b.Notes = append(b.Notes, baseline.Note)
	}
	if baseline.IsTriggered {
		b.Notes = append(b.Notes, "The baseline, effect and units of "+baseline.Name+" are of those that trigger.")
	}
}

// Solve answers the Question for each baseline.
func (b *Basis) Solve() (answers []Answer, err error) {
	for _, baseline := range b.Baselines {
		answer, err := Solve(baseline, b.Setting, b.Question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
