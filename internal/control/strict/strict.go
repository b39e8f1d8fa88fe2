// Package strict decodes the JSON and YAML that people write, refusing unknown
// and repeated fields, with errors that name the field.
package strict

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Decode reads a JSON document into v. Any error is an *experiments.Error.
func Decode(document []byte, v any) error {
	if err := checkJSON(document); err != nil {
		return &experiments.Error{Message: err.Error()}
	}
	err := jsonv2.Unmarshal(document, v, jsonv2.RejectUnknownMembers(true),
		jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(atMost[experiments.Metric](), atMost[experiments.Variant]())))
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return &experiments.Error{Field: path(e.JSONPointer), Message: "is given twice"}
		}
		return &experiments.Error{Field: path(e.JSONPointer), Message: fmt.Sprintf("malformed JSON at byte %d: %v", e.ByteOffset, e.Err)}
	}
	if e, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return &experiments.Error{Field: path(e.JSONPointer), Message: explain(e)}
	}
	return &experiments.Error{Message: err.Error()}
}

// maxLargeEntries is far past the limit of any list whose entries decode to a hundred times their size.
const maxLargeEntries = 10_000

var errTooMany = fmt.Errorf("the list has more than %d entries", maxLargeEntries)

// atMost only counts, and leaves the decoding to the default.
func atMost[T any]() *jsonv2.Unmarshalers {
	count := 0
	return jsonv2.UnmarshalFromFunc(func(*jsontext.Decoder, *T) error {
		if count++; count > maxLargeEntries {
			return errTooMany
		}
		return errors.ErrUnsupported
	})
}

// Definition reads an experiment's definition. It ignores the fields that the
// server adds, so that what GET returns can be edited and sent back.
func Definition(document []byte) (experiments.Definition, error) {
	var d struct {
		experiments.Definition
		Status  jsontext.Value `json:"status"`
		Version jsontext.Value `json:"version"`
		Phase   jsontext.Value `json:"phase"`
		Phases  jsontext.Value `json:"phases"`
		Winner  jsontext.Value `json:"winner"`
		Warning jsontext.Value `json:"warning"`
		Moved   jsontext.Value `json:"moved"`
	}
	err := Decode(document, &d)
	return d.Definition, err
}

// Patched returns d with the top-level fields of patch replaced. A null removes a field.
func Patched(d experiments.Definition, patch []byte) (experiments.Definition, error) {
	var fields, changes map[string]json.RawMessage
	if err := Decode(patch, &changes); err != nil {
		return d, err
	}
	document, err := json.Marshal(d)
	if err == nil {
		err = json.Unmarshal(document, &fields)
	}
	if err != nil {
		return d, err
	}
	maps.Copy(fields, changes)
	if document, err = json.Marshal(fields); err != nil {
		return d, err
	}
	return Definition(document)
}

// path turns /variants/1/weight into variants[1].weight.
func path(pointer jsontext.Pointer) string {
	var b strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil && b.String() != ".overrides" {
			b.WriteString("[" + token + "]")
		} else {
			fmt.Fprintf(&b, ".%.100s", token)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

func explain(e *jsonv2.SemanticError) string {
	switch {
	case errors.Is(e, jsonv2.ErrUnknownName):
		return "is not a known field"
	case e.GoType == reflect.TypeFor[time.Time]():
		return "must be RFC 3339 text with an offset, such as 2026-03-15T09:30:00Z"
	case e.GoType == reflect.TypeFor[experiments.Guardrail]():
		return `must be an object such as {"metric": "revenue", "margin": 0.05}`
	case e.GoType == reflect.TypeFor[experiments.History]():
		return e.Err.Error() + ", or off"
	case e.GoType == reflect.TypeFor[experiments.Duration](), errors.Is(e, errTooMany):
		return e.Err.Error()
	}
	switch e.GoType.Kind() {
	case reflect.String:
		return "must be text; put it in quotes"
	case reflect.Bool:
		return "must be true or false"
	case reflect.Int, reflect.Int64:
		return "must be a whole number"
	case reflect.Float64:
		return "must be a number"
	case reflect.Slice:
		return "must be a list"
	}
	return "must be an object"
}
