// Package compare turns a flat file into the stream of units that package analysis reads.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	maxVariants  = 100
	plannedUnits = 10_000
)

// Options are the flags of analyzer compare. Most name columns.
type Options struct {
	Table                     table.Options
	Variant, Control, Weights string
	Unit, Covariate, Date     string
	Metrics, Segments         []string
	Primary                   string
	Guardrails, LowerIsBetter []string
	AbsoluteGuardrails        []string
	Alpha                     float64
	MissingIsZero             bool
	Task                      string
	Scores                    []string
	Label, Request, Item      string
	// DefaultLabel is nil unless it is given.
	DefaultLabel      *float64
	Threshold, MaxFPR float64
	K                 []int
}

func (o *Options) paired() bool { return len(o.Scores) > 1 }

func (o *Options) check() error {
	switch {
	case len(o.Metrics) == 0 && len(o.Scores) == 0:
		return errors.New("nothing to compare: give --metric, or --score and --label")
	case o.Variant == "" && !o.paired():
		return errors.New("give --variant, the column that says which arm a row is in, or two --score columns to compare on the same rows")
	case o.paired() && (o.Variant != "" || o.Weights != "" || len(o.Metrics) > 0):
		return errors.New("several --score columns are compared on the same rows, so --variant, --weights and --metric do not apply")
	case (len(o.Scores) > 0) != (o.Label != ""), o.Task != "" && o.Label == "":
		return errors.New("a model needs both --score and --label")
	case o.Covariate != "" && len(o.Metrics) == 0:
		return errors.New("--covariate adjusts --metric columns, and none is given")
	case !(o.Alpha > 0 && o.Alpha < 1):
		return errors.New("--alpha must be over 0 and under 1")
	case !(o.MaxFPR > 0 && o.MaxFPR < 1) || math.IsNaN(o.Threshold):
		return errors.New("--max-fpr must be over 0 and under 1, and --threshold a number")
	case o.Task == string(experiments.Ranking) && (o.Item == "" || o.Request == "" && o.Unit == ""):
		return errors.New("a ranking needs --item, and --request or --unit to say which rows form a list")
	case o.DefaultLabel != nil && (*o.DefaultLabel != 0 || o.Task == string(experiments.Multiclass) || o.Task == string(analysis.Embedding)):
		return errors.New("--default-label can only be 0, in a binary, regression or ranking task")
	case slices.ContainsFunc(o.K, func(k int) bool { return k < 1 }):
		return errors.New("--k must be at least 1")
	case len(slices.Compact(slices.Sorted(slices.Values(o.Scores)))) < len(o.Scores):
		return errors.New("a --score column is given twice")
	}
	return nil
}

// reduction says how a unit's rows become its value.
type reduction string

const (
	bySum  reduction = "sum"
	byMean reduction = "mean"
	byAny  reduction = "any"
)

// metricSpec is one --metric.
type metricSpec struct {
	column string
	reduction
	quantile float64
}

var metricSuffix = regexp.MustCompile(`^(.+):(sum|mean|any|p(\d\d?(?:\.\d+)?))$`)

func parseMetric(text string) metricSpec {
	m := metricSuffix.FindStringSubmatch(text)
	if m == nil {
		return metricSpec{column: text, reduction: bySum}
	}
	percent, _ := strconv.ParseFloat(m[3], 64) // 0 unless it is a percentile
	return metricSpec{column: m[1], reduction: reduction(m[2]), quantile: percent / 100}
}

// plan is all of the analysis but its variants, which only the file can tell.
func (o *Options) plan() (plan analysis.Plan, specs []metricSpec, err error) {
	if err := o.check(); err != nil {
		return plan, nil, err
	}
	plan = analysis.Plan{
		WeightsAssumed: o.Weights == "", Paired: o.paired(), K: slices.Compact(slices.Sorted(slices.Values(o.K))), Segments: o.Segments,
		LowerIsBetter: o.LowerIsBetter, Primary: o.Primary, Alpha: o.Alpha, MaxFPR: o.MaxFPR, EmptyRankingsCount: o.DefaultLabel != nil, PlannedUnits: plannedUnits,
	}
	if len(o.Scores) > 0 {
		if plan.Task = experiments.Task(cmp.Or(o.Task, string(experiments.Binary))); readers[plan.Task] == nil {
			return plan, nil, fmt.Errorf("--task %q is not binary, multiclass, regression, ranking or embedding", o.Task)
		}
	}
	uses := map[string]int{}
	for _, text := range o.Metrics {
		specs = append(specs, parseMetric(text))
		uses[specs[len(specs)-1].column]++
	}
	for _, spec := range specs {
		m := analysis.Metric{Name: spec.column, Kind: experiments.Kind(spec.reduction), Better: experiments.Higher, CUPED: o.Covariate != ""}
		switch {
		case spec.quantile > 0:
			m.Kind, m.Quantile, m.CUPED = experiments.Quantile, spec.quantile, false
		case spec.reduction == byAny:
			m.Kind = experiments.Conversion
		case spec.reduction[0] == 'p':
			return plan, nil, fmt.Errorf("--metric %s: a percentile must be over 0", spec.column)
		}
		if uses[spec.column] > 1 || slices.Contains(plan.Deciding(), m.Name) {
			m.Name += ":" + string(spec.reduction)
		}
		if slices.Contains(plan.Deciding(), m.Name) {
			return plan, nil, fmt.Errorf("--metric %s is given twice", m.Name)
		}
		plan.Metrics = append(plan.Metrics, m)
	}
	if plan.Guardrails, err = o.guardrails(); err != nil {
		return plan, nil, err
	}
	return plan, specs, checkNames(plan)
}

func (o *Options) guardrails() (guardrails []experiments.Guardrail, err error) {
	for _, text := range o.Guardrails {
		name, margin, ok := cutNumber(text)
		if !ok || margin < 0 {
			return nil, fmt.Errorf("--guardrail %q is not a metric and the share of harm allowed, such as bought=0.05", text)
		}
		guardrails = append(guardrails, experiments.Guardrail{Metric: name, Margin: &margin})
	}
	for _, text := range o.AbsoluteGuardrails {
		name, margin, ok := cutNumber(text)
		if !ok || margin < 0 {
			return nil, fmt.Errorf("--absolute-guardrail %q is not a metric and the amount of harm allowed, such as timed_out=0.01", text)
		}
		guardrails = append(guardrails, experiments.Guardrail{Metric: name, AbsoluteMargin: &margin})
	}
	return guardrails, nil
}

// cutNumber splits NAME=NUMBER.
func cutNumber(text string) (name string, number float64, ok bool) {
	at := strings.LastIndexByte(text, '=')
	number, err := strconv.ParseFloat(strings.TrimSpace(text[at+1:]), 64)
	return strings.TrimSpace(text[:max(at, 0)]), number, at > 0 && err == nil && math.Abs(number) < 1e100
}

func checkNames(plan analysis.Plan) error {
	named := slices.Clone(plan.LowerIsBetter)
	if plan.Primary != "" {
		named = append(named, plan.Primary)
	}
	for _, g := range plan.Guardrails {
		named = append(named, g.Metric)
	}
	for _, name := range named {
		if deciding := plan.Deciding(); !slices.Contains(deciding, name) {
			return fmt.Errorf("%q is not a metric that can decide here; those are: %s", name, strings.Join(deciding, ", "))
		}
	}
	return nil
}

// headers lists the columns that the flags name.
func (o *Options) headers(specs []metricSpec) []string {
	names := slices.Concat([]string{o.Variant, o.Unit, o.Covariate, o.Date, o.Label, o.Request, o.Item}, o.Scores, o.Segments)
	for _, spec := range specs {
		names = append(names, spec.column)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
