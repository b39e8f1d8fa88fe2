package importer

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// predictionField is what the experiment's task needs in a prediction. It is empty with no model.
func (t *target) predictionField() string {
	switch {
	case t.Model == nil:
		return ""
	case t.Model.Task == experiments.Multiclass:
		return "class"
	case t.Model.Task == experiments.Ranking:
		return "items"
	}
	return "score"
}

func (r *record) isLabel() bool {
	return r.Type == event.Outcome && r.target.Model != nil && r.target.Model.Label.Outcome == r.Name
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
			message += fmt.Sprintf("; give --column %s=HEADER", field)
		}
		return &event.Error{Field: field, Message: message}
	}
	if needed := t.predictionField(); r.Type == event.Prediction && needed != "" && !f.has(needed) {
		return unfit(needed, "predictions need this field")
	}
	if !r.isLabel() {
		return nil
	}
	switch task := t.Model.Task; {
	case task == experiments.Binary && r.Value != 0 && r.Value != 1:
		return unfit("value", "a label is 0 or 1, not %v", r.Value)
	case task == experiments.Multiclass && r.Class == "":
		return unfit("class", "a label needs a class")
	case task == experiments.Ranking && r.Item == "":
		return unfit("item", "a label needs an item")
	case task == experiments.Ranking && r.Value < 0:
		return unfit("value", "a label is 0 or more, not %v", r.Value)
	case task != experiments.Multiclass && f.has("class") && !f.has("value") && f.Value == nil:
		return unfit("value", "a label needs a value, and a class is none")
	}
	return nil
}
