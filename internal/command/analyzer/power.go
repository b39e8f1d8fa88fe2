package analyzer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

type powerFlags struct {
	storage                             app.Storage
	numbers                             power.Numbers
	setting                             power.Setting
	question                            power.Question
	correlations                        power.Correlations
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
			basis, err := p.basis(cmd, args)
			if err != nil {
				return err
			}
			answers, err := basis.Solve()
			if err != nil {
				return err
			}
			result := map[string]any{"metrics": answers}
			if basis.Notes != nil {
				result["notes"] = basis.Notes
			}
			return output.Result(cmd, result, basis.Sections(answers)...)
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
	f.Float64Var(&p.correlations.History, "history-correlation", 0,
		"plan an adjustment, for a past that has this correlation with the metric")
	f.Float64Var(&p.correlations.Disagreement, "disagreement", 0,
		"plan a trigger, for models that disagree on this share of the units or, by request, of the requests")
	f.Float64Var(&p.correlations.Models, "model-correlation", 0,
		"plan a shadow test, for models whose errors have this correlation")
	cli.StorageFlags(f, &p.storage)
	output.Flags(f)
	cmd.MarkFlagsMutuallyExclusive("rate", "mean", "auc", "metric")
	cmd.MarkFlagsMutuallyExclusive("effect", "lift", "margin", "absolute-margin")
	cmd.MarkFlagsMutuallyExclusive("units", "days", "clusters")
	cmd.MarkFlagsMutuallyExclusive("model-correlation", "disagreement")
	cmd.MarkFlagsMutuallyExclusive("model-correlation", "history-correlation")
	cmd.MarkFlagsMutuallyExclusive("model-correlation", "weights")
	cmd.MarkFlagsRequiredTogether("per-unit", "correlation")
	return cmd
}

func (p *powerFlags) basis(cmd *cobra.Command, args []string) (basis *power.Basis, err error) {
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
	if err := p.correlations.Check(); err != nil {
		return nil, err
	}
	switch {
	case len(args) == 0:
		basis, err = p.ofNumbers()
	case p.numbers != (power.Numbers{PerUnit: 1}) || p.correlations.History > 0:
		err = errors.New("give either an experiment's KEY or numbers such as --rate, not both")
	default:
		err = withBackend(cmd.Context(), p.storage, func(b *app.Backend) (err error) {
			basis, err = p.ofExperiment(cmd, b, args[0])
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	if first := &basis.Baselines[0]; p.margin+p.absoluteMargin > 0 {
		first.Margin, first.RelativeMargin = p.absoluteMargin, p.margin
	}
	for i := 0; i < len(basis.Baselines) && p.unitsPerDay > 0; i++ {
		basis.Baselines[i].SetTraffic(p.unitsPerDay)
	}
	return basis, nil
}

func (p *powerFlags) ofNumbers() (*power.Basis, error) {
	baseline, err := p.numbers.Baseline()
	if err != nil {
		return nil, err
	}
	for _, saving := range p.correlations.Given() {
		baseline.Use(saving)
	}
	return &power.Basis{Baselines: []power.Baseline{baseline}, Setting: p.setting, Question: p.question}, nil
}

// ofExperiment takes an experiment's own settings where no flag was given.
func (p *powerFlags) ofExperiment(cmd *cobra.Command, b *app.Backend, key string) (*power.Basis, error) {
	e, err := b.Catalog.View().Get(key)
	if err != nil {
		return nil, err
	}
	basis, err := power.BasisOf(cmd.Context(), b.Reporter, e, p.metric, p.correlations)
	if err != nil {
		return nil, err
	}
	if p.clusters > 0 && basis.Baselines[0].Clusters == nil {
		return nil, fmt.Errorf("%s has no clusters; give --units", key)
	}
	given, setting := cmd.Flags().Changed, &basis.Setting
	setting.Power = p.setting.Power
	if given("alpha") {
		setting.Alpha = p.setting.Alpha
	}
	if given("planned-units") {
		setting.PlannedUnits = p.setting.PlannedUnits
	}
	if given("weights") {
		setting.Weights, setting.AlphaShares = p.setting.Weights, 0
	}
	if p.question != (power.Question{}) || p.margin+p.absoluteMargin > 0 {
		basis.Question = p.question
	}
	return basis, nil
}
