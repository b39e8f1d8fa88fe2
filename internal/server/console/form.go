package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

// form is the text of the common fields. It is applied over a definition, whose other fields stay.
type form struct {
	values url.Values
	// rowOf gives, for an entry of the edited definition such as variants[1], the row that it came from.
	rowOf map[string]string
}

func (set fieldset) row(i int) string { return fmt.Sprintf("%s[%d]", set.List, i) }

func (set fieldset) entries(o object) []any {
	entries, _ := valueAt(o, set.List).([]any)
	return entries
}

func formOf(d experiments.Definition) *form {
	f, o := &form{values: url.Values{}}, objectOf(d)
	for _, set := range fieldsets {
		if set.List == "" {
			f.fill("", set, o)
			continue
		}
		for i, entry := range set.entries(o) {
			f.fill(set.row(i)+".", set, entry.(object))
		}
		if f.rows(set) == 0 {
			f.addRow(set)
		}
	}
	return f
}

func (f *form) fill(prefix string, set fieldset, o object) {
	for _, field := range set.fields {
		f.values.Set(prefix+field.Name, field.shown(o))
	}
}

func (f *form) rows(set fieldset) (n int) {
	for f.values.Has(set.row(n) + "." + set.fields[0].Name) {
		n++
	}
	return n
}

func (f *form) addRow(set fieldset) { f.fill(set.row(f.rows(set))+".", set, nil) }

func (f *form) blank(name string) bool { return strings.TrimSpace(f.values.Get(name)) == "" }

// over returns base with what was changed in the form.
func (f *form) over(base experiments.Definition) (d experiments.Definition, err error) {
	o := objectOf(base)
	f.rowOf = map[string]string{}
	for _, set := range fieldsets {
		if set.List == "" {
			err = f.apply("", set, o)
		} else {
			err = f.applyRows(set, o)
		}
		if err != nil {
			f.rowOf = nil // this error names a row already
			return base, err
		}
	}
	if err := f.removeEmptied(objectOf(base), o); err != nil {
		return base, err
	}
	return strict.Definition([]byte(jsonText(o)))
}

// optionalParts each go when the field that heads them is emptied, with the defaults and the members that the form does not show.
var optionalParts = []struct{ path, head, lacking string }{
	{"model.label", "model.label.outcome", ""},
	{"model", taskField, "choose a task, or empty the model's other fields"},
	{"design", "design.kind", "choose a kind, or empty the design's other fields"},
}

func (f *form) removeEmptied(base, o object) error {
	for _, part := range optionalParts {
		switch had := valueAt(base, part.head) != nil; {
		case !f.values.Has(part.head) || !f.blank(part.head):
		case had:
			setAt(o, part.path, nil)
		case valueAt(o, part.path) != nil && part.lacking != "":
			return invalid(part.head, part.lacking)
		}
	}
	return nil
}

func (f *form) apply(prefix string, set fieldset, o object) error {
	for _, field := range set.fields {
		if name := prefix + field.Name; f.values.Has(name) {
			if err := field.apply(o, typed(f.values.Get(name))); err != nil {
				return invalid(name, err.Error())
			}
		}
	}
	return nil
}

func (f *form) applyRows(set fieldset, o object) error {
	before, kept := set.entries(o), []any{}
	for i := range max(f.rows(set), len(before)) {
		prefix, entry := set.row(i)+".", object{}
		// A new row that is half filled in is kept, to be told what it lacks.
		dropped := !slices.ContainsFunc(set.fields, func(field field) bool { return !f.blank(prefix + field.Name) })
		if i < len(before) {
			entry, dropped = maps.Clone(before[i].(object)), i < f.rows(set) && f.blank(prefix+set.fields[0].Name)
		}
		if dropped {
			continue
		}
		if err := f.apply(prefix, set, entry); err != nil {
			return err
		}
		f.rowOf[set.row(len(kept))], kept = set.row(i), append(kept, entry)
	}
	setAt(o, set.List, kept)
	return nil
}

// fieldsetView has one row, or one for each entry of its list.
type fieldsetView struct {
	fieldset
	Rows   [][]input
	Error  string
	Folded bool
}

// view puts a problem at the input that it is about, or else at that input's list.
func (f *form) view(p *problem) (views []fieldsetView) {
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
			v.Rows = [][]input{f.inputs("", set, at)}
		}
		for i := range f.rows(set) {
			v.Rows = append(v.Rows, f.inputs(set.row(i)+".", set, at))
		}
		atInput := slices.ContainsFunc(slices.Concat(v.Rows...), func(in input) bool { return in.Error != "" })
		if set.List != "" && !atInput && within(at.Field, set.List) {
			v.Error = at.Field + ": " + at.Message
		}
		v.Folded = set.Rare != "" && !atInput && f.blank(set.fields[0].Name)
		views = append(views, v)
	}
	return views
}

func (f *form) inputs(prefix string, set fieldset, at problem) (inputs []input) {
	for _, field := range set.fields {
		in := field.input
		in.Name = prefix + in.Name
		if in.Value = f.values.Get(in.Name); within(at.Field, in.Name) {
			in.Error = at.Message
		}
		inputs = append(inputs, in)
	}
	return inputs
}

func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
