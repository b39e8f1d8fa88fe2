// Package experiments holds an experiment's definition, its lifecycle, and the
// decision that gives a unit its variant. It does no I/O.
package experiments

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Definition is an experiment as its owner writes it. Only Key and Variants are
// required. A pointer field is nil where its default applies.
type Definition struct {
	Key         string `json:"key"`
	Description string `json:"description,omitempty"`
	// Owner and Tags are for finding an experiment. They give nobody any right.
	Owner string   `json:"owner,omitempty"`
	Tags  []string `json:"tags,omitempty"`
	// Variants lists the arms. The first is the control.
	Variants []Variant `json:"variants"`
	// Design is nil where each unit draws a variant of its own.
	Design *Design `json:"design,omitempty"`
	// Allocation is empty where the weights share units out.
	Allocation Allocation `json:"allocation,omitempty"`
	// Traffic is the share of eligible units, or of clusters, that are enrolled; default 1.
	Traffic *float64 `json:"traffic,omitempty"`
	// Eligibility is a rule in the language of package eligibility.
	Eligibility string `json:"eligibility,omitempty"`
	Layer       *Layer `json:"layer,omitempty"`
	// Holdout names an experiment whose control units stay out of this one.
	Holdout string `json:"holdout,omitempty"`
	// Overrides maps unit ids to variants. Those units are served but never analysed.
	Overrides map[string]string `json:"overrides,omitempty"`
	// Sticky keeps an enrolled unit enrolled when traffic or the rule would drop it.
	Sticky bool `json:"sticky,omitempty"`
	// Segments names the attributes recorded with an exposure.
	Segments []string `json:"segments,omitempty"`
	// Timezone is the IANA zone in which a report's day ends; default UTC.
	Timezone string `json:"timezone,omitempty"`
	// OutcomeDelay is how late outcomes may arrive. Windows close this much later.
	OutcomeDelay Duration `json:"outcome_delay,omitzero"`
	Model        *Model   `json:"model,omitempty"`
	Metrics      []Metric `json:"metrics,omitempty"`
	Decision     Policy   `json:"decision,omitzero"`
	// AutoPause lets the daily job pause the experiment on a rollback verdict, and drop a harmful treatment among several.
	AutoPause bool    `json:"auto_pause,omitempty"`
	Tuning    *Tuning `json:"tuning,omitempty"`
}

// Allocation says who sets the weights.
type Allocation string

// Thompson has the daily job give each arm a share that follows its chance of being the best.
const Thompson Allocation = "thompson"

// Variant is one arm of an experiment.
type Variant struct {
	Key string `json:"key"`
	// Weight is any positive number; default 1.
	Weight  *float64        `json:"weight,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// Threshold replaces the model's threshold for this variant.
	Threshold *float64 `json:"threshold,omitempty"`
	// Offline holds figures from offline evaluation, by metric name.
	Offline map[string]float64 `json:"offline,omitempty"`
}

// Layer claims the part [From, To) of a layer. Experiments in one layer never share a unit.
type Layer struct {
	Name string  `json:"name"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Task is the kind of model under test.
type Task string

// The tasks that live experiments support.
const (
	Binary     Task = "binary"
	Multiclass Task = "multiclass"
	Regression Task = "regression"
	Ranking    Task = "ranking"
)

// Join says how an outcome finds the prediction or unit that it belongs to.
type Join string

// The ways to join an outcome.
const (
	ByRequest Join = "request"
	ByUnit    Join = "unit"
)

// DefaultThreshold is that of a binary model which gives none.
const DefaultThreshold = 0.5

// Model says how predictions are scored.
type Model struct {
	// Task defaults to Binary.
	Task Task `json:"task,omitempty"`
	// Threshold is the lowest score that counts as positive; default 0.5.
	Threshold *float64 `json:"threshold,omitempty"`
	// MaxFPR is the false positive rate at which a report advises a threshold; default 0.05.
	MaxFPR *float64 `json:"max_fpr,omitempty"`
	// K lists the cut-offs of ranking metrics; default 10.
	K []int `json:"k,omitempty"`
	// Metrics asks for those that a report does not show by default. Naming one in the Decision adds it here.
	Metrics []string `json:"metrics,omitempty"`
	// Segments names attributes of each prediction, by which model metrics are broken down.
	Segments []string `json:"segments,omitempty"`
	Label    Label    `json:"label,omitzero"`
	// Amount names the attribute of each prediction that the value_ metrics weigh by.
	Amount string `json:"amount,omitempty"`
	Costs  *Costs `json:"costs,omitempty"`
	// Classes lists those that predictions give scores for.
	Classes []string `json:"classes,omitempty"`
	// Judge names an outcome that every prediction gets: a guess at its label, which the labels correct.
	Judge string `json:"judge,omitempty"`
}

// Costs are those of a false positive, a false negative, a true positive and a true negative. The first two are required.
type Costs struct {
	FP *float64 `json:"fp"`
	FN *float64 `json:"fn"`
	TP float64  `json:"tp,omitempty"`
	TN float64  `json:"tn,omitempty"`
}

// Gains has what each outcome earns an item in a ranking. An item has the largest that it earned.
type Gains map[string]float64

// Label names the outcome that tells whether a prediction was right.
type Label struct {
	Outcome string `json:"outcome,omitempty"`
	// By defaults to ByRequest.
	By     Join     `json:"by,omitempty"`
	Window Duration `json:"window,omitzero"`
	// Default labels a prediction whose window closed with no label.
	Default *float64 `json:"default,omitempty"`
	// Gains takes the place of Outcome in a ranking.
	Gains *Gains `json:"gains,omitempty"`
}

// Kind is how a business metric reduces outcomes.
type Kind string

// The kinds of business metric.
const (
	Sum        Kind = "sum"
	Count      Kind = "count"
	Conversion Kind = "conversion"
	Ratio      Kind = "ratio"
	Quantile   Kind = "quantile"
	// Mean is over events, those of value 0 included.
	Mean Kind = "mean"
)

// Requests is the built-in operand of a ratio: a unit's number of predictions.
const Requests = "requests"

// Metric is a business metric.
type Metric struct {
	Name    string `json:"name"`
	Kind    Kind   `json:"kind"`
	Outcome string `json:"outcome,omitempty"`
	// Value names the attribute that has an outcome's amount, in place of the outcome's own value.
	Value string `json:"value,omitempty"`
	// By defaults to ByUnit.
	By     Join     `json:"by,omitempty"`
	Window Duration `json:"window,omitzero"`
	// CUPED ends a day before the exposure or, in a Cluster design, at the start.
	CUPED History `json:"cuped,omitzero"`
	// Cap is the quantile of the non-zero unit values, or of a Mean's event values, at which values are cut off.
	Cap         *float64 `json:"cap,omitempty"`
	Numerator   string   `json:"numerator,omitempty"`
	Denominator string   `json:"denominator,omitempty"`
	Quantile    *float64 `json:"quantile,omitempty"`
	// Better is never written out. Left empty it is taken as Higher, unless Definition.WhyAmbiguous objects.
	Better Direction `json:"better,omitempty"`
	// Where is a rule on an outcome's attributes and its value, in the language of package eligibility.
	Where string `json:"where,omitempty"`
	// After puts off the start of the Window.
	After Duration `json:"after,omitzero"`
	// Given names an outcome. Only units that have it count, and only from then on.
	Given string `json:"given,omitempty"`
	// Judge names an outcome that every request gets: a guess at the Outcome, which a sample of requests has. It is for a Mean that is ByRequest.
	Judge string `json:"judge,omitempty"`
	// Trigger leaves out the units, or the requests, that every variant's model answered alike.
	Trigger Trigger `json:"trigger,omitempty"`
	// Use names a metric of the service's library, whose version UseVersion gave the fields that were left out.
	Use        string `json:"use,omitempty"`
	UseVersion int    `json:"use_version,omitempty"`
	// UseOverrides lists, with commas, the fields that were not left out.
	UseOverrides string `json:"use_overrides,omitempty"`
}

// Policy says when a report recommends shipping.
type Policy struct {
	Primary    string      `json:"primary,omitempty"`
	Guardrails []Guardrail `json:"guardrails,omitempty"`
	// Alpha defaults to 0.05, MinDays to DefaultMinDays, MaxDays to 28 and PlannedUnits to 10,000.
	// A Cluster or Switchback design must give PlannedUnits, which then counts clusters or blocks.
	Alpha        *float64 `json:"alpha,omitempty"`
	MinDays      *int     `json:"min_days,omitempty"`
	MaxDays      *int     `json:"max_days,omitempty"`
	PlannedUnits *int     `json:"planned_units,omitempty"`
	// Method's default is not written out: each Phase records its own.
	// Left empty, it is Hybrid for a phase that opens, and Sequential under Tuning or Thompson.
	Method Method `json:"method,omitempty"`
	// CheckEvery is how often the daily job looks for harm. Left at 0, it does so once a day.
	CheckEvery Duration `json:"check_every,omitzero"`
	// MaxTreatments leaves room for Reweight to add some. Alpha is divided by it. Left at 0, it is the number at the start.
	MaxTreatments int `json:"max_treatments,omitempty"`
	// PriorLift is the size of a usual lift, as a share, for a metric with too few past experiments to tell. Left at 0, it is 0.05. The verdict does not read it.
	PriorLift float64 `json:"prior_lift,omitempty"`
}

// Method says how a verdict spends Alpha.
type Method string

// The methods.
const (
	// Hybrid spends a fifth on an interval that may be read at any time, and the rest on one look after MaxDays.
	Hybrid Method = "hybrid"
	// Sequential spends all on an interval that may be read at any time.
	Sequential Method = "sequential"
)

// openingMethod is the method of a phase that opens under d.
func (d Definition) openingMethod() Method {
	if d.Tuning != nil || d.Allocation == Thompson || d.Design.Is(Watch) {
		return Sequential
	}
	return cmp.Or(d.Decision.Method, Hybrid)
}

// Guardrail is a metric that may get worse by no more than a margin.
type Guardrail struct {
	Metric string `json:"metric"`
	// Margin is a share of the control's value. Set it or AbsoluteMargin.
	Margin         *float64 `json:"margin,omitempty"`
	AbsoluteMargin *float64 `json:"absolute_margin,omitempty"`
}

// withDefaults writes every default out, so that a stored experiment keeps its
// meaning and its readers need no fallbacks. It leaves d's slices untouched.
func (d Definition) withDefaults() Definition {
	fill(&d.Traffic, new(1.0))
	fill(&d.Timezone, "UTC")
	d.Variants = slices.Clone(d.Variants)
	for i := range d.Variants {
		fill(&d.Variants[i].Weight, new(1.0))
		if string(d.Variants[i].Payload) == "null" {
			d.Variants[i].Payload = nil
		}
	}
	if d.Model != nil {
		d.Model = d.Model.withDefaults()
		d.askForDeciding()
	}
	if d.Tuning != nil {
		d.Tuning = d.Tuning.withDefaults()
	}
	d.Metrics = slices.Clone(d.Metrics)
	fill(&d.Decision.Alpha, new(0.05))
	fill(&d.Decision.MinDays, new(d.DefaultMinDays()))
	fill(&d.Decision.MaxDays, new(max(28, *d.Decision.MinDays)))
	if !d.Design.hasClusters() {
		fill(&d.Decision.PlannedUnits, new(10_000))
	}
	fill(&d.Decision.Primary, d.Design.traits().ownMetric)
	return d
}

// askForDeciding adds to the model's metrics those of the Decision that a report would lack. A business metric keeps its name.
func (d Definition) askForDeciding() {
	if len(d.Model.K) > maxCutoffs || len(d.Model.Metrics) > maxMetrics {
		return // it will be refused
	}
	had := map[string]bool{}
	for _, name := range d.Model.metricNames() {
		had[name] = true
	}
	for _, m := range d.Metrics {
		had[m.Name] = true
	}
	for _, g := range append([]Guardrail{{Metric: d.Decision.Primary}}, d.Decision.Guardrails...) {
		if had[g.Metric] {
			continue
		}
		if _, offered := d.Model.task().Find(g.Metric); offered {
			d.Model.Metrics = append(slices.Clip(d.Model.Metrics), g.Metric)
		}
		had[g.Metric] = true
	}
}

func (m *Model) task() known.Task { return known.TaskNamed(m.Task) }

func (m *Model) metricNames() []string { return known.Names(m.task().Chosen(m.K, m.Metrics)) }

func (m Model) withDefaults() *Model {
	fill(&m.Task, Binary)
	if m.task().HasThreshold {
		fill(&m.Threshold, new(DefaultThreshold))
		fill(&m.MaxFPR, new(known.DefaultMaxFPR))
	}
	if m.task().Answer == known.Items && len(m.K) == 0 {
		m.K = []int{10}
	}
	if m.Label != (Label{}) {
		fill(&m.Label.By, ByRequest)
	}
	return &m
}

func fill[T comparable](field *T, fallback T) {
	var unset T
	if *field == unset {
		*field = fallback
	}
}

func variantIndex(variants []Variant, key string) int {
	return slices.IndexFunc(variants, func(v Variant) bool { return v.Key == key })
}
