// Package compare turns flat files into the stream of units that package analysis reads.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	maxVariants  = 100
	plannedUnits = 10_000
	trecInput    = "trec"
)

// Options are the flags of analyzer compare. Most name columns.
type Options struct {
	Table table.Options
	// Truth is the path of a second table.
	Input, Truth, Design          string
	Variant, Control, Weights     string
	Unit, Date                    string
	Metrics, Segments, Covariates []string
	Primary                       string
	Guardrails                    []string
	LowerIsBetter, HigherIsBetter []string
	AbsoluteGuardrails            []string
	Alpha, PriorLift              float64
	Where, Repeats, UnitWeight    string
	Totals, MissingIsZero         bool
	Task                          string
	// Each of ClassScores lists one model's columns, with commas.
	Scores, ClassScores        []string
	Label, Request, Item       string
	Positive, Gains, Costs     string
	Amount, Probability, Judge string
	// DefaultLabel is nil unless it is given.
	DefaultLabel      *float64
	Threshold, MaxFPR float64
	// ThresholdAssumed is set where the threshold is only the default.
	ThresholdAssumed bool
	K                []int
	ModelMetrics     []string
	// Errors, if set, is given the requests on which a model errs, as CSV.
	Errors io.Writer
}

// models has each one's columns.
func (o *Options) models() (columns [][]string) {
	for _, name := range o.Scores {
		columns = append(columns, []string{name})
	}
	for _, list := range o.ClassScores {
		columns = append(columns, strings.Split(strings.ReplaceAll(list, ", ", ","), ","))
	}
	return columns
}

// sideBySide reports whether several models have their answers in one row.
func (o *Options) sideBySide() bool { return len(o.models()) > 1 }

func (o *Options) hasModel() bool { return len(o.models()) > 0 }

// rates reports whether --probability and --judge are about the first --metric.
func (o *Options) rates() bool { return o.Probability+o.Judge != "" && !o.hasModel() }

// Tasks lists those that a flat file can have.
func Tasks() []string {
	return known.TaskNames(func(t known.Task) bool { return readers[t.Answer] != nil })
}

func (o *Options) task() known.Task {
	switch {
	case o.Task != "":
		return known.TaskNamed(o.Task)
	case o.ClassScores != nil:
		return known.TaskNamed(known.Multiclass)
	case o.Gains != "" || o.Input == trecInput:
		return known.TaskNamed(known.Ranking)
	}
	return known.TaskNamed(known.Binary)
}

func (o *Options) ranks() bool { return o.task().Answer == known.Items }

// The columns of TREC's files, which have no header.
var (
	runFields   = []string{"query", "iteration", "document", "rank", "score", "tag"}
	qrelsFields = []string{"query", "iteration", "document", "grade"}
)

// applyInput fills in the flags that --input stands for.
func (o *Options) applyInput() error {
	switch {
	case o.Input == "":
		return nil
	case o.Input != trecInput:
		return fmt.Errorf("--input %q is not trec; other formats are told from their content", o.Input)
	case o.Truth == "":
		return errors.New("--input trec needs --truth with the qrels")
	case o.hasModel() || o.Label+o.Request+o.Item+o.Gains != "" || !o.ranks():
		return errors.New("--input trec is a ranking with fixed columns, so --task, --score, --label, --request and --item do not apply")
	}
	o.Table.Fields, o.Request, o.Item, o.Scores, o.Label = runFields, "query", "document", []string{"score"}, "grade"
	return nil
}

// lacking is an error that a look at the file can add a suggestion to.
type lacking struct {
	message string
	flags   []string
}

func (l lacking) Error() string { return l.message }

func lacks(message string, flags ...string) error { return lacking{message, flags} }

var errNoArms = lacks("give --variant, the column that says which arm a row is in, or a file for each arm, "+
	"or two --score columns to compare on the same rows", "variant")

// check takes the number of tables.
func (o *Options) check(tables int) error {
	hasArms := o.Variant != "" || tables > 1
	_, isKnownDesign := designsByFlag[o.Design]
	switch {
	case len(o.Metrics) == 0 && !o.hasModel() && o.Label == "":
		return lacks("nothing to compare: give --metric, or --score and --label", "metric")
	case o.sideBySide() && (o.Variant != "" || o.Weights != "" || len(o.Metrics) > 0):
		return errors.New("several --score columns are compared on the same rows, so --variant, --weights and --metric do not apply")
	case o.hasModel() != (o.Label+o.Gains != ""), !o.hasModel() && o.Task+o.Positive+o.Amount+o.Costs+strings.Join(o.ModelMetrics, "") != "":
		return lacks("a model needs both --score and --label", "score", "label")
	case !hasArms && !o.sideBySide() && o.Control+o.Weights+o.Design != "":
		return errNoArms
	case o.Repeats != "" && o.Repeats != keepRepeats && o.Repeats != dropRepeats:
		return fmt.Errorf("--repeats %q is not keep or drop", o.Repeats)
	case !isKnownDesign:
		return fmt.Errorf("--design %q is not cluster or paired; for a switchback, give cluster, with each region's block as the --unit", o.Design)
	case o.askedDesign().HasClusters && (o.sideBySide() || o.Input == trecInput):
		return errors.New("--design cluster is for arms that hold different units, and these models answer the same rows")
	case o.askedDesign().SharesUnits && !o.sideBySide() && o.Unit+o.Request == "":
		return lacks("--design paired needs --unit or --request, to find the same rows in each arm", "request")
	case o.Truth != "" && o.Unit+o.Request == "":
		return lacks("--truth needs --request, the column that both tables have", "request")
	case o.Covariates != nil && len(o.Metrics) == 0:
		return errors.New("--covariate adjusts --metric columns, and none is given")
	case o.PriorLift != 0 && !(o.PriorLift >= 1e-6 && o.PriorLift <= 1):
		return errors.New("--prior-lift must be a share from 0.000001 to 1, such as 0.05 for 5%")
	case !(o.Alpha > 0 && o.Alpha < 1):
		return errors.New("--alpha must be over 0 and under 1")
	}
	return o.checkModel()
}

func (o *Options) checkModel() error {
	switch task := o.task(); {
	case readers[task.Answer] == nil:
		return fmt.Errorf("--task %q is not %s", o.Task, known.Either(Tasks()))
	case !(o.MaxFPR > 0 && o.MaxFPR < 1) || math.IsNaN(o.Threshold):
		return errors.New("--max-fpr must be over 0 and under 1, and --threshold a number")
	case o.ranks() && (o.Item == "" || o.Request == "" && o.Unit == ""):
		return lacks("a ranking needs --item, and --request or --unit to say which rows form a list", "item", "request")
	case o.DefaultLabel != nil && (*o.DefaultLabel != 0 || task.Label == known.Class || task.Label == known.Vector):
		return errors.New("--default-label can only be 0, in a binary, regression or ranking task")
	case o.DefaultLabel != nil && o.Probability+o.Judge != "", o.MissingIsZero && o.rates():
		return errors.New("with --probability or --judge, a row with no label was not looked at, so --default-label and --missing-is-zero do not apply")
	case slices.ContainsFunc(o.K, func(k int) bool { return k < 1 }):
		return errors.New("--k must be at least 1")
	case len(slices.Compact(slices.Sorted(slices.Values(o.Scores)))) < len(o.Scores):
		return errors.New("a --score column is given twice")
	case o.ClassScores != nil && (o.Scores != nil || !task.Uses(known.NeedsScores)):
		return errors.New("--class-scores takes the place of --score, in a multiclass task")
	case o.Gains != "" && (o.Label != "" || !o.ranks()):
		return errors.New("--gains takes the place of --label, in a ranking")
	case o.Positive+o.Amount+o.Costs != "" && !task.HasThreshold:
		return errors.New("--positive, --amount and --costs are for a binary task")
	case o.Judge != "" && !task.Judgeable:
		return errors.New("--judge is for a binary or regression task, or a --metric")
	}
	return nil
}

// headers lists the columns that the flags may name.
func (o *Options) headers() []string {
	names := slices.Concat(
		[]string{o.Variant, o.Unit, o.Date, o.Label, o.Request, o.Item, o.Amount, o.Probability, o.Judge, o.UnitWeight},
		slices.Concat(o.models()...), o.Segments, o.Covariates)
	for _, text := range o.Metrics {
		spec := parseMetric(text, func(string) bool { return false })
		names = append(names, text, spec.column, spec.denominator)
	}
	gains, _ := parsePairs(o.Gains)
	for _, gain := range gains {
		names = append(names, gain.name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

type pair struct {
	name   string
	number float64
}

// parsePairs reads NAME=NUMBER,NAME=NUMBER.
func parsePairs(list string) (pairs []pair, ok bool) {
	for part := range strings.SplitSeq(list, ",") {
		name, number, ok := cutNumber(part)
		if !ok || slices.ContainsFunc(pairs, func(p pair) bool { return p.name == name }) {
			return nil, list == ""
		}
		pairs = append(pairs, pair{name, number})
	}
	return pairs, true
}

// modelNames has a variant's name for each of several that lie side by side, or for one alone.
func (o *Options) modelNames() []string {
	names := slices.Clone(o.Scores)
	for i, columns := range o.models()[len(names):] {
		name := strings.TrimRight(table.SharedStart(columns), "_.:= -")
		if !o.sideBySide() {
			name = "model"
		}
		names = append(names, cmp.Or(name, fmt.Sprint("model ", i+1)))
	}
	return names
}
