package sdk

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Prediction is a model's answer to one request.
type Prediction struct {
	// Request joins the prediction to its label. Item tells apart several predictions in one request.
	Request, Item string
	// Set Score for a binary or regression model, Class for a multiclass one,
	// or Items, in served order, for a ranker.
	Score float64
	Class string
	Items []string
	// Positive is the decision really taken, if that is not the score against the threshold.
	Positive *bool
	// Shadow names the variant whose model scored the request without serving it.
	Shadow string
	// Censored says that the action taken means that no label can ever come.
	Censored bool
	// Time defaults to now.
	Time time.Time
	// Fallback says that something other than the variant's model answered, as after a timeout. It counts for the variant all the same.
	Fallback bool
	// Attributes describe the request, for the model's segments.
	Attributes []Attribute
	// Scores has a multiclass model's probability of each class. Class then defaults to the likeliest.
	Scores map[string]float64
}

// Outcome is something that happened to a unit: a label, a purchase, a latency.
// It serves every experiment that the unit is in.
type Outcome struct {
	// Unit may be empty if Request is not: the outcome then belongs to the unit of that request's predictions.
	Name, Unit    string
	Request, Item string
	// Value is any number or a bool. Left out, it is 1.
	Value any
	// NoAmount, without a Value, says that the amount is unknown. The outcome then counts, but adds to no sum.
	NoAmount bool
	// Class is the label of a multiclass prediction.
	Class string
	// ID makes the outcome count once however often it is tracked.
	ID string
	// Time defaults to now.
	Time time.Time
	// Probability is the chance with which this request was chosen for a label, if only a sample gets one.
	Probability float64
}

// Predicted logs the score that d's model gave to a request. It does nothing for a unit that is not enrolled.
func (c *Client) Predicted(d Decision, request string, score float64) {
	c.Record(d, Prediction{Request: request, Score: score})
}

// Served logs a request that has no score, such as a call to a language model, so that outcomes can name it. It is for
// an experiment with no model.
func (c *Client) Served(d Decision, request string, attributes ...Attribute) {
	if d.Enrolled {
		c.enqueue(&event.Event{
			Type: event.Prediction, Name: d.Experiment, Phase: uint32(d.Phase), Unit: d.Unit, Variant: d.Variant,
			Request: request, Attributes: event.Typed(attributes),
		})
	}
}

// PredictedAll logs the score that each variant's model gave to a request: that of d's own as served, and those of
// its Shadows as not.
func (c *Client) PredictedAll(d Decision, request string, scores map[string]float64) {
	now := c.now()
	for variant, score := range scores {
		c.recordAnswer(d, request, variant, Prediction{Score: score}, now)
	}
}

// RecordAll is PredictedAll for every kind of prediction. It sets the Request and Shadow of each.
func (c *Client) RecordAll(d Decision, request string, answers map[string]Prediction) {
	now := c.now()
	for variant, answer := range answers {
		c.recordAnswer(d, request, variant, answer, now)
	}
}

func (c *Client) recordAnswer(d Decision, request, variant string, answer Prediction, now time.Time) {
	answer.Request = request
	answer.Time = cmp.Or(answer.Time, now)
	answer.Shadow = variant
	if variant == d.Variant {
		answer.Shadow = ""
	}
	c.Record(d, answer)
}

// Record is Predicted for every kind of prediction. Ranking nothing takes an empty Items that is not nil.
func (c *Client) Record(d Decision, p Prediction) {
	if !d.Enrolled {
		return
	}
	e := event.Event{
		Type: event.Prediction, Name: d.Experiment, Phase: uint32(d.Phase), Unit: d.Unit, Variant: d.Variant,
		Request: p.Request, Item: p.Item, Value: p.Score, Class: p.Class, Items: p.Items, Attributes: event.Typed(p.Attributes),
		Flags: event.HasValue.If(p.Score != 0 || p.Class == "" && p.Items == nil && p.Scores == nil) | event.HasItems.If(p.Items != nil) |
			event.Censored.If(p.Censored) | event.Shadow.If(p.Shadow != "") | event.Fallback.If(p.Fallback),
	}
	if p.Shadow != "" {
		e.Variant = p.Shadow
	}
	if p.Positive != nil {
		e.Flags |= event.HasPositive | event.Positive.If(*p.Positive)
	}
	if p.Scores != nil {
		if err := e.SetScores(p.Scores); err != nil {
			c.drop(&e, err)
			return
		}
	}
	c.enqueueAt(&e, p.Time)
}

// Track logs an outcome.
func (c *Client) Track(o Outcome) { c.TrackWith(o) }

// TrackWith logs an outcome with attributes, which a metric's filter can read.
func (c *Client) TrackWith(o Outcome, attributes ...Attribute) {
	e := event.Event{
		Type: event.Outcome, Flags: event.HasValue.If(o.Value != nil || o.Class == ""), Name: o.Name, Unit: o.Unit,
		Request: o.Request, Item: o.Item, Class: o.Class, ID: o.ID, Attributes: event.Typed(attributes),
	}
	e.Flags |= event.NoAmount.If(o.NoAmount && o.Value == nil)
	switch v := reflect.ValueOf(o.Value); {
	case o.Value == nil || v.Kind() == reflect.Bool && v.Bool():
		e.Value = 1
	case v.Kind() == reflect.Bool:
	case v.CanFloat():
		e.Value = v.Float()
	case v.CanInt():
		e.Value = float64(v.Int())
	case v.CanUint():
		e.Value = float64(v.Uint())
	default:
		c.drop(&e, &event.Error{Field: "value", Message: fmt.Sprintf("a %s is not a number or a bool", v.Type())})
		return
	}
	if o.Probability != 0 {
		if err := e.SetProbability(o.Probability); err != nil {
			c.drop(&e, err)
			return
		}
	}
	c.enqueueAt(&e, o.Time)
}

// Alias says that two ids are one person, in either order, as when a visitor logs in.
func (c *Client) Alias(unit, alias string) {
	if unit != alias {
		c.enqueue(&event.Event{Type: event.Alias, Unit: unit, Alias: alias})
	}
}

// Profile gives a unit attributes from now on. They stand in for the segments that a later exposure lacks.
func (c *Client) Profile(unit string, attributes ...Attribute) {
	c.enqueue(&event.Event{Type: event.Profile, Unit: unit, Attributes: event.Typed(attributes)})
}

func (c *Client) enqueueAt(e *event.Event, at time.Time) {
	if !at.IsZero() {
		var err error
		if e.Time, err = event.Nanos(at); err != nil {
			c.drop(e, &event.Error{Field: "time", Message: event.AsError(err).Message})
			return
		}
	}
	c.enqueue(e)
}

// enqueue checks the event as the service would, so that one bad event costs no others.
func (c *Client) enqueue(e *event.Event) bool {
	now := c.now()
	if e.Time == 0 {
		e.Time = now.UnixNano()
	}
	err := e.Validate(now)
	if err == nil {
		err = c.queue.push(e, c.ids)
	}
	if err != nil {
		c.drop(e, err)
	}
	return err == nil
}
