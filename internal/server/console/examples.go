package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
)

// example is a command to copy.
type example struct{ Purpose, Command string }

// exampleMembers are those of a prediction or label that has the field.
var exampleMembers = map[known.Field]object{
	known.Score: {"score": 0.83}, known.Value: {"value": 1}, known.Class: {"class": "a"}, known.Items: {"items": []string{"a", "b"}}, known.Item: {"item": "a", "value": 1},
}

// mostIDs finds a unit within a traffic of 0.1% all but surely.
const mostIDs = 20_000

// exampleUnit looks for one that the experiment enrols, or will once it has started, and gives its variant.
func (s *console) exampleUnit(e experiments.Experiment) (u advice.Unit, variant string, enrols bool) {
	decider := s.Catalog.View().Decider
	if e.Status != experiments.Running || scheduled(e, s.Now()) {
		entry := e.Entry()
		if started, err := e.Start(time.Time{}, s.Now()); err == nil {
			entry = started.Entry()
		}
		decider, _ = decider.With(entry) // what cannot be compiled enrols nobody
	}
	u, admitted := advice.Admitted(e.Eligibility, "user-1")
	for _, name := range e.Segments {
		u.Attributes[name] = cmp.Or(u.Attributes[name], "example")
	}
	// The rule may have chosen the id or the cluster. Any other is free to vary.
	first, ownCluster := u, e.Design != nil && e.Design.By != "" && u.Attributes[e.Design.By] == nil
	for try := 1; try <= mostIDs; try++ {
		if first.ID == "user-1" {
			u.ID = fmt.Sprint("user-", try)
		}
		if ownCluster {
			u.Attributes[e.Design.By] = fmt.Sprint("example-", try)
		}
		if d := decider.Decide(e.Key, u.ID, u.List(), ""); d.Enrolled || d.Reason == experiments.Interleaved {
			return u, d.Variant, true
		} else if !admitted || d.Reason == experiments.NotRunning || d.Reason == experiments.Rollout {
			break
		}
	}
	return first, e.Variants[0].Key, false
}

// examples shows how to send each kind of event that an experiment reads. Together they make one unit of a healthy report.
func (s *console) examples(c *gin.Context, e experiments.Experiment) (list []example) {
	design := plan.DesignOf(e.Definition).Traits()
	u, variant, enrols := s.exampleUnit(e)
	add := func(purpose, path string, bodies ...object) {
		body := object{"unit": u.ID}
		for _, members := range bodies {
			maps.Copy(body, members)
		}
		list = append(list, example{purpose, s.curl(c, http.MethodPost, path, jsonText(body))})
	}
	asking, ofRequest := object{"experiment": e.Key}, object{"request": exampleRequest}
	if len(u.Attributes) > 0 {
		asking["attributes"] = u.Attributes
	}
	if design.Blends {
		add("Blend two rankings. That logs the exposure and the list.", "/v1/interleave", asking, ofRequest, object{"rankings": object{e.Variants[0].Key: []string{"a", "b"}, e.Variants[1].Key: []string{"b", "a"}}})
	} else {
		add("Assign a unit. That logs its exposure.", "/v1/assign", asking)
	}
	if e.Model != nil {
		purpose := "Log a prediction, with the variant that this unit gets."
		if design.HasBlocks {
			purpose = "Log a prediction, with the variant that the unit has just got. It changes from block to block."
		}
		add(purpose, "/v1/events", object{"type": "prediction", "experiment": e.Key, "variant": variant}, ofRequest, examplePrediction(e.Model))
		for _, other := range e.Variants {
			if e.NeedsShadows() && other.Key != variant && e.Weights()[other.Key] > 0 {
				shadow := object{"type": "prediction", "experiment": e.Key, "variant": other.Key, "shadow": true}
				add("Log the answer of "+other.Key+" to the same request, which is not served.",
					"/v1/events", shadow, ofRequest, examplePrediction(e.Model))
			}
		}
	} else if !design.Blends && slices.ContainsFunc(e.Metrics, needsRequests) {
		request := object{"type": "prediction", "experiment": e.Key, "variant": variant}
		add("Log the request.", "/v1/events", request, ofRequest)
	}
	for _, outcome := range exampleOutcomes(e) {
		add(outcome.purpose, "/v1/events", object{"type": "outcome"}, outcome.members)
	}
	if !enrols {
		list[0].Purpose = "Ask for a decision. As the experiment stands, this unit is not enrolled; Explain says why."
	}
	return list
}

func examplePrediction(m *experiments.Model) object {
	members := maps.Clone(exampleMembers[known.TaskNamed(m.Task).Answer])
	if m.Classes != nil {
		scores := object{}
		for _, class := range m.Classes {
			scores[class] = 1 / float64(len(m.Classes))
		}
		members = object{"scores": scores}
	}
	if m.Amount != "" {
		members["attributes"] = object{m.Amount: 100}
	}
	return members
}

func (s *console) curl(c *gin.Context, method, path, body string) string {
	scheme := "http://"
	if overTLS(c) {
		scheme = "https://"
	}
	return remote.Curl(method, scheme+c.Request.Host+path, !s.Gate.Open(), body)
}
