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

// earlier returns the variant that the unit had before this decision, or "".
// Only enrolment is cached: another process may enrol the unit at any time.
func (c *Client) earlier(ctx context.Context, d *experiments.Decision, unit string, attrs []Attribute) string {
	key := stickyKey{d.Experiment, unit, d.Phase}
	if variant, known := c.enrolled.Get(key); known {
		return variant
	}
	if time.Now().UnixNano() < c.restUntil.Load() {
		return ""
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
	if err != nil || !answer.Enrolled || answer.Phase != d.Phase {
		return ""
	}
	key.unit = strings.Clone(unit)
	c.enrolled.Add(key, answer.Variant)
	if answer.Reason == experiments.Assigned && d.Enrolled {
		return ""
	}
	return answer.Variant
}
