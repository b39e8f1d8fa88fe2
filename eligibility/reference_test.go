package eligibility_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// The reference evaluator shares nothing with the package. It works on JSON
// values and exact fractions, and uses Kleene's logic in its textbook form:
// "and" is the minimum, "or" the maximum and "not" the negative.
const no, maybe, yes = -1, 0, 1

func kleene(b bool) int {
	if b {
		return yes
	}
	return no
}

func referenceCompare(op string, a, b any) int {
	order, ok := referenceOrder(a, b, op == "==" || op == "!=")
	if !ok {
		return maybe
	}
	return kleene(map[string]bool{
		"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
	}[op])
}

func referenceOrder(a, b any, boolsAllowed bool) (int, bool) {
	textA, textB := fmt.Sprint(a), fmt.Sprint(b)
	switch fmt.Sprintf("%T %T", a, b) {
	case "string string":
		if x, y := referenceTime(textA), referenceTime(textB); !x.IsZero() && !y.IsZero() {
			return x.Compare(y), true
		}
		return cmp.Compare(textA, textB), true
	case "bool bool":
		return cmp.Compare(textA, textB), boolsAllowed
	case "json.Number json.Number", "json.Number string", "string json.Number":
		x, okA := new(big.Rat).SetString(textA)
		y, okB := new(big.Rat).SetString(textB)
		if okA && okB {
			return x.Cmp(y), true
		}
	}
	return 0, false
}

// referenceTime is the standard library's reading of a time or a date, and zero for other text.
func referenceTime(text string) time.Time {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at
	}
	at, _ := time.Parse(time.DateOnly, text)
	return at
}

func referenceIn(x, list any) int {
	items, isList := list.([]any)
	if _, xIsList := x.([]any); !isList || x == nil || xIsList {
		return maybe
	}
	var results []int
	for _, item := range items {
		results = append(results, referenceCompare("==", x, item))
	}
	switch {
	case slices.Contains(results, yes):
		return yes
	case len(results) == 0 || slices.Contains(results, no):
		return no
	}
	return maybe
}

var textTests = map[string]func(string, string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

func referenceText(op string, a, b any) int {
	if _, isList := a.([]any); isList && op == "contains" {
		return referenceIn(b, a)
	}
	textA, okA := a.(string)
	textB, okB := b.(string)
	if !okA || !okB {
		return maybe
	}
	return kleene(textTests[op](textA, textB))
}

var (
	names   = rapid.SampledFrom([]string{"a", "b", "c.d"})
	scalars = rapid.SampledFrom([]any{
		"", "a", "ab", "abababa", "abababab", "b", "1", "1.0", "-2.5", "10", "9007199254740993", true, false,
		"2026-03-01", "2026-03-01T00:00:00Z", "2026-02-28T19:00:00-05:00", "2026-02-28T23:59:59.5Z", "2026-03-01T00:00:00", "2026-02-29",
		json.Number("0"), json.Number("-0.0"), json.Number("1"), json.Number("1.0"), json.Number("-2.5"), json.Number("10"),
		json.Number("9007199254740993"), json.Number("9007199254740992"), json.Number("9007199254740992.0"), json.Number("1e19"),
	})
	lists = rapid.SliceOfN(scalars, 0, 24)
)

func asJSON(t *rapid.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

// drawRule returns a rule and what the reference makes of it for these values.
func drawRule(t *rapid.T, values map[string]any, depth int) (string, int) {
	if shape := rapid.IntRange(0, 3).Draw(t, "shape"); depth > 0 && shape > 0 {
		left, x := drawRule(t, values, depth-1)
		if shape == 1 {
			return "not (" + left + ")", -x
		}
		right, y := drawRule(t, values, depth-1)
		if shape == 2 {
			return left + " and " + right, min(x, y)
		}
		return "(" + left + " or " + right + ")", max(x, y)
	}
	name, other := names.Draw(t, "name"), names.Draw(t, "other")
	x, y := values[name], values[other]
	switch rapid.IntRange(0, 7).Draw(t, "clause") {
	case 0:
		list := append([]any{}, lists.Draw(t, "list")...)
		return name + " in " + asJSON(t, list), referenceIn(x, list)
	case 1:
		return name + " not in " + other, -referenceIn(x, y)
	case 2:
		op := rapid.SampledFrom(slices.Sorted(maps.Keys(textTests))).Draw(t, "op")
		return name + " " + op + " " + other, referenceText(op, x, y)
	case 3:
		return "has(" + name + ")", kleene(x != nil)
	case 4:
		return name, referenceCompare("==", x, true)
	case 5: // Compile refuses to order booleans, and text that looks like a version.
		y = scalars.Filter(func(v any) bool { return v != true && v != false && v != "1.0" }).Draw(t, "literal")
		other = asJSON(t, y)
	}
	op := rapid.SampledFrom([]string{"==", "!=", "<", "<=", ">", ">="}).Draw(t, "op")
	return other + " " + op + " " + name, referenceCompare(op, y, x)
}

func TestAgreesWithReference(t *testing.T) {
	cases := rapid.Custom(func(t *rapid.T) referenceCase {
		values := rapid.MapOf(names, rapid.OneOf(scalars, scalars, lists.AsAny())).Draw(t, "values")
		rule, result := drawRule(t, values, rapid.IntRange(0, 4).Draw(t, "depth"))
		return referenceCase{rule, values, result}
	})
	for seed := range 5000 {
		c := cases.Example(seed)
		attrs := eligibility.AppendValue(nil, "", c.values)
		want := map[int]string{no: "false", maybe: "unknown", yes: "true"}[c.result]
		require.Equal(t, want, truthOf(t, c.rule, "u", attrs), "seed %d: %s with %#v", seed, c.rule, c.values)
		require.Equal(t, c.result == yes, len(mustCompile(t, c.rule).Explain("u", attrs)) == 0, "seed %d", seed)
	}
}

type referenceCase struct {
	rule   string
	values map[string]any
	result int
}

// Times hours apart, in any zone, and some with one byte spoilt, are ordered as the reference orders them.
func TestTimesAgreeWithReference(t *testing.T) {
	random, rule := rand.New(rand.NewPCG(1, 1)), mustCompile(t, "a < b")
	draw := func(near int64) string {
		at := time.Unix(near+random.Int64N(100_000), random.Int64N(2)*random.Int64N(1e9)).In(time.FixedZone("", 900*(random.IntN(97)-48)))
		text := []byte(at.Format([]string{time.RFC3339Nano, time.RFC3339Nano, time.DateOnly}[random.IntN(3)]))
		if random.IntN(4) == 0 {
			text[random.IntN(min(len(text), len(time.DateTime)))] = "039x"[random.IntN(4)]
		}
		return string(text)
	}
	for range 20_000 {
		near := random.Int64N(1e10) - 5e9
		a, b := draw(near), draw(near)
		require.Equal(t, referenceCompare("<", a, b) == yes, rule.Match("u", []eligibility.Attribute{eligibility.String("a", a), eligibility.String("b", b)}), "%s < %s", a, b)
	}
}
