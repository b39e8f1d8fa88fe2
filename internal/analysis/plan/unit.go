package plan

import "cmp"

// Unit is all that counts of one unit. Live events and files both become a stream of these.
type Unit struct {
	// ID is the unit's hash or, where it has no id, its number. Resampling goes by it.
	ID uint64
	// Arm is the place of its variant or, past those, of a further cohort of the control.
	Arm int
	// Cluster is set in a design that has them. AtSwitch says that it was exposed in a block's first seconds.
	Cluster  Cluster
	AtSwitch bool
	// Period is the place of the one that it entered in. LeftOut is set where it counts in no metric.
	Period  int
	LeftOut bool
	// Weight multiplies all of its rows. Unset, it is 1.
	Weight float64
	// Day is that of the first exposure, counted from Plan.FirstDay.
	Day int
	// Linked is set where another id has been linked to it.
	Linked bool
	Signs  Signs
	// Segments and Values follow Plan.UnitAttributes and Plan.Metrics. In a Paired design, Values has those of each
	// variant in turn.
	Segments []string
	Values   []Value
	// FirstRequest has the Attributes of its first served request. It is nil for a unit that made none.
	FirstRequest []string
	// Covariates were known before its exposure: a file's columns, or what Phase.Histories lists.
	Covariates []float64
	// Requests has the served ones in the order in which they were made.
	Requests []Request
}

// Signs is what tells, over all units, whether a treatment changed how they are measured. A file has none.
type Signs struct {
	// SinceEdit is set if the unit entered after the last edit of a payload or threshold.
	SinceEdit bool
	// LinkedFreely is set if it has a second id that was not linked together with an outcome.
	LinkedFreely bool
	// Veteran is set if it had an outcome of a deciding metric before the start, and ActedBefore if it had one in the
	// day before its exposure.
	Veteran, ActedBefore bool
	// Triggered is set if the variants' models have disagreed on one of its requests.
	Triggered bool
	// Requests counts its served ones, even without a model. FirstDelay is the seconds from its exposure to the first.
	Requests   int
	FirstDelay float64
	// Outcomes counts those of the deciding business metrics since its exposure. Of them, WithoutRepeats leaves out the
	// Repeats, and WithoutLinks the LinkedOutcomes.
	Outcomes, Repeats, LinkedOutcomes int
}

// NoArm is that of a unit which has outcomes in a switchback's block, but was not exposed in it.
const NoArm = -1

// Value is a unit's part in one business metric.
type Value struct {
	// Counts is false while the unit's window is open, or when its value is unknown.
	Counts bool
	// Y is the value or the numerator. X is the denominator, or else PreSum.
	Y, X float64
	// PreSum and PreCount are its total and count over the metric's history, in a cluster or where that is named.
	// A cluster's covariate is ΣPreSum / ΣPreCount.
	PreSum, PreCount float64
	// DaysServed is set for a Span other than AllTime.
	DaysServed float64
	// Stopped is set where it does not count for want of a funnel's first step.
	Stopped bool
	// Rows holds the single values of a metric that HasRows.
	Rows []Row
	// OfRequests counts those of them that name a request.
	OfRequests int
	// Sample is of all the events that were taken in.
	Sample Sample
}

// Row is a single value. Only a Rated metric has a Judgement, and may lack either, which is then NaN.
type Row struct {
	Value, Judgement float64
	Probability      Probability
	// Day is that of a Rated metric's request.
	Day int
	// Attributes are those of the served request that its outcome names, or nil.
	Attributes []string
}

// Weighed returns the sum of some rows and their number, each row standing for as many as its Probability says.
func Weighed(rows []Row) (sum, count float64) {
	for _, r := range rows {
		sum, count = sum+r.Value*r.Probability.Weight(), count+r.Probability.Weight()
	}
	return sum, count
}

// Probability is the chance with which a row was chosen for a label. It is 0 where none is given.
type Probability float64

// Weight is how many rows the label stands for.
func (p Probability) Weight() float64 {
	if p == 0 {
		return 1
	}
	return 1 / float64(p)
}

// Sample describes how some labels were chosen.
type Sample struct {
	// With and Without count the labels that give a Probability, and the rest. Low and High bound those that are given.
	With, Without int
	Low, High     Probability
	// Unweighed is set where a label that stands for several could be counted only once.
	Unweighed bool
}

// Add takes in one label.
func (s *Sample) Add(p Probability) {
	if p == 0 {
		s.Without++
	} else {
		s.Merge(Sample{With: 1, Low: p, High: p})
	}
}

// Merge takes in other labels.
func (s *Sample) Merge(other Sample) {
	if s.Without += other.Without; other.With > 0 {
		s.With, s.Low, s.High, s.Unweighed = s.With+other.With, min(cmp.Or(s.Low, 1), other.Low), max(s.High, other.High), s.Unweighed || other.Unweighed
	}
}

// Unequal reports whether the labels differ in weight.
func (s *Sample) Unequal() bool { return s.With > 0 && (s.Low < s.High || s.Without > 0 && s.Low < 1) }

// State says whether a request has its label.
type State uint8

// The states.
const (
	Unlabelled State = iota
	Labelled
	Pending
)

// Request is what models answered to one request, and the truth.
type Request struct {
	// Outputs holds at most one answer a variant. The first was served if Served is set.
	// In a Paired design it holds every variant's, in their order.
	Outputs []Output
	Served  bool
	// Censored is set where the answer kept the label from being seen, as when a payment is blocked. Such a request
	// takes no default label.
	Censored bool
	// Late says that it has labels, but only outside its window.
	Late bool
	// Attributes follows Plan.RequestAttributes, with each value as JSON. It may go on past those.
	Attributes []string
	State      State
	Truth      Truth
	// LateTruth is what Truth would be if the labels after the window counted too. It is set if HasLateTruth is.
	LateTruth    Truth
	HasLateTruth bool
	// Amount and Judgement are read only where the plan has them, and are NaN where the request has none.
	Amount, Judgement float64
	// Day counts from Plan.FirstDay.
	Day int
}

// OutputOf returns a variant's answer, or nil.
func (r *Request) OutputOf(variant int) *Output {
	for i := range r.Outputs {
		if r.Outputs[i].Variant == variant {
			return &r.Outputs[i]
		}
	}
	return nil
}

// Output is one model's answer. Which fields are set depends on the task.
type Output struct {
	Variant  int
	Score    float64
	Positive bool
	Class    string
	Items    []uint64
	Distance float64
	// Scores follows Plan.Classes, or is empty.
	Scores []float64
	// Fallback is set where something else answered in the model's place, and LabelFirst where the request's label is
	// dated before the answer.
	Fallback, LabelFirst bool
	// Row is the place of a live answer among its unit's predictions.
	Row int32
}

// Truth is a label. Which fields are set depends on the task.
type Truth struct {
	Value       float64
	Class       string
	Gains       []Gain
	Probability Probability
	// Unranked counts the relevant items that Gains leaves out, which no output ranks.
	// BestUnranked has the highest of their gains, as many as the largest k.
	Unranked     int
	BestUnranked []float64
}

// Reset empties a Truth, and keeps its slices for reuse.
func (t *Truth) Reset() {
	t.Value = 0
	t.Class = ""
	t.Gains = t.Gains[:0]
	t.Probability = 0
	t.Unranked = 0
	t.BestUnranked = t.BestUnranked[:0]
}

// Gain is how relevant one item was.
type Gain struct {
	Item  uint64
	Value float64
}
