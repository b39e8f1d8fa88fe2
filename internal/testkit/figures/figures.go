// Package figures compares two results, number by number. Unlike testkit, it does not link the whole service.
package figures

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

// leaves lists a JSON value's by their paths, such as .metrics[7][auc].values.control.se.
func leaves(into object, path string, value any) object {
	switch v := value.(type) {
	case object:
		for name, member := range v {
			leaves(into, path+"."+name, member)
		}
	case []any:
		for i, item := range v {
			place := fmt.Sprintf("%s[%d]", path, i)
			if named, _ := item.(object); named["name"] != nil {
				place += fmt.Sprintf("[%s]", named["name"])
			}
			leaves(into, place, item)
		}
	default:
		into[path] = v
	}
	return into
}

// RequireClose compares two values as JSON. Numbers may differ by the tolerance, times their size if that is over 1.
// It passes over the paths that except matches, which may be nil.
func RequireClose(t testing.TB, want, got any, tolerance float64, except *regexp.Regexp) {
	t.Helper()
	var sides [2]object
	for i, value := range []any{want, got} {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		var document any
		require.NoError(t, json.Unmarshal(text, &document))
		sides[i] = leaves(object{}, "", document)
	}
	either := maps.Clone(sides[0])
	maps.Copy(either, sides[1])
	var differences []string
	for _, path := range slices.Sorted(maps.Keys(either)) {
		x, wasNumber := sides[0][path].(float64)
		y, isNumber := sides[1][path].(float64)
		near := sides[0][path] == sides[1][path] || wasNumber && isNumber && math.Abs(x-y) <= tolerance*max(1, math.Abs(x))
		if !near && (except == nil || !except.MatchString(path)) {
			differences = append(differences, fmt.Sprintf("%s is %v, not %v", path, sides[1][path], sides[0][path]))
		}
	}
	require.Empty(t, strings.Join(differences[:min(len(differences), 12)], "\n"), "%d of %d figures differ", len(differences), len(either))
}
