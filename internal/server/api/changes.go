package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

func (s *server) changeRequest(c *gin.Context) catalog.Request {
	r := catalog.Request{Key: c.Param("key"), Author: s.author(c)}
	if tags := c.GetHeader("If-Match"); tags != "" {
		r.Expect = func(version int) bool {
			return slices.ContainsFunc(strings.Split(tags, ","), func(tag string) bool {
				return bareTag(tag) == strconv.Itoa(version) || bareTag(tag) == "*" && version > 0
			})
		}
	}
	return r
}

func replyResult(c *gin.Context, result lifecycle.Result) error {
	status := http.StatusOK
	if result.Created {
		status = http.StatusCreated
	}
	return experimentReply{Experiment: result.Experiment, Warning: result.Warning, Moved: result.Moved}.send(c, status)
}

func (s *server) putExperiment(c *gin.Context) error {
	return withDocument(c, func(body []byte) error {
		definition, err := strict.Definition(body)
		if err != nil {
			return err
		}
		result, err := s.lifecycle.Save(c.Request.Context(), s.changeRequest(c), definition)
		if err != nil {
			return err
		}
		return replyResult(c, result)
	})
}

// actionReader reads a request's body into the action that it asks for.
type actionReader func(body []byte) (lifecycle.Action, error)

// actions has the reader of each action's route.
var actions = map[string]actionReader{
	"start":   readStart,
	"pause":   withEmptyBody(lifecycle.Pause()),
	"stop":    readStop,
	"restart": readRestart,
	"advance": withEmptyBody(lifecycle.Advance()),
	"archive": withEmptyBody(lifecycle.Archive()),
}

func withEmptyBody(action lifecycle.Action) actionReader {
	return func(body []byte) (lifecycle.Action, error) { return action, strict.Decode(body, &struct{}{}) }
}

func readStart(body []byte) (lifecycle.Action, error) {
	var in struct {
		At time.Time `json:"at"`
	}
	err := strict.Decode(body, &in)
	return lifecycle.Start(in.At), err
}

func readStop(body []byte) (lifecycle.Action, error) {
	var in struct {
		Variant string                `json:"variant"`
		At      time.Time             `json:"at"`
		Watch   *experiments.Watching `json:"watch"`
	}
	err := strict.Decode(body, &in)
	if in.Watch != nil {
		return lifecycle.StopAndWatch(in.Variant, *in.Watch, in.At), err
	}
	return lifecycle.Stop(in.Variant, in.At), err
}

// readRestart takes the fields of the definition that are to change.
func readRestart(body []byte) (lifecycle.Action, error) {
	patch := func(d experiments.Definition) (experiments.Definition, error) { return strict.Patched(d, body) }
	return lifecycle.Restart(patch), strict.Decode(body, new(map[string]json.RawMessage))
}

func (s *server) act(read actionReader) func(*gin.Context) error {
	return func(c *gin.Context) error {
		return withDocument(c, func(body []byte) error {
			action, err := read(body)
			if err != nil {
				return err
			}
			result, err := s.lifecycle.Do(c.Request.Context(), s.changeRequest(c), action)
			if err != nil {
				return err
			}
			return replyResult(c, result)
		})
	}
}

func (s *server) reweight(c *gin.Context) error {
	var in struct {
		experiments.Reweighting
		// Weights tells null, which is refused, from 0, which drops an arm for good.
		Weights map[string]*float64 `json:"weights"`
		DryRun  bool                `json:"dry_run"`
	}
	if err := withDocument(c, func(body []byte) error { return strict.Decode(body, &in) }); err != nil {
		return err
	}
	in.Reweighting.Weights = map[string]float64{}
	for key, weight := range in.Weights {
		if weight == nil {
			return &experiments.Error{
				Field:   fmt.Sprintf("weights.%.100s", key),
				Message: "must be a number; leave a variant out to keep its weight",
			}
		}
		in.Reweighting.Weights[key] = *weight
	}
	result, err := s.lifecycle.Reweight(c.Request.Context(), s.changeRequest(c), in.Reweighting, in.DryRun)
	if err != nil {
		return err
	}
	return replyResult(c, result)
}
