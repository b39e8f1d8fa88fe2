// Package known lists the tasks and the model metrics. Validation, the join, the readers
// of files, the analysis, the console and the manual's test all read these two tables.
package known

import (
	"slices"
	"strings"
)

// The tasks' names.
const (
	Binary     = "binary"
	Multiclass = "multiclass"
	Regression = "regression"
	Ranking    = "ranking"
	Embedding  = "embedding"
	Detection  = "detection"
)

// Tasks are in the order in which people are offered them.
var Tasks = []Task{
	{
		Name: Binary, Live: true, Answer: Score, Label: Value, Labels: zeroOrOne, Defaults: zeroOrOne,
		HasThreshold: true, Judgeable: true, Headline: "auc", Errors: []string{"miss", "false_alarm"},
	},
	{
		Name: Multiclass, Live: true, Answer: Class, Label: Class, Labels: anyNumber, Defaults: anyNumber,
		Errors: []string{"wrong_class"},
	},
	{
		Name: Regression, Live: true, Answer: Score, Label: Value, Labels: anyNumber, Defaults: anyNumber,
		Judgeable: true, Errors: []string{"too_low", "too_high"},
	},
	{
		Name: Ranking, Live: true, Answer: Items, Label: Item, Labels: notNegative, Defaults: zero,
		Headline: "ndcg@K", Errors: []string{"no_hit"},
	},
	{Name: Embedding, Answer: Vector, Label: Vector},
	{Name: Detection, Answer: Boxes, Label: Boxes},
}

// Task is a kind of model. The zero value stands for no model.
type Task struct {
	Name string
	// Live is unset for a task that only files can have.
	Live bool
	// Answer and Label are the fields that a prediction and its label must have.
	Answer, Label Field
	// Labels bounds a label's value, and Defaults that of a default label.
	Labels, Defaults Numbers
	// HasThreshold is set where a score becomes a yes or a no.
	HasThreshold bool
	// Judgeable is set where a judge's number can stand in for a label.
	Judgeable bool
	// Headline stands for the model where no primary is named. By default it is the first metric.
	Headline string
	// Errors names the one or two ways in which an answer can be wrong, as plan.MistakeOf tells them apart.
	Errors []string
}

// Field is a part of an event, by its name in JSON, or a kind of cell that only files have.
type Field string

// The fields. A label with an Item gives that item's gain as its value.
const (
	Score  Field = "score"
	Value  Field = "value"
	Class  Field = "class"
	Items  Field = "items"
	Item   Field = "item"
	Vector Field = "vector"
	Boxes  Field = "boxes"
)

// Numbers is a set of them, and how a message names it.
type Numbers struct {
	Words string
	Has   func(float64) bool
}

var (
	anyNumber   = Numbers{"a number", func(float64) bool { return true }}
	zeroOrOne   = Numbers{"0 or 1", func(x float64) bool { return x == 0 || x == 1 }}
	notNegative = Numbers{"0 or more", func(x float64) bool { return x >= 0 }}
	zero        = Numbers{"0", func(x float64) bool { return x == 0 }}
)

// Judgements bounds a judge's value: for a binary label it is the chance of a 1.
func (t Task) Judgements() Numbers {
	if t.HasThreshold {
		return Numbers{"from 0 to 1", func(x float64) bool { return x >= 0 && x <= 1 }}
	}
	return anyNumber
}

// TaskNamed returns the zero Task for an unknown name.
func TaskNamed[Name ~string](name Name) Task {
	if i := slices.IndexFunc(Tasks, func(t Task) bool { return t.Name == string(name) }); i >= 0 {
		return Tasks[i]
	}
	return Task{}
}

// TaskNames lists the tasks that pass a test.
func TaskNames(passes func(Task) bool) (names []string) {
	for _, t := range Tasks {
		if passes(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// LiveTasks lists those that an experiment can have.
func LiveTasks() []string { return TaskNames(func(t Task) bool { return t.Live }) }

// Either writes two or more names as "a, b or c".
func Either(names []string) string {
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
