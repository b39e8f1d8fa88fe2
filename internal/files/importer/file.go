package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/setting"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// file is a table whose columns have been matched to fields.
type file struct {
	Request
	table *table.Table
	view  *catalog.View
	now   time.Time
	// ofSource is set for a Reading.
	ofSource bool

	// columns holds the fields that the file has, and used every column that is read.
	columns bindings
	used    map[string]bool
	// typeColumn is in files of events as they are sent over HTTP.
	typeColumn *table.Column
	// named is the experiment of --experiment, or else one that has no definition.
	named       *target
	targets     map[string]*target
	attributes  []attribute
	classScores []*table.Column
	// units is nil unless units come from predictions.
	units    map[string]owner
	warnings []string
}

// Opener opens a table.
type Opener func(table.Options) (*table.Table, error)

func newFile(request Request, view *catalog.View, now time.Time) *file {
	return &file{Request: request, view: view, now: now, used: map[string]bool{}, targets: map[string]*target{}}
}

func (f *file) open(open Opener) (err error) {
	if err := f.checkFlags(); err != nil {
		return err
	}
	for _, field := range f.fields() {
		f.Table.Expect = append(f.Table.Expect, cmp.Or(f.Columns[field], field))
	}
	// A backtest may expose everyone at one instant, but outcomes do not all happen at midnight.
	f.Table.OffsetsMayBeOfDates = f.Type == event.Outcome
	if f.table, err = open(f.Table); err != nil {
		return err
	}
	if err := f.bind(); err != nil {
		return errors.Join(err, f.table.Close())
	}
	return nil
}

func (f *file) checkFlags() error {
	if f.Experiment != "" {
		if _, err := f.view.Get(f.Experiment); err != nil {
			return err
		}
	}
	if f.Time != "" {
		if _, err := f.parseDefaultTime(time.UTC); err != nil {
			return fmt.Errorf("%s: %w", f.spelling().Name(setting.Time), err)
		}
	}
	known := f.possibleFields()
	for _, e := range f.view.All {
		if f.Type == event.Exposure && (f.Experiment == "" || f.Experiment == e.Key) {
			known = append(known, e.Segments...)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(f.Columns)) {
		if !slices.Contains(known, field) {
			return fmt.Errorf("%s: %s have no field %q; they have %s",
				f.spelling().Name(setting.Columns), plural(f.Type.String()), field, strings.Join(known, ", "))
		}
	}
	return nil
}

func (f *file) possibleFields() []string {
	if f.ofSource {
		return append(f.Type.FileColumns(), receivedField)
	}
	return f.Type.FileColumns()
}

// fields lists those that the file may have a column for.
func (f *file) fields() []string {
	return slices.DeleteFunc(f.possibleFields(), func(field string) bool { return !f.ofSource && f.Columns[field] == "" && !event.BindsByName(field) })
}

func (f *file) bind() (err error) {
	for _, field := range f.fields() {
		column, err := f.columnFor(field, field)
		if err != nil {
			return err
		}
		if column != nil {
			f.columns = append(f.columns, binding{field, column})
		}
	}
	if err := f.bindClassScores(); err != nil {
		return err
	}
	f.typeColumn, _ = f.table.Column("type") // most files have none
	if f.named, err = f.target(f.Experiment); err != nil {
		return err
	}
	if err := f.requireColumns(); err != nil {
		return err
	}
	if err := f.bindAttributes(); err != nil {
		return err
	}
	f.warnOfUnread()
	return f.requireMeantValue()
}

// columnFor returns the column that --column gives a field, or else the first with one of the headers, or nil.
func (f *file) columnFor(field string, headers ...string) (*table.Column, error) {
	header, mapped := f.Columns[field]
	if !mapped {
		if i := slices.IndexFunc(headers, f.table.Has); i >= 0 {
			header = headers[i]
		}
	}
	if header == "" {
		return nil, nil
	}
	column, err := f.table.Column(header)
	if err != nil || !mapped && f.isMapped(column) {
		return nil, err
	}
	f.used[column.Name()] = true
	return column, nil
}

// isMapped reports whether --column has given a column to a field. With unit=id, a column id holds no event ids.
func (f *file) isMapped(column *table.Column) bool {
	for _, field := range f.possibleFields() {
		if other, err := f.table.Column(f.Columns[field]); err == nil && other == column {
			return true
		}
	}
	return false
}

func (f *file) has(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return f.columns.of(field) != nil })
}

func (f *file) needsUnits() bool {
	return f.Type == event.Outcome && !f.has("unit") && f.has("request")
}

func (f *file) requireColumns() error {
	isOutcome, inExperiment := f.Type == event.Outcome, f.Type.NameField() == "experiment"
	spelling := f.spelling()
	switch {
	case !f.has("unit") && !f.needsUnits() && isOutcome:
		return f.lacks("unit", ", or "+spelling.Column("request", "")+" to take units from the predictions")
	case !f.has("unit") && !f.needsUnits():
		return f.lacks("unit", "")
	case f.Type == event.Alias && !f.has("alias"):
		return f.lacks("alias", "")
	case inExperiment && !f.has("experiment") && f.Experiment == "":
		return f.lacks("experiment", " or "+spelling.With(setting.Experiment, "KEY"))
	case inExperiment && !f.has("variant"):
		return f.lacks("variant", "")
	case isOutcome && !f.has("name") && f.Name == "":
		return f.lacks("name", " or "+spelling.With(setting.Outcome, "OUTCOME"))
	case f.Type == event.Prediction && !f.has("score", "items") && !f.answers("class") && !f.onlyNamesRequests():
		return f.lacks(cmp.Or(f.named.predictionField(), "score"), "")
	case !f.has("time") && f.Time == "":
		return f.lacks("time", ", or "+spelling.Name(setting.Time)+" for one time for all rows")
	}
	return nil
}

func (f *file) lacks(field, otherwise string) error {
	_, err := f.table.Column(field)
	if err == nil {
		err = fmt.Errorf("%s has no column left for %s", f.table.Name(), field)
	}
	return fmt.Errorf("%w; give %s%s", err, f.likelyColumn(field), otherwise)
}

// likelyColumn writes the setting that gives a field the column that seems to be meant for it.
func (f *file) likelyColumn(field string) string {
	return f.spelling().Column(field, f.table.Likely(table.UsualNames[field]...))
}

// requireMeantValue keeps a column such as label or amount from being read as all ones.
func (f *file) requireMeantValue() error {
	if f.Value != nil && f.has("value") {
		return fmt.Errorf("%s has values in column %q, so %s would hide them; give %s to leave that column out",
			f.table.Name(), f.columns.of("value").Name(),
			f.spelling().Name(setting.Value), f.spelling().NoColumn("value"))
	}
	if f.Type != event.Outcome || f.Value != nil || f.has("value", "class") {
		return nil
	}
	suspects := slices.DeleteFunc(f.unusedHeaders(), func(header string) bool {
		return slices.Contains([]string{"experiment", "variant"}, strings.ToLower(header)) ||
			f.table.IsPartitionByTime(header)
	})
	if len(suspects) == 0 {
		return nil
	}
	return fmt.Errorf("%s has no column \"value\", so every row would have the value 1, "+
		"yet it has unused columns (%s); give %s (for classes, %s), or %s if that is meant",
		f.table.Name(), quote(suspects),
		f.likelyColumn("value"), f.spelling().Column("class", ""), f.spelling().With(setting.Value, "1"))
}

// warnOfUnread points out the columns without which a report would be wrong.
func (f *file) warnOfUnread() {
	for _, header := range f.unusedHeaders() {
		_, leftOut := f.Columns["probability"]
		switch m := f.named.Model; {
		case f.Type == event.Outcome && strings.EqualFold(header, "probability") && !leftOut:
			f.warn("If the column %q is each label's chance of being sampled, give %s. "+
				"Without it the labels are not weighted, and metrics may be far off.",
				header, f.spelling().Column("probability", header))
		case f.Type == event.Prediction && m != nil && header == m.Amount:
			f.warn("The experiment weighs by %q, which is stored only with %s.",
				header, f.spelling().With(setting.Attribute, header))
		}
	}
}

func (f *file) unusedHeaders() []string {
	return slices.DeleteFunc(f.table.Headers(), func(header string) bool {
		return header == "" || f.used[header] || f.typeColumn != nil && header == f.typeColumn.Name()
	})
}

func (f *file) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(f.warnings, warning) {
		f.warnings = append(f.warnings, warning)
	}
}
