package console

import (
	"slices"
	"strings"
)

// fieldsetView has one row, or one for each entry of its list.
type fieldsetView struct {
	fieldset
	Rows   []formRow
	Error  string
	Folded bool
}

// formRow has the Common inputs in view, and folds the Rare ones away.
type formRow struct{ Common, Rare []input }

// HasRareError reports whether the folded part must open.
func (r formRow) HasRareError() bool { return slices.ContainsFunc(r.Rare, input.hasError) }

// RareApply reports whether there is anything to unfold.
func (r formRow) RareApply() bool {
	return slices.ContainsFunc(r.Rare, func(in input) bool { return !in.Hidden })
}

// RareSet names the folded inputs that have a value.
func (r formRow) RareSet() string {
	var labels []string
	for _, in := range r.Rare {
		if in.Value != "" && !in.Hidden {
			labels = append(labels, strings.ToLower(in.Label))
		}
	}
	return strings.Join(labels, " · ")
}

func (r formRow) hasError() bool {
	return slices.ContainsFunc(r.Common, input.hasError) || r.HasRareError()
}

func (in input) hasError() bool { return in.Error != "" }

// view puts a problem at the input that it is about, or else at that input's list. library has its metrics' names.
func (f *form) view(p *problem, library []string) (views []fieldsetView) {
	var at problem
	if p != nil {
		at = *p
		if entry, rest, found := strings.Cut(at.Field, "]"); found && f.rowOf[entry+"]"] != "" {
			at.Field = f.rowOf[entry+"]"] + rest
		}
	}
	for _, set := range fieldsets {
		v := fieldsetView{fieldset: set}
		if set.List == "" {
			v.Rows = []formRow{f.rowView("", set, at, library)}
		}
		for i := range f.rows(set) {
			v.Rows = append(v.Rows, f.rowView(set.row(i)+".", set, at, library))
		}
		atInput := slices.ContainsFunc(v.Rows, formRow.hasError)
		if set.List != "" && !atInput && within(at.Field, set.List) {
			v.Error = at.Field + ": " + at.Message
		}
		v.Folded = set.Rare != "" && !atInput && f.blank(set.fields[0].Name)
		views = append(views, v)
	}
	return views
}

func (f *form) rowView(prefix string, set fieldset, at problem, library []string) (row formRow) {
	for _, field := range set.fields {
		in := field.input
		in.Name = prefix + in.Name
		in.Value = f.values.Get(in.Name)
		if in.When.Field != "" {
			in.When.Field = prefix + in.When.Field
			in.Hidden = !in.When.allows(f.values.Get(in.When.Field))
		}
		if field.Name == useField {
			in.Options = slices.Compact(slices.Sorted(slices.Values(slices.Concat(library, []string{"", in.Value}))))
			in.Hidden = len(in.Options) == 1
		}
		isOfCosts := at.Field == "model.costs" && (in.Name == "model.costs.fp" || in.Name == "model.costs.fn")
		if within(at.Field, in.Name) || isOfCosts {
			in.Error, in.Hidden, in.When = at.Message, false, condition{}
		}
		if in.Rare {
			row.Rare = append(row.Rare, in)
		} else {
			row.Common = append(row.Common, in)
		}
	}
	return row
}

func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
