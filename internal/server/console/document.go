package console

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/token"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

// object is a JSON object whose numbers keep their digits.
type object = map[string]any

func objectOf(d experiments.Definition) (o object) {
	decoder := json.NewDecoder(strings.NewReader(jsonText(d)))
	decoder.UseNumber()
	_ = decoder.Decode(&o) // encoding/json wrote it
	return o
}

// jsonText is for values that were read from JSON, and so can be written.
func jsonText(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

// valueAt follows a dotted path, and returns nil where it leads nowhere.
func valueAt(o object, path string) any {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		return o[name]
	}
	inner, _ := o[name].(object)
	return valueAt(inner, rest)
}

// setAt removes the member if value is nil.
func setAt(o object, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		inner, _ := o[name].(object)
		if inner == nil {
			inner = object{}
		}
		if setAt(inner, rest, value); len(inner) > 0 {
			value = inner
		}
	}
	if o[name] = value; value == nil {
		delete(o, name)
	}
}

// yamlOf falls back on JSON, which is YAML too, for a definition that YAML would not give back unchanged.
func yamlOf(d experiments.Definition) string {
	document := []byte(jsonText(d))
	reread, err := strict.Definition(document) // drops a part that holds only empty lists, as saving it will
	if err != nil {
		return string(document) // stored before there was a limit on depth; indenting would square its size
	}
	document = []byte(jsonText(reread))
	if text, err := yaml.Marshal(inOrder(document)); err == nil {
		again, err := parseYAML(typed(string(text)))
		if err == nil && len(catalog.Diff(document, []byte(jsonText(again)))) == 0 {
			return string(text)
		}
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, document, "", "  ") // encoding/json wrote it
	return indented.String()
}

// oneLine writes a metric as YAML in braces.
func oneLine(m experiments.Metric) string {
	text, _ := yaml.MarshalWithOptions(inOrder([]byte(jsonText(m))), yaml.Flow(true))
	return strings.TrimSpace(string(text))
}

// inOrder reads valid JSON into values that keep the order of an object's members when they are written as YAML.
// The YAML library could read it too, but its parser has no limits.
func inOrder(document []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	return nextInOrder(decoder)
}

func nextInOrder(decoder *json.Decoder) any {
	first, _ := decoder.Token()
	switch first {
	case json.Delim('{'):
		members := yaml.MapSlice{}
		for decoder.More() {
			name, _ := decoder.Token()
			members = append(members, yaml.MapItem{Key: name, Value: nextInOrder(decoder)})
		}
		_, _ = decoder.Token() // the closing brace
		return members
	case json.Delim('['):
		entries := []any{}
		for decoder.More() {
			entries = append(entries, nextInOrder(decoder))
		}
		_, _ = decoder.Token() // the closing bracket
		return entries
	}
	if digits, isNumber := first.(json.Number); isNumber {
		if number := token.ToNumber(string(digits)); number != nil {
			return number.Value
		}
	}
	return first
}

func parseYAML(text string) (experiments.Definition, error) {
	documents, err := strict.Documents([]byte(text))
	switch {
	case err != nil:
		return experiments.Definition{}, invalid("", err.Error())
	case len(documents) != 1:
		return experiments.Definition{}, invalid("", "write exactly one definition")
	}
	return strict.Definition(documents[0])
}

// typed undoes what a browser does to line ends.
var typed = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
