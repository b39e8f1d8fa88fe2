package importer

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// predictionField is what the experiment's task needs in a prediction. It is empty with no model.
func (t *target) predictionField() string {
	if t.Model == nil {
		return ""
	}
	return string(known.TaskNamed(t.Model.Task).Answer)
}

func (r *record) isLabel() bool {
	return r.Type == event.Outcome && r.target.Model != nil && slices.Contains(r.target.Model.LabelOutcomes(), r.Name)
}

// joinsByRequest reports whether a report will match this row with others by its request.
func (r *record) joinsByRequest() bool {
	m := r.target.Model
	return m != nil && m.Label.By == experiments.ByRequest && (r.Type == event.Prediction || r.isLabel())
}

// checkTask refuses a prediction or label that every report of its experiment would leave out.
func (f *file) checkTask(r *record) error {
	t := r.target
	unfit := func(field, format string, args ...any) error {
		message := fmt.Sprintf("the task of %s is %s, so ", t.Key, t.Model.Task) + fmt.Sprintf(format, args...)
		if !f.has(field) {
			message += "; give " + f.spelling().Column(field, "")
		}
		return &event.Error{Field: field, Message: message}
	}
	if needed := t.predictionField(); r.Type == event.Prediction && needed != "" && !f.answers(needed) {
		return unfit(needed, "predictions need this field")
	}
	if !r.isLabel() {
		return nil
	}
	switch task := known.TaskNamed(t.Model.Task); {
	case task.Label == known.Class && r.Class == "":
		return unfit("class", "a label needs a class")
	case task.Label == known.Item && r.Item == "":
		return unfit("item", "a label needs an item")
	case !task.Labels.Has(r.Value) && t.Model.Label.Gains == nil:
		return unfit("value", "a label is %s, not %v", task.Labels.Words, r.Value)
	case task.Label != known.Class && f.has("class") && !f.has("value") && f.Value == nil:
		return unfit("value", "a label needs a value, and a class is none")
	}
	return nil
}

func (f *file) checkCluster(r *record) error {
	if r.Type != event.Exposure || r.Cluster != "" {
		return nil
	}
	if by := catalog.ClusterBy(r.target.Experiment, &r.Event, f.now); by != "" {
		return &event.Error{Field: event.ClusterField, Message: fmt.Sprintf(
			"%s goes by %s, so each exposure needs one; if its column has another name, give %s",
			r.Name, by, f.spelling().Column(event.ClusterField, ""))}
	}
	return nil
}

// onlyNamesRequests reports whether the file's predictions can do without an answer.
func (f *file) onlyNamesRequests() bool { return f.has("request") && f.named.predictionField() == "" }
