package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
)

const (
	stickyCacheSize = 100_000
	// stickyRest is how long decisions go by the hash alone after the service failed to answer.
	stickyRest = time.Second
)

type stickyKey struct {
	experiment, unit string
	phase            int
}

// enrolment is a sticky unit's variant, and the period that chose it.
type enrolment struct {
	variant string
	period  int
}

// stick gives d the variant that its unit had before. Only enrolment is cached: another process may enrol the unit at any time.
func (c *Client) stick(ctx context.Context, decider *experiments.Decider, d *experiments.Decision, unit string, attrs []Attribute) {
	key := stickyKey{d.Experiment, unit, d.Phase}
	if had, known := c.enrolled.Get(key); known && had.period <= d.Period {
		if *d = decider.Decide(d.Experiment, unit, attrs, had.variant); d.Enrolled {
			d.Period = had.period
		}
		return
	}
	answer := c.ask(ctx, d, unit, attrs)
	if answer == nil || answer.Phase != d.Phase || !answer.Enrolled && answer.Reason != experiments.Dropped {
		return
	}
	if answer.Enrolled {
		key.unit = strings.Clone(unit)
		c.enrolled.Add(key, enrolment{answer.Variant, answer.Period})
	}
	if answer.Reason != d.Reason || answer.Variant != d.Variant {
		*d = decider.Decide(d.Experiment, unit, attrs, answer.Variant)
	}
	// The service may have heard of a change of weights first, and its variant may be one that was added.
	if !answer.Enrolled || answer.Period > d.Period {
		d.Variant, d.Payload, d.Threshold, d.Enrolled, d.Reason = answer.Variant, answer.Payload, answer.Threshold, answer.Enrolled, answer.Reason
		if string(d.Payload) == "null" {
			d.Payload = nil
		}
	}
	d.Period = answer.Period
}

// ask returns the service's decision, or nil.
func (c *Client) ask(ctx context.Context, d *experiments.Decision, unit string, attrs []Attribute) *experiments.Decision {
	if time.Now().UnixNano() < c.restUntil.Load() {
		return nil
	}
	attributes := make(map[string]any, len(attrs))
	for _, a := range slices.Backward(attrs) { // the first of a name wins
		attributes[a.Name()] = a.Value()
	}
	body, err := json.Marshal(map[string]any{"experiment": d.Experiment, "unit": unit, "attributes": attributes})
	var answer experiments.Decision
	if err == nil && ctx != nil {
		attempt, cancel := context.WithTimeout(ctx, c.stickyTimeout)
		defer cancel()
		err = c.service.JSON(attempt, http.MethodPost, "/v1/assign", body, &answer)
		if refusal, refused := errors.AsType[*remote.Error](err); err != nil && ctx.Err() == nil && (!refused || refusal.Status != http.StatusBadRequest) {
			c.restUntil.Store(time.Now().Add(stickyRest).UnixNano())
			c.log.Warn("evenhand: no answer on a sticky unit; deciding by the hash", "error", err)
		}
	}
	if err != nil {
		return nil
	}
	return &answer
}
