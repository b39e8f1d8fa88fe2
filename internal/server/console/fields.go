package console

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// input is a labelled control: a select if it has Options, a text area if it has Lines.
type input struct {
	// ID is Name unless it is set.
	ID, Name, Label, Hint, Placeholder, Type string
	Options                                  []string
	Lines                                    int
	Code, ReadOnly                           bool
	Value, Error                             string
	// When, if it has a Field, says when the input applies. Hidden is set while it does not.
	When   condition
	Hidden bool
	// Rare folds it away, under More.
	Rare bool
}

// condition holds while another field of the same row has one of some values.
type condition struct {
	Field  string
	Values []string
}

func (c condition) allows(value string) bool {
	return c.Field == "" || slices.Contains(c.Values, value)
}

func (c condition) holdsIn(o object) bool {
	value, _ := valueAt(o, c.Field).(string)
	return c.allows(value)
}

// field is an input whose Name is a path in the definition.
type field struct {
	input
	notation notation
}

// notation converts between a JSON value and what is typed for it. Neither is empty.
type notation struct {
	write func(any) string
	read  func(string) (any, error)
}

// fieldset is a part of the form. With List, its fields are the columns of that list's entries.
type fieldset struct {
	Title, Hint string
	List, Entry string
	// Rare, if set, is what a reader sees of it while it is folded away, as it is until it has a value.
	Rare   string
	fields []field
}

var (
	asText   = notation{func(v any) string { return fmt.Sprint(v) }, func(text string) (any, error) { return text, nil }}
	asNumber = notation{jsonText, func(text string) (any, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, invalid("", "must be a number")
		}
		return x, nil
	}}
	asPercent = notation{func(v any) string {
		share, _ := v.(json.Number).Float64()
		return percentText(share)
	}, func(text string) (any, error) {
		share, err := parsePercent(text)
		if err != nil || share < 0 || share > 1 {
			return nil, invalid("", needsPercent)
		}
		return share, nil
	}}
	asJSON = notation{jsonText, func(text string) (any, error) {
		if !json.Valid([]byte(text)) {
			return nil, invalid("", `must be JSON, such as {"model": "gbdt-1"}`)
		}
		return json.RawMessage(text), nil
	}}
	asList = notation{func(v any) string {
		var names []string
		for _, name := range v.([]any) {
			names = append(names, fmt.Sprint(name))
		}
		return strings.Join(names, ", ")
	}, func(text string) (any, error) {
		var names []string
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
		return names, nil
	}}
	asNumbers = notation{asList.write, func(text string) (any, error) {
		list := json.RawMessage("[" + text + "]")
		if json.Unmarshal(list, new([]int)) != nil {
			return nil, invalid("", "must be whole numbers, with commas")
		}
		return list, nil
	}}
)

// shown is the text that a field has for a value in o, as a browser sends it back.
func (f field) shown(o object) string {
	value := valueAt(o, f.Name)
	if value == nil {
		return ""
	}
	return typed(f.notation.write(value))
}

// apply leaves o alone where the text is as it was shown, so that what a notation cannot say survives.
func (f field) apply(o object, text string) (err error) {
	if text == f.shown(o) {
		return nil
	}
	var value any
	if text = strings.TrimSpace(text); text != "" {
		if value, err = f.notation.read(text); err != nil {
			return err
		}
	}
	setAt(o, f.Name, value)
	return nil
}
