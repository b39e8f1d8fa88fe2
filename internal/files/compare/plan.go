package compare

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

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
func (o *Options) plan() (p plan.Plan, specs []metricSpec, err error) {
	if err := o.check(); err != nil {
		return p, nil, err
	}
	p = plan.Plan{
		WeightsAssumed: o.Weights == "", Segments: o.Segments, Method: plan.SingleLook,
		LowerIsBetter: o.LowerIsBetter, Primary: o.Primary, Alpha: o.Alpha, MaxFPR: o.MaxFPR, EmptyRankingsCount: o.DefaultLabel != nil, PlannedUnits: plannedUnits,
	}
	if o.paired() {
		p.Design = plan.Paired
	}
	if p.Guardrails, err = o.guardrails(); err != nil {
		return p, nil, err
	}
	uses := map[string]int{}
	for _, text := range o.Metrics {
		specs = append(specs, parseMetric(text))
		uses[specs[len(specs)-1].column]++
	}
	if len(o.Scores) > 0 {
		p.Task = o.task()
		if p.ModelMetrics, err = o.modelMetrics(p.Guardrails, uses); err != nil {
			return p, nil, err
		}
	}
	for _, spec := range specs {
		m := plan.Metric{Name: spec.column, Kind: experiments.Kind(spec.reduction), Better: experiments.Higher, CUPED: o.Covariate != ""}
		switch {
		case spec.quantile > 0:
			m.Kind, m.Quantile, m.CUPED = experiments.Quantile, spec.quantile, false
		case spec.reduction == byAny:
			m.Kind = experiments.Conversion
		case spec.reduction[0] == 'p':
			return p, nil, fmt.Errorf("--metric %s: a percentile must be over 0", spec.column)
		}
		if uses[spec.column] > 1 || slices.Contains(p.Deciding(), m.Name) {
			m.Name += ":" + string(spec.reduction)
		}
		if slices.Contains(p.Deciding(), m.Name) {
			return p, nil, fmt.Errorf("--metric %s is given twice", m.Name)
		}
		p.Metrics = append(p.Metrics, m)
	}
	return p, specs, checkNames(p)
}

// modelMetrics adds those that are asked for, or that decide. A --metric column keeps its name from one that only decides.
func (o *Options) modelMetrics(guardrails []experiments.Guardrail, columns map[string]int) ([]known.Choice, error) {
	task, asked := o.task(), slices.Clone(o.ModelMetrics)
	for _, name := range asked {
		if metric, found := task.Find(name); metric.Traits.Has(known.OnlyLive) {
			return nil, fmt.Errorf("--model-metric %s needs the events of a live experiment", name)
		} else if !found {
			return nil, errors.New("--model-metric " + task.NoSuchMetric(name))
		}
	}
	for _, g := range append([]experiments.Guardrail{{Metric: o.Primary}}, guardrails...) {
		if metric, _ := task.Find(g.Metric); columns[g.Metric] == 0 && !metric.Traits.Has(known.OnlyLive) {
			asked = append(asked, g.Metric)
		}
	}
	return task.Chosen(slices.Compact(slices.Sorted(slices.Values(o.K))), asked), nil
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

func checkNames(p plan.Plan) error {
	named := slices.Clone(p.LowerIsBetter)
	if p.Primary != "" {
		named = append(named, p.Primary)
	}
	for _, g := range p.Guardrails {
		named = append(named, g.Metric)
	}
	for _, name := range named {
		if deciding := p.Deciding(); !slices.Contains(deciding, name) {
			return fmt.Errorf("%q is not a metric that can decide here; those are: %s", name, strings.Join(deciding, ", "))
		}
	}
	return nil
}
