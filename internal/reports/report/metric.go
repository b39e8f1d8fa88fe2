package report

// The roles that a metric can have in the verdict.
const (
	Primary   = "primary"
	Guardrail = "guardrail"
)

// Metric holds one metric's values by variant, and its comparisons by treatment.
type Metric struct {
	Name   string `json:"name"`
	Better string `json:"better"`
	// Kind is "model", or the kind of a business metric.
	Kind string `json:"kind"`
	Role string `json:"role,omitempty"`
	// Trigger is "disagreement" where the values are over the units, or the requests, on which the models disagreed.
	Trigger string `json:"trigger,omitempty"`
	// ByFirstRequest is set, in a segment of predictions, for a metric of whole units. It has those whose first request
	// lies in the segment.
	ByFirstRequest bool `json:"by_first_request,omitempty"`
	// Neutral marks a metric with no better direction of its own.
	Neutral     bool                   `json:"neutral,omitempty"`
	Cap         *float64               `json:"cap,omitempty"`
	Values      map[string]Value       `json:"values"`
	Comparisons map[string]*Comparison `json:"comparisons"`
}

// IsAdjusted reports whether any of its differences is.
func (m *Metric) IsAdjusted() bool {
	for _, v := range m.Values {
		if v.Adjusted != nil {
			return true
		}
	}
	return false
}

// ModelKind is the Kind of every model metric.
const ModelKind = "model"

// Value is a metric in one arm.
type Value struct {
	Value   Number   `json:"value"`
	SE      Number   `json:"se"`
	Units   int      `json:"units"`
	Offline *float64 `json:"offline,omitempty"`
	Note    string   `json:"note,omitempty"`
	// Adjusted is what the value would have been with the control's covariates.
	Adjusted *Number `json:"adjusted,omitempty"`
	// CI is set where there is nothing to compare with.
	CI             *Interval       `json:"ci,omitempty"`
	OperatingPoint *OperatingPoint `json:"operating_point,omitempty"`
	Judge          *Judge          `json:"judge,omitempty"`
}

// OperatingPoint is where a variant meets a metric's constraint. Of the rows that score just Threshold, it may flag only a part.
type OperatingPoint struct {
	Threshold float64 `json:"threshold"`
	FPR       Number  `json:"fpr"`
	Recall    Number  `json:"recall"`
	Precision Number  `json:"precision"`
	// Flagged is a share of all rows.
	Flagged Number `json:"flagged"`
}

// Judge has the figures behind a value that a judge has helped with.
type Judge struct {
	// Raw is by the judge alone. Labels and LabelsSE are by the labels alone.
	Raw      Number `json:"raw"`
	Labels   Number `json:"labels"`
	LabelsSE Number `json:"labels_se"`
	// Trust is the weight of the judge's correction, from 0 to 1.
	Trust float64 `json:"trust"`
	// LabelFactor is how many times the labels would give as narrow an interval with no judge.
	LabelFactor Number `json:"label_factor"`
}

// Difference is a treatment minus the control. CI and P are Welch's, for one look.
type Difference struct {
	Diff   Number   `json:"diff"`
	SE     Number   `json:"se"`
	CI     Interval `json:"ci"`
	P      Number   `json:"p"`
	Lift   Number   `json:"lift"`
	LiftCI Interval `json:"lift_ci"`
	// Sequential may be read every day.
	Sequential *Reading `json:"sequential"`
	// Deciding is the interval that a verdict reads, at its share of alpha. Every metric with an interval has one, even
	// if the metric is no primary or guardrail. In a live report's own Metrics it is always the sequential interval. If
	// the Verdict was DecidedBy the final look, the intervals that decided are in FinalLook.Metrics.
	Deciding *Reading `json:"deciding,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// Reading is an interval and its p-value.
type Reading struct {
	CI Interval `json:"ci"`
	P  Number   `json:"p"`
}

// Reading returns the interval and p-value to show: the deciding ones or, where nothing can decide, those of one look.
func (d Difference) Reading() Reading {
	if d.Deciding != nil {
		return *d.Deciding
	}
	return Reading{CI: d.CI, P: d.P}
}

// Comparison is the difference that counts, and other views of it.
type Comparison struct {
	Difference
	// ControlValue, ControlUnits and Cap are set where this comparison has the control's units of other periods, or with other weights, than the metric's Values.
	ControlValue *Number  `json:"control_value,omitempty"`
	ControlUnits *int     `json:"control_units,omitempty"`
	Cap          *float64 `json:"cap,omitempty"`
	PAdjusted    *float64 `json:"p_adjusted,omitempty"`
	// Signal is "better" or "worse" when the Deciding interval lies to one side of zero. It is withdrawn in a report
	// that is invalid, and from a metric that only informs if it does not survive PAdjusted.
	Signal string `json:"signal,omitempty"`
	// Paired is measured on the requests that both models scored.
	Paired *Difference `json:"paired,omitempty"`
	// Uncapped is the difference without the cap, and Unadjusted without the covariates.
	Uncapped   *Difference `json:"uncapped,omitempty"`
	Unadjusted *Difference `json:"unadjusted,omitempty"`
	// Overall is a triggered sum, count or conversion's difference per exposed unit, which is what shipping brings.
	Overall *Difference `json:"overall,omitempty"`
	// Guardrail is set for a metric that is one. Bayes and Yearly are nil where the metric can decide nothing, or the control is near 0.
	Guardrail *Guard  `json:"guardrail,omitempty"`
	Bayes     *Bayes  `json:"bayes,omitempty"`
	Yearly    *Yearly `json:"yearly,omitempty"`

	// nearNormalLift is set by the upgrade, in a report from before Bayes.
	nearNormalLift bool
}

// LiftIsNearNormal reports whether the lift and its standard error may be read as a normal estimate.
func (c *Comparison) LiftIsNearNormal() bool { return c.Bayes != nil || c.nearNormalLift }

// The signals.
const (
	Better = "better"
	Worse  = "worse"
)

// View holds metrics that are measured a second way, which the verdict reads too.
type View struct {
	Name string `json:"name"`
	// Title is for people. It is empty in the reports of earlier releases.
	Title string `json:"title,omitempty"`
	// Partial marks values that cover only a part of each unit's time.
	Partial bool `json:"partial,omitempty"`
	// Note says why the view is there, and how it is read.
	Note    string   `json:"note"`
	Metrics []Metric `json:"metrics"`
}

// The views that are named outside their table.
const (
	LaterOutcomes    = "later_outcomes"
	OlderHalf        = "older_half"
	ServedTime       = "served_time"
	SurelyServedTime = "surely_served_time"
	FirstPredictions = "first_predictions"
)

// Week is the primary metric within seven days of a phase.
type Week struct {
	Start  string `json:"start"`
	Metric Metric `json:"metric"`
}

// Age is a business primary over the outcomes that came so many days after their unit's exposure, and over the units
// that are that old.
type Age struct {
	// From and Through count whole days. Through is nil in the last, which has no end.
	From    int    `json:"from"`
	Through *int   `json:"through,omitempty"`
	Metric  Metric `json:"metric"`
}
