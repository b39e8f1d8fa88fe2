package analyzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/command/power"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

type powerFlags struct {
	storage                             app.Storage
	numbers                             power.Numbers
	setting                             power.Setting
	question                            power.Question
	metric                              string
	unitsPerDay, margin, absoluteMargin float64
	clusters, sizeCV                    float64
}

func powerCommand() *cobra.Command {
	var (
		p      powerFlags
		output cli.Output
	)
	cmd := &cobra.Command{
		Use: "power [KEY]", Short: "Work out the units and days needed, or the smallest detectable effect", Args: cobra.MaximumNArgs(1),
		Example: "  analyzer power --rate 0.1 --lift 0.05 --units-per-day 5000\n  analyzer power --auc 0.8 --prevalence 0.05 --units 40000\n  analyzer power fraud-v2 --effect 0.01\n" +
			"  analyzer power --mean 20 --sd 3 --clusters 40 --size-cv 1.2",
		RunE: func(cmd *cobra.Command, args []string) error {
			answers, err := p.solve(cmd, args)
			if err != nil {
				return err
			}
			return output.Result(cmd, map[string]any{"metrics": answers}, power.Section(answers, p.setting))
		},
	}
	f := cmd.Flags()
	f.StringVar(&p.metric, "metric", "", "with KEY, the `metric` to plan for (default: the primary and the guardrails)")
	f.Float64Var(&p.numbers.Rate, "rate", 0, "the control's rate, from 0 to 1")
	f.Float64Var(&p.numbers.Mean, "mean", 0, "the control's mean")
	f.Float64Var(&p.numbers.SD, "sd", 0, "the standard deviation that goes with --mean")
	f.Float64Var(&p.numbers.AUC, "auc", 0, "the control's AUC")
	f.Float64Var(&p.numbers.Prevalence, "prevalence", 0, "the share of positive labels that goes with --auc")
	f.Float64Var(&p.numbers.PerUnit, "per-unit", 1, "rows, such as labelled predictions, from each unit")
	f.Float64Var(&p.numbers.Correlation, "correlation", 0, "the correlation between rows of one unit")
	f.Float64Var(&p.question.Effect, "effect", 0, "the difference to find")
	f.Float64Var(&p.question.Lift, "lift", 0, "the difference to find, as a share of the control's value")
	f.Float64Var(&p.margin, "margin", 0, "plan a guardrail that allows this share of harm")
	f.Float64Var(&p.absoluteMargin, "absolute-margin", 0, "plan a guardrail that allows this much harm")
	f.Float64Var(&p.question.Units, "units", 0, "units in all arms together")
	f.Float64Var(&p.clusters, "clusters", 0, "clusters, or a switchback's blocks, in all arms together; --sd is then that of their values")
	f.Float64Var(&p.sizeCV, "size-cv", 0, "plan for clusters whose sizes have this standard deviation over their mean")
	f.Float64Var(&p.question.Days, "days", 0, "days of traffic")
	f.Float64Var(&p.unitsPerDay, "units-per-day", 0, "new units a day, in all arms together")
	f.Float64SliceVar(&p.setting.Weights, "weights", []float64{1, 1}, "the variants' weights, control first")
	f.Float64Var(&p.setting.Alpha, "alpha", 0.05, "the chance of a false result")
	f.Float64Var(&p.setting.Power, "power", 0.8, "the chance of finding a real effect")
	f.IntVar(&p.setting.PlannedUnits, "planned-units", 0, "decision.planned_units (default: the experiment's, or else the answer)")
	cli.StorageFlags(f, &p.storage)
	output.Flags(f)
	cmd.MarkFlagsMutuallyExclusive("rate", "mean", "auc", "metric")
	cmd.MarkFlagsMutuallyExclusive("effect", "lift", "margin", "absolute-margin")
	cmd.MarkFlagsMutuallyExclusive("units", "days", "clusters")
	cmd.MarkFlagsRequiredTogether("per-unit", "correlation")
	return cmd
}

func (p *powerFlags) solve(cmd *cobra.Command, args []string) (answers []power.Answer, err error) {
	sizes := []float64{p.question.Units, p.question.Days, p.unitsPerDay, p.margin, p.absoluteMargin, p.clusters, p.sizeCV, float64(p.setting.PlannedUnits)}
	if slices.ContainsFunc(sizes, func(x float64) bool { return !(x >= 0) || math.IsInf(x, 0) }) {
		return nil, errors.New("units, clusters, days, margins and --size-cv must be positive numbers")
	}
	if len(p.setting.Weights) < 2 || !(slices.Min(p.setting.Weights) > 0) {
		return nil, errors.New("--weights needs a positive number for the control and for each treatment, such as 90,10")
	}
	if p.question.Units += p.clusters; cmd.Flags().Changed("size-cv") || p.clusters > 0 && len(args) == 0 {
		p.numbers.Clusters = &power.Clusters{SizeCV: p.sizeCV}
	}
	baselines := make([]power.Baseline, 1)
	switch {
	case len(args) == 0:
		baselines[0], err = p.numbers.Baseline()
	case p.numbers != (power.Numbers{PerUnit: 1}):
		err = errors.New("give either an experiment's KEY or numbers such as --rate, not both")
	default:
		err = withBackend(cmd.Context(), p.storage, func(b *app.Backend) (err error) {
			baselines, err = p.observe(cmd.Context(), b, args[0], cmd.Flags().Changed)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	baselines[0].Margin = cmp.Or(p.absoluteMargin, p.margin*math.Abs(baselines[0].Value), baselines[0].Margin)
	for _, b := range baselines {
		b.UnitsPerDay = cmp.Or(p.unitsPerDay, b.UnitsPerDay)
		answer, err := power.Solve(b, p.setting, p.question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// observe takes baselines from an experiment's data, and its settings where no flag was given.
func (p *powerFlags) observe(ctx context.Context, b *app.Backend, key string, given func(flag string) bool) (baselines []power.Baseline, err error) {
	r, err := analyse(ctx, b, key, "", 0)
	if err != nil {
		return nil, err
	}
	e := *b.Catalog.View().Find(key)
	phase, err := plan.NewPhase(e, r.Phase, r.AsOf)
	if err != nil {
		return nil, err
	}
	if p.clusters > 0 && !r.Traits().DrawsGroups {
		return nil, fmt.Errorf("%s has no clusters; give --units", key)
	}
	p.adopt(e, r, given)
	wanted := append([]experiments.Guardrail{{Metric: cmp.Or(p.metric, e.Decision.Primary)}}, e.Decision.Guardrails...)
	if p.metric != "" {
		wanted = wanted[:1]
	} else if e.Decision.Primary == "" {
		return nil, fmt.Errorf("%s names no primary metric; choose one with --metric", key)
	}
	for _, g := range wanted {
		if r.Metric(g.Metric) == nil {
			return nil, fmt.Errorf("%s has no metric %q", key, g.Metric)
		}
		baseline, err := power.Observed(r, r.Metric(g.Metric), phase.Days(g.Metric))
		if err != nil {
			return nil, err
		}
		baseline.Margin = *cmp.Or(g.AbsoluteMargin, new(0.0)) + *cmp.Or(g.Margin, new(0.0))*math.Abs(baseline.Value)
		baselines = append(baselines, baseline)
	}
	return baselines, nil
}

func (p *powerFlags) adopt(e experiments.Experiment, r *report.Report, given func(flag string) bool) {
	if !given("alpha") {
		p.setting.Alpha = *e.Decision.Alpha
	}
	if !given("planned-units") {
		p.setting.PlannedUnits = *e.Decision.PlannedUnits
	}
	if !given("weights") {
		weights := e.Weights()
		p.setting.Weights, p.setting.AlphaShares = nil, max(len(e.Variants)-1, e.Decision.MaxTreatments)
		for _, v := range e.Variants {
			if weights[v.Key] > 0 {
				p.setting.Weights = append(p.setting.Weights, weights[v.Key])
			}
		}
	}
	switch {
	case p.question != (power.Question{}) || p.margin+p.absoluteMargin > 0:
	case r.Traits().FixedDraws:
		p.question.Units = float64(len(r.Design.Clusters) + r.Design.Unlisted)
	default:
		p.question.Days = float64(*e.Decision.MaxDays)
	}
}
