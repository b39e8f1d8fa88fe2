// Package compare turns a flat file into the stream of units that package analysis reads.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	maxVariants  = 100
	plannedUnits = 10_000
)

// Options are the flags of analyzer compare. Most name columns.
type Options struct {
	Table                     table.Options
	Variant, Control, Weights string
	Unit, Covariate, Date     string
	Metrics, Segments         []string
	Primary                   string
	Guardrails, LowerIsBetter []string
	AbsoluteGuardrails        []string
	Alpha                     float64
	MissingIsZero             bool
	Task                      string
	Scores                    []string
	Label, Request, Item      string
	// DefaultLabel is nil unless it is given.
	DefaultLabel      *float64
	Threshold, MaxFPR float64
	K                 []int
	ModelMetrics      []string
}

func (o *Options) paired() bool { return len(o.Scores) > 1 }

// Tasks lists those that a flat file can have.
func Tasks() []string {
	return known.TaskNames(func(t known.Task) bool { return readers[t.Answer] != nil })
}

func (o *Options) task() known.Task { return known.TaskNamed(cmp.Or(o.Task, known.Binary)) }

func (o *Options) ranks() bool { return o.task().Answer == known.Items }

func (o *Options) check() error {
	switch {
	case len(o.Metrics) == 0 && len(o.Scores) == 0:
		return errors.New("nothing to compare: give --metric, or --score and --label")
	case o.Variant == "" && !o.paired():
		return errors.New("give --variant, the column that says which arm a row is in, or two --score columns to compare on the same rows")
	case o.paired() && (o.Variant != "" || o.Weights != "" || len(o.Metrics) > 0):
		return errors.New("several --score columns are compared on the same rows, so --variant, --weights and --metric do not apply")
	case (len(o.Scores) > 0) != (o.Label != ""), (o.Task != "" || len(o.ModelMetrics) > 0) && o.Label == "":
		return errors.New("a model needs both --score and --label")
	case readers[o.task().Answer] == nil:
		return fmt.Errorf("--task %q is not %s", o.Task, known.Either(Tasks()))
	case o.Covariate != "" && len(o.Metrics) == 0:
		return errors.New("--covariate adjusts --metric columns, and none is given")
	case !(o.Alpha > 0 && o.Alpha < 1):
		return errors.New("--alpha must be over 0 and under 1")
	case !(o.MaxFPR > 0 && o.MaxFPR < 1) || math.IsNaN(o.Threshold):
		return errors.New("--max-fpr must be over 0 and under 1, and --threshold a number")
	case o.ranks() && (o.Item == "" || o.Request == "" && o.Unit == ""):
		return errors.New("a ranking needs --item, and --request or --unit to say which rows form a list")
	case o.DefaultLabel != nil && (*o.DefaultLabel != 0 || o.task().Label == known.Class || o.task().Label == known.Vector):
		return errors.New("--default-label can only be 0, in a binary, regression or ranking task")
	case slices.ContainsFunc(o.K, func(k int) bool { return k < 1 }):
		return errors.New("--k must be at least 1")
	case len(slices.Compact(slices.Sorted(slices.Values(o.Scores)))) < len(o.Scores):
		return errors.New("a --score column is given twice")
	}
	return nil
}

// headers lists the columns that the flags name.
func (o *Options) headers(specs []metricSpec) []string {
	names := slices.Concat([]string{o.Variant, o.Unit, o.Covariate, o.Date, o.Label, o.Request, o.Item}, o.Scores, o.Segments)
	for _, spec := range specs {
		names = append(names, spec.column)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
