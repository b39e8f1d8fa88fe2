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
	"github.com/evenhand-ab/evenhand/internal/control/advice"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

func (s *server) listExperiments(c *gin.Context) error {
	return replyList(c, "experiments", slices.Values(s.Catalog.View().All))
}

func (s *server) experiment(c *gin.Context) (experiments.Experiment, error) {
	return s.Catalog.View().Get(c.Param("key"))
}

func (s *server) getExperiment(c *gin.Context) error {
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	used, _ := s.Catalog.Library(c.Request.Context(), e.Definition) // a node answers this while the store is away
	return replyExperiment(c, http.StatusOK, e, used.Newer(e.Definition))
}

func (s *server) history(c *gin.Context) error {
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	phases := c.DefaultQuery("phases", "all")
	if phases != "all" && phases != "own" {
		return refuse(http.StatusBadRequest, "phases", "phases: must be all or own")
	}
	entries, err := s.Catalog.History(c.Request.Context(), e.Key)
	if err != nil {
		return err
	}
	if phases == "own" {
		return replyList(c, "history", slices.Values(entries))
	}
	return replyList(c, "history", catalog.WithAllPhases(entries))
}

// experimentReply has what a change adds beside the experiment's own fields.
type experimentReply struct {
	experiments.Experiment
	Warning string   `json:"warning,omitempty"`
	Moved   *float64 `json:"moved,omitempty"`
}

func replyExperiment(c *gin.Context, status int, e experiments.Experiment, warning string) error {
	return experimentReply{Experiment: e, Warning: warning}.send(c, status)
}

func (r experimentReply) send(c *gin.Context, status int) error {
	c.Header("ETag", `"`+strconv.Itoa(r.Version)+`"`)
	c.PureJSON(status, r)
	return nil
}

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

func (s *server) putExperiment(c *gin.Context) error {
	return withDocument(c, func(body []byte) error { return s.put(c, body) })
}

func (s *server) put(c *gin.Context, body []byte) error {
	definition, err := strict.Definition(body)
	if err != nil {
		return err
	}
	before, _ := s.experiment(c) // there is none before it is created
	e, created, err := s.Catalog.Put(c.Request.Context(), s.changeRequest(c), definition)
	if err != nil {
		return err
	}
	status, warnings := http.StatusOK, append(advice.On(e.Definition), s.Reporter.Warning(c.Request.Context(), before, e))
	if created {
		status = http.StatusCreated
	}
	return replyExperiment(c, status, e, strings.TrimSpace(strings.Join(warnings, " ")))
}

// actions reads the body of each lifecycle route into the step that it asks for.
var actions = map[string]func(body []byte) (catalog.Step, error){
	"start": func(body []byte) (catalog.Step, error) {
		var in struct {
			At time.Time `json:"at"`
		}
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
				return e.Start(in.At, now)
			},
			strict.Decode(body, &in)
	},
	"pause": func(body []byte) (catalog.Step, error) {
		return experiments.Experiment.Pause, strict.Decode(body, &struct{}{})
	},
	"archive": func(body []byte) (catalog.Step, error) {
		return func(e experiments.Experiment, _ time.Time) (experiments.Experiment, error) { return e.Archive() },
			strict.Decode(body, &struct{}{})
	},
}

func (s *server) act(action string, parse func([]byte) (catalog.Step, error)) func(*gin.Context) error {
	return func(c *gin.Context) error {
		return withDocument(c, func(body []byte) error {
			step, err := parse(body)
			if err != nil {
				return err
			}
			before, _ := s.experiment(c) // Change refuses an unknown one
			e, err := s.Catalog.Change(c.Request.Context(), s.changeRequest(c), action, step)
			if err != nil {
				return err
			}
			return replyExperiment(c, http.StatusOK, e, s.Reporter.Warning(c.Request.Context(), before, e))
		})
	}
}

func (s *server) restart(c *gin.Context) error {
	return s.act("restart", func(body []byte) (catalog.Step, error) {
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			definition, err := strict.Patched(e.Definition, body)
			if err != nil {
				return e, err
			}
			return s.Catalog.Restart(c.Request.Context(), e, definition, now)
		}, strict.Decode(body, new(map[string]json.RawMessage))
	})(c)
}

func (s *server) advance(c *gin.Context) error {
	return s.act("advance", func(body []byte) (catalog.Step, error) {
		return s.Reporter.Advance(c.Request.Context()), strict.Decode(body, &struct{}{})
	})(c)
}

func (s *server) stop(c *gin.Context) error {
	return s.act("stop", func(body []byte) (catalog.Step, error) {
		var in struct {
			Variant string    `json:"variant"`
			At      time.Time `json:"at"`
		}
		err := strict.Decode(body, &in)
		return s.Reporter.Backdated(c.Request.Context(), in.At, func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return e.StopAt(in.Variant, in.At, now)
		}), err
	})(c)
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
			return &experiments.Error{Field: fmt.Sprintf("weights.%.100s", key), Message: "must be a number; leave a variant out to keep its weight"}
		}
		in.Reweighting.Weights[key] = *weight
	}
	done, err := s.Reporter.Reweight(c.Request.Context(), s.changeRequest(c), in.Reweighting, in.DryRun)
	if err != nil {
		return err
	}
	return experimentReply{done.Experiment, done.Warning, &done.Moved}.send(c, http.StatusOK)
}
