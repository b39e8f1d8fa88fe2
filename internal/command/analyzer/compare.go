package analyzer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/command/cli"
	"github.com/evenhand-ab/evenhand/internal/files/compare"
)

func compareCommand() *cobra.Command {
	var (
		o            compare.Options
		output       cli.Output
		defaultLabel float64
		errorsPath   string
	)
	cmd := &cobra.Command{
		Use: "compare FILE...", Short: "Compare variants or models from files, with no server", Args: cli.NeedsSome("FILE"),
		Example: "  analyzer compare test.csv --variant arm --unit user --metric revenue --metric revenue:any\n" +
			"  analyzer compare scores.csv --unit user --label fraud --score old --score new\n" +
			"  analyzer compare bm25.run dense.run --input trec --truth qrels.txt",
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Table.Progress = cmd.ErrOrStderr()
			o.ThresholdAssumed = !cmd.Flags().Changed("threshold")
			if cmd.Flags().Changed("default-label") {
				o.DefaultLabel = &defaultLabel
			}
			run := func(listOfErrors io.Writer) error {
				o.Errors = listOfErrors
				r, err := compare.Run(cmd.Context(), args, o)
				if err != nil {
					return err
				}
				return output.Report(cmd, r)
			}
			if errorsPath == "" {
				return run(nil)
			}
			if err := checkErrorsPath(errorsPath, append(args, o.Truth)); err != nil {
				return err
			}
			return writeWhole(cmd, errorsPath, run)
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Variant, "variant", "", "the `column` that says which arm a row is in (default: each file or sheet is one)")
	f.StringVar(&o.Design, "design", "", "`cluster`, if the units are few and large, such as cities or blocks of time; or paired, if each has rows in every arm")
	f.StringVar(&o.Truth, "truth", "", "a second `file` with the labels, joined on --request and --item")
	f.StringVar(&o.Input, "input", "", "`trec`, if the files are TREC runs and --truth has the qrels")
	f.StringVar(&o.Control, "control", "", "the control's `name`, unless it is control")
	f.StringVar(&o.Weights, "weights", "", "the planned `split`, such as A=90,B=10 (default: equal)")
	f.StringVar(&o.Unit, "unit", "", "the `column` that identifies what was randomised (default: each row)")
	f.StringArrayVar(&o.Metrics, "metric", nil, "a `column` to sum per unit, or COLUMN:mean, :any or a percentile such as :p95, or a ratio of sums, COLUMN/COLUMN or COLUMN/rows; may repeat")
	f.BoolVar(&o.MissingIsZero, "missing-is-zero", false, "read an empty or NA cell of a metric as 0")
	f.StringVar(&o.Where, "where", "", "a `rule` on the columns that picks the rows, such as 'split == \"test\"'")
	f.StringVar(&o.Repeats, "repeats", "", "`keep` or drop the rows that are identical to an earlier one")
	f.StringVar(&o.UnitWeight, "unit-weight", "", "the `column` of each unit's weight, as in an export")
	f.BoolVar(&o.Totals, "totals", false, "the rows have counts, and each one of a --metric's denominator is a unit")
	f.StringArrayVar(&o.Covariates, "covariate", nil,
		"a `column` measured before the experiment, to narrow the metrics' intervals; may repeat")
	f.StringVar(&o.Date, "date", "", "the `column` of each row's date or time, to check the split by day and the result by week")
	f.StringArrayVar(&o.Segments, "segment", nil, "a `column` to break the results down by; may repeat")
	f.StringVar(&o.Primary, "primary", "", "the `metric` that the verdict rests on")
	f.StringArrayVar(&o.Guardrails, "guardrail", nil, "`METRIC=SHARE` of harm that the verdict allows; may repeat")
	f.StringArrayVar(&o.AbsoluteGuardrails, "absolute-guardrail", nil, "`METRIC=AMOUNT` of harm that the verdict allows; may repeat")
	f.StringArrayVar(&o.LowerIsBetter, "lower-is-better", nil, "a `metric` that should fall; may repeat")
	f.StringArrayVar(&o.HigherIsBetter, "higher-is-better", nil, "a `metric` that should rise; may repeat")
	f.Float64Var(&o.PriorLift, "prior-lift", bayes.DefaultScale, "the size of a usual lift, by which the plain terms shrink this one; the verdict does not read it")
	f.Float64Var(&o.Alpha, "alpha", 0.05, "the chance of a false result")
	f.StringVar(&o.Task, "task", "", known.Either(compare.Tasks())+" (default binary)")
	f.StringArrayVar(&o.Scores, "score", nil, "the `column` of a model's output; repeat it to compare models on the same rows")
	f.StringVar(&o.Label, "label", "", "the `column` of the truth")
	f.StringVar(&o.Positive, "positive", "", "the `label` that is the positive class, if labels are not 0 and 1")
	f.StringArrayVar(&o.ClassScores, "class-scores", nil, "the `columns` of a classifier's probabilities, with commas; their names are the classes")
	f.StringVar(&o.Gains, "gains", "", "what an item earns by each column that is not 0, in place of --label, such as `click=1,purchase=5`")
	f.StringVar(&o.Amount, "amount", "", "the `column` that the value_ metrics weigh by")
	f.StringVar(&o.Costs, "costs", "", "the cost of each kind of decision, such as `fp=5,fn=100`")
	f.StringVar(&o.Probability, "probability", "", "the `column` of each row's chance of being chosen for a label")
	f.StringVar(&o.Judge, "judge", "", "the `column` of a judge's guess at every row's label, or else at its first --metric")
	f.Float64Var(&defaultLabel, "default-label", 0, "give 0 if only positives are recorded: an empty label is then 0, and a ranking with nothing relevant scores 0")
	f.Float64Var(&o.Threshold, "threshold", 0.5, "the lowest score that counts as positive")
	f.Float64Var(&o.MaxFPR, "max-fpr", known.DefaultMaxFPR, "the false positive rate at which to advise a threshold")
	f.StringVar(&o.Request, "request", "", "the `column` that identifies a request (default for a ranking: the unit)")
	f.StringVar(&o.Item, "item", "", "the `column` that identifies a ranked item")
	f.StringArrayVar(&o.ModelMetrics, "model-metric", nil, "a model `metric` to show beside the default ones; may repeat")
	f.IntSliceVar(&o.K, "k", []int{10}, "cut-offs of the ranking metrics")
	f.StringVar(&errorsPath, "errors", "",
		"a .csv `file` to write, with the requests on which a model errs, and what each treatment mended or broke")
	o.Table.Flags(f)
	o.Table.ColumnsFlag(f)
	output.ReportFlags(f)
	return cmd
}

// checkErrorsPath keeps a slip from overwriting a file that is being compared.
func checkErrorsPath(path string, inputs []string) error {
	if !strings.EqualFold(filepath.Ext(path), ".csv") {
		return errors.New("--errors must end in .csv")
	}
	written, _ := os.Stat(path) // nil for a new file, which is no input
	for _, input := range inputs {
		if read, err := os.Stat(input); err == nil && os.SameFile(read, written) {
			return fmt.Errorf("--errors would overwrite %s, which is being compared", input)
		}
	}
	return nil
}
