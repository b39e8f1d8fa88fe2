package eligibility

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// AppendValue appends the attributes that v holds, where v comes from decoded
// JSON or an OpenFeature context:
//
//   - a string, bool or number of any Go kind is one attribute, and a
//     [json.Number] that fits an int64 stays exact;
//   - a [time.Time] is RFC 3339 text in UTC, to the second, so that text order
//     is time order;
//   - a slice is a list, in which anything but a scalar becomes null;
//   - a map with string keys is flattened to dotted names in sorted key order,
//     down to 64 levels. With an empty name its keys get no prefix.
//
// Anything else, including nil, NaN and the infinities, adds nothing.
func AppendValue(attrs []Attribute, name string, v any) []Attribute {
	return appendNested(attrs, name, v, 0)
}

func appendNested(attrs []Attribute, name string, v any, depth int) []Attribute {
	if s := scalarOf(v); s.kind != kindMissing {
		return append(attrs, Attribute{name, value{scalar: s}})
	}
	if texts, ok := v.([]string); ok {
		return append(attrs, Strings(name, texts))
	}
	switch rv := reflect.ValueOf(v); rv.Kind() {
	case reflect.Slice, reflect.Array:
		items := make([]scalar, rv.Len())
		for i := range items {
			items[i] = scalarOf(rv.Index(i).Interface())
		}
		return append(attrs, Attribute{name, value{scalar{kind: kindList}, &list{mixed: items}}})
	case reflect.Map:
		if depth >= maxDepth {
			return attrs
		}
		if name != "" {
			name += "."
		}
		fields := fieldsOf(rv)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			attrs = appendNested(attrs, name+key, fields[key], depth+1)
		}
	}
	return attrs
}

// fieldsOf returns the entries of a map, or none if its keys are not strings.
func fieldsOf(m reflect.Value) map[string]any {
	if fields, ok := m.Interface().(map[string]any); ok {
		return fields
	}
	if m.Type().Key().Kind() != reflect.String {
		return nil
	}
	fields := make(map[string]any, m.Len())
	for key, v := range m.Seq2() {
		fields[key.String()] = v.Interface()
	}
	return fields
}

// scalarOf returns the missing scalar for anything that is not one.
func scalarOf(v any) scalar {
	switch v := v.(type) {
	case json.Number:
		return parseNumber(string(v))
	case time.Time:
		return textScalar(v.UTC().Format(time.RFC3339))
	}
	switch rv := reflect.ValueOf(v); {
	case rv.Kind() == reflect.String:
		return textScalar(rv.String())
	case rv.Kind() == reflect.Bool:
		return boolScalar(rv.Bool())
	case rv.CanInt():
		return intScalar(rv.Int())
	case rv.CanUint() && rv.Uint() <= math.MaxInt64:
		return intScalar(int64(rv.Uint()))
	case rv.CanUint():
		return floatScalar(float64(rv.Uint()))
	case rv.Kind() == reflect.Float32:
		// Through its decimal form, or float32(0.1) would not equal a rule's 0.1.
		return parseNumber(strconv.FormatFloat(rv.Float(), 'e', -1, 32))
	case rv.Kind() == reflect.Float64:
		return floatScalar(rv.Float())
	}
	return scalar{}
}
