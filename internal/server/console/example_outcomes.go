package console

import (
	"cmp"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
)

const exampleRequest = "r-1"

type exampleOutcome struct {
	purpose string
	members object
}

func needsRequests(m experiments.Metric) bool {
	return m.By == experiments.ByRequest || m.Numerator == experiments.Requests || m.Denominator == experiments.Requests
}

// exampleOutcomes has an event for everything that an experiment reads, each once.
func exampleOutcomes(e experiments.Experiment) (all []exampleOutcome) {
	add := func(purpose, name string, parts ...object) {
		members := object{"name": name}
		for _, part := range parts {
			maps.Copy(members, part)
		}
		isSame := func(other exampleOutcome) bool { return jsonText(other.members) == jsonText(members) }
		if name != "" && !slices.ContainsFunc(all, isSame) {
			all = append(all, exampleOutcome{purpose, members})
		}
	}
	ofRequest, one := object{"request": exampleRequest}, object{"value": 1}
	if plan.DesignOf(e.Definition).Traits().Blends {
		add("Log what the unit did with an item.", e.Design.Outcome, ofRequest, object{"item": "a"})
	}
	if m := e.Model; m != nil {
		label := maps.Clone(exampleMembers[known.TaskNamed(m.Task).Label])
		if m.Classes != nil {
			label["class"] = m.Classes[0]
		}
		for _, name := range m.LabelOutcomes() {
			add("Log the label.", name, ofRequest, label)
		}
		add("Log the judge's guess at it.", m.Judge, ofRequest, one)
	}
	for _, m := range e.Metrics {
		var join object
		if m.By == experiments.ByRequest {
			join = ofRequest
		}
		add("Log the step that "+m.Name+" is given.", m.Given, one)
		add("Log an outcome for "+m.Name+".", m.Outcome, join, passing(m))
		add("Log the judge's guess at it.", m.Judge, join, one)
	}
	return all
}

// passing returns a value and attributes that pass a metric's filter.
func passing(m experiments.Metric) object {
	attributes := object{}
	if m.Where != "" {
		admitted, _ := advice.Admitted(m.Where, "") // the nearest miss is still the best example
		attributes = admitted.Attributes
	}
	members := object{"value": cmp.Or(attributes["value"], 1)}
	if m.Value != "" { // which the filter knows as value
		attributes[m.Value] = cmp.Or(attributes[m.Value], members["value"])
	}
	delete(attributes, "value")
	if len(attributes) > 0 {
		members["attributes"] = attributes
	}
	return members
}
