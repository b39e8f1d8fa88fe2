package console

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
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
	f.removeEmptied(objectOf(base), o)
	return strict.Definition([]byte(jsonText(o)))
}

// optionalParts each go when the field that heads them is emptied, with the defaults and the members that the form
// does not show.
var optionalParts = []struct{ path, head string }{
	{"model.label", "model.label.outcome"}, {"model", taskField}, {"design", designField},
}

func (f *form) removeEmptied(base, o object) {
	for _, part := range optionalParts {
		isReplaced := part.path == "model.label" && valueAt(o, "model.label.gains") != nil
		if valueAt(base, part.head) != nil && valueAt(o, part.head) == nil && !isReplaced {
			setAt(o, part.path, nil)
		}
	}
}

// apply reads only the fields that apply. One that has just ceased to is emptied.
func (f *form) apply(prefix string, set fieldset, o object) error {
	applied := map[string]bool{}
	for _, field := range set.fields {
		applied[field.Name] = field.When.holdsIn(o)
	}
	for _, field := range set.fields {
		name, applies := prefix+field.Name, field.When.holdsIn(o)
		if applies && f.values.Has(name) {
			if err := field.apply(o, typed(f.values.Get(name))); err != nil {
				return invalid(name, err.Error())
			}
		} else if !applies && applied[field.Name] {
			setAt(o, field.Name, nil)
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
		saved := maps.Clone(entry)
		if err := f.apply(prefix, set, entry); err != nil {
			return err
		}
		if i < len(before) {
			followChoiceFromLibrary(entry, saved)
		}
		f.rowOf[set.row(len(kept))], kept = set.row(i), append(kept, entry)
	}
	setAt(o, set.List, kept)
	return nil
}

// followChoiceFromLibrary lets a saved metric that now uses another of the library take from that all but its name and
// what was just typed. One that no longer uses any keeps its fields as its own.
func followChoiceFromLibrary(entry, saved object) {
	switch entry[useField] {
	case saved[useField]:
	case nil:
		delete(entry, "use_version")
		delete(entry, "use_overrides")
	default:
		maps.DeleteFunc(entry, func(name string, value any) bool {
			return name != "name" && reflect.DeepEqual(value, saved[name])
		})
	}
}
