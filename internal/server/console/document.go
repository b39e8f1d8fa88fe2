package console

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"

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
	d, _ = strict.Definition([]byte(jsonText(d))) // drops a part that holds only empty lists, as reading it back will
	document := []byte(jsonText(d))
	if text, err := yaml.JSONToYAML(document); err == nil {
		if again, err := parseYAML(typed(string(text))); err == nil && len(catalog.Diff(document, []byte(jsonText(again)))) == 0 {
			return string(text)
		}
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, document, "", "  ") // encoding/json wrote it
	return indented.String()
}

// oneLine writes a metric as YAML in braces.
func oneLine(m experiments.Metric) string {
	var members yaml.MapSlice
	_ = yaml.UnmarshalWithOptions([]byte(jsonText(m)), &members, yaml.UseOrderedMap()) // JSON is YAML
	text, _ := yaml.MarshalWithOptions(members, yaml.Flow(true))
	return strings.TrimSpace(string(text))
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

// lineOf finds a field such as variants[1].weight in YAML, and returns 0 if it is not there.
func lineOf(text, field string) int {
	path, err := yaml.PathString("$." + field)
	if err != nil {
		return 0
	}
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return 0
	}
	node, err := path.FilterFile(file)
	if err != nil || node == nil {
		return 0
	}
	return node.GetToken().Position.Line
}

// typed undoes what a browser does to line ends.
var typed = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
