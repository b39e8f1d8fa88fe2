package console

import (
	"fmt"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// example is a command to copy.
type example struct{ Purpose, Command string }

// exampleMembers are those of a prediction or label that has the field.
var exampleMembers = map[known.Field]string{
	known.Score: `"score":0.83`, known.Value: `"value":1`, known.Class: `"class":"a"`, known.Items: `"items":["a","b"]`, known.Item: `"item":"a","value":1`,
}

// examples shows how to send each kind of event that an experiment reads.
func (s *console) examples(c *gin.Context, e experiments.Experiment) []example {
	quoted := func(text string) []byte { return event.AppendString(nil, text) }
	assign := example{Purpose: "Assign a unit. If it is enrolled, that logs its exposure."}
	attributes := ""
	if e.Eligibility != "" {
		assign.Purpose, attributes = assign.Purpose+" Fill in the attributes that the rule reads.", `,"attributes":{}`
	}
	assign.Command = s.curl(c, "", "/v1/assign", fmt.Sprintf(`{"experiment":%s,"unit":"user-1"%s}`, quoted(e.Key), attributes))
	list, value := []example{assign}, `"value":1`
	if e.Model != nil {
		task := known.TaskNamed(e.Model.Task)
		list = append(list, example{"Log a prediction, with the variant that the unit got.", s.curl(c, "", "/v1/events", fmt.Sprintf(
			`{"type":"prediction","experiment":%s,"unit":"user-1","variant":%s,"request":"r-1",%s}`, quoted(e.Key), quoted(e.Variants[0].Key), exampleMembers[task.Answer]))})
		if plan.LabelOutcomes(e.Model) != nil {
			value = exampleMembers[task.Label]
		}
	}
	if names := outcomeNames(e); len(names) > 0 {
		list = append(list, example{"Log an outcome.", s.curl(c, "", "/v1/events", fmt.Sprintf(
			`{"type":"outcome","name":%s,"unit":"user-1","request":"r-1",%s}`, quoted(names[0]), value))})
	}
	return list
}

func (s *console) curl(c *gin.Context, flags, path, body string) string {
	words, scheme := append([]string{"curl"}, strings.Fields(flags)...), "http://"
	if overTLS(c) {
		scheme = "https://"
	}
	words = append(words, shellQuoted(scheme+c.Request.Host+path))
	if !s.Tokens.Open() {
		words = append(words, `-H "Authorization: Bearer $TOKEN"`)
	}
	return strings.Join(append(words, "-d", shellQuoted(body)), " ")
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
