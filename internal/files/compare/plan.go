package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	bySum   reduction = "sum"
	byMean  reduction = "mean"
	byAny   reduction = "any"
	byRatio reduction = "ratio"
	// byRating is a mean over rows, of which only some have a value.
	byRating reduction = "rating"
)

// metricSpec is one --metric.
type metricSpec struct {
	// A ratio with no denominator is over the rows.
	column, denominator string
	reduction
	quantile float64
	// place is that of its column among those of all metrics. A denominator follows it.
	place int
}

func (s metricSpec) name() string {
	if s.reduction == byRatio {
		return s.column + "/" + cmp.Or(s.denominator, rowsName)
	}
	return s.column
}

// rowsName counts a unit's rows as a denominator, unless a column has that name.
const rowsName = "rows"

var metricSuffix = regexp.MustCompile(`^(.+):(sum|mean|any|p(\d\d?(?:\.\d+)?))$`)

// parseMetric takes a header that has a slash in it whole.
func parseMetric(text string, isColumn func(string) bool) metricSpec {
	m := metricSuffix.FindStringSubmatch(text)
	if slash := strings.LastIndexByte(text, '/'); m == nil && slash > 0 && slash < len(text)-1 && !isColumn(text) {
		for at := range text {
			if text[at] == '/' && isColumn(text[:at]) && isColumn(text[at+1:]) {
				slash = at
			}
		}
		return metricSpec{column: strings.TrimSpace(text[:slash]), denominator: strings.TrimSpace(text[slash+1:]), reduction: byRatio}
	}
	if m == nil {
		return metricSpec{column: text, reduction: bySum}
	}
	percent, _ := strconv.ParseFloat(m[3], 64) // 0 unless it is a percentile
	return metricSpec{column: m[1], reduction: reduction(m[2]), quantile: percent / 100}
}

// plan is all of the analysis but its variants, which only the file can tell.
func (o *Options) plan(in *inputs) (p plan.Plan, specs []metricSpec, err error) {
	if err := o.check(len(in.tables)); err != nil {
		return p, nil, err
	}
	p = plan.Plan{
		WeightsAssumed: o.Weights == "", SplitUnknown: o.Weights == "" && o.UnitWeight != "",
		Method: plan.SingleLook, PlannedUnits: plannedUnits,
		Primary: o.Primary, Alpha: o.Alpha, PriorLift: o.PriorLift, MaxFPR: o.MaxFPR,
		EmptyRankingsCount: o.DefaultLabel != nil || o.Input == trecInput,
		HasAmounts:         o.Amount != "", Judged: o.Judge != "" && o.hasModel(),
	}
	if p.Directions, err = o.directions(); err != nil {
		return p, nil, err
	}
	if p.Costs, err = o.costs(); err != nil {
		return p, nil, err
	}
	if p.Guardrails, err = o.guardrails(); err != nil {
		return p, nil, err
	}
	uses, place := map[string]int{}, 0
	for i, text := range o.Metrics {
		spec := parseMetric(text, in.has)
		if spec.denominator == rowsName && !in.has(rowsName) {
			spec.denominator = ""
		}
		if spec.place, place = place, place+1; spec.denominator != "" {
			place++
		}
		if i == 0 && o.rates() {
			if text != spec.column && spec.reduction != byMean {
				return p, nil, fmt.Errorf("with --probability or --judge, the first --metric is a mean over rows, so it cannot be %s", text)
			}
			spec.reduction = byRating
		}
		specs = append(specs, spec)
		uses[spec.name()]++
	}
	if o.hasModel() {
		p.Task = o.task()
		p.Asked = o.ModelMetrics
		if p.ModelMetrics, err = o.modelMetrics(p, uses); err != nil {
			return p, nil, err
		}
	}
	for _, spec := range specs {
		m := plan.Metric{Name: spec.name(), Kind: experiments.Kind(spec.reduction)}
		switch {
		case spec.quantile > 0:
			m.Kind, m.Quantile = experiments.Quantile, spec.quantile
		case spec.reduction == byRating:
			m.Kind, m.OverEvents, m.Rated, m.Judged = experiments.Mean, true, true, o.Judge != ""
		case spec.reduction == byAny:
			m.Kind = experiments.Conversion
		case spec.reduction[0] == 'p':
			return p, nil, fmt.Errorf("--metric %s: a percentile must be over 0", spec.column)
		}
		if o.Covariates != nil && !m.HasRows() {
			m.Adjustment = plan.Always
			m.Covariates.Until = len(o.Covariates)
		}
		if uses[m.Name] > 1 || slices.Contains(p.MayDecide(), m.Name) {
			m.Name += ":" + string(spec.reduction)
		}
		if slices.Contains(p.MayDecide(), m.Name) {
			return p, nil, fmt.Errorf("--metric %s is given twice", m.Name)
		}
		if err := direct(&m, &p); err != nil {
			return p, nil, err
		}
		p.Metrics = append(p.Metrics, m)
	}
	return p, specs, cmp.Or(o.checkTotals(specs), checkNames(p))
}

// modelMetrics adds those that are asked for, or that decide. A --metric column keeps its name from one that only decides.
func (o *Options) modelMetrics(p plan.Plan, columns map[string]int) ([]known.Choice, error) {
	task, asked := o.task(), slices.Clone(o.ModelMetrics)
	for _, name := range asked {
		if _, found := task.Find(name); !found {
			return nil, errors.New("--model-metric " + task.NoSuchMetric(name))
		}
	}
	for _, g := range append([]experiments.Guardrail{{Metric: o.Primary}}, p.Guardrails...) {
		if _, found := task.Find(g.Metric); columns[g.Metric] == 0 && !found && task.Misnumbered(g.Metric) != "" {
			return nil, errors.New(task.Misnumbered(g.Metric))
		} else if columns[g.Metric] == 0 {
			asked = append(asked, g.Metric)
		}
	}
	chosen := task.Chosen(slices.Compact(slices.Sorted(slices.Values(o.K))), asked)
	met := p.Meets() | known.NeedsScores.If(o.ClassScores != nil) // the classes are known only once the file is read
	for _, metric := range chosen {
		if lacks := metric.Lacks(met); lacks != 0 {
			return nil, fmt.Errorf("%s needs %s", metric, needs[lacks])
		}
	}
	return chosen, nil
}

var needs = map[known.Traits]string{
	known.NeedsAmount: "--amount, the column that it weighs by", known.NeedsCosts: "--costs, such as fp=5,fn=100",
	known.NeedsScores: "--class-scores, a column for each class", known.NeedsFallbacks: "the events of a live experiment",
}

func (o *Options) costs() (*experiments.Costs, error) {
	if o.Costs == "" {
		return nil, nil
	}
	pairs, ok := parsePairs(o.Costs)
	costs := new(experiments.Costs)
	for _, p := range pairs {
		switch p.name {
		case "fp":
			costs.FP = &p.number
		case "fn":
			costs.FN = &p.number
		case "tp":
			costs.TP = p.number
		case "tn":
			costs.TN = p.number
		default:
			ok = false
		}
	}
	if !ok || costs.FP == nil || costs.FN == nil {
		return nil, fmt.Errorf("--costs %q must give fp and fn, and may give tp and tn, as in fp=5,fn=100", o.Costs)
	}
	return costs, nil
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
	named := slices.Sorted(maps.Keys(p.Directions))
	if p.Primary != "" {
		named = append(named, p.Primary)
	}
	for _, g := range p.Guardrails {
		named = append(named, g.Metric)
	}
	for _, name := range named {
		if deciding := p.MayDecide(); !slices.Contains(deciding, name) {
			return fmt.Errorf("%q is not a metric that can decide here; those are: %s", name, strings.Join(deciding, ", "))
		}
	}
	return nil
}
