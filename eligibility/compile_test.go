package eligibility_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
)

func compileError(t testing.TB, text string) *eligibility.Error {
	t.Helper()
	rule, err := eligibility.Compile(text)
	require.Nil(t, rule)
	var bad *eligibility.Error
	require.ErrorAs(t, err, &bad)
	return bad
}

// Columns are counted by hand.
var mistakes = []struct {
	rule   string
	column int
	hint   string
}{
	// expr parses these four, but not as their author meant.
	{`not age >= 18`, 1, "not (age >= 18)"},
	{`!country in ["US"]`, 1, "use parentheses"},
	{`country != null`, 12, "has(x)"},
	{`user-agent contains "bot"`, 5, `$env["user-agent"]`},

	{`country == nil`, 12, "has(x)"},
	{`country is null`, 9, "has(x)"},
	{`country = "US"`, 9, "use =="},
	{`country === "US"`, 11, "use =="},
	{`country <> "US"`, 10, "use !="},
	{`a AND b`, 3, `"and" in lower case`},
	{`NOT (a)`, 1, `"not" in lower case`},
	{`a & b`, 3, `"and"`},
	{`beta == True`, 9, "true in lower case"},
	{`country in ("a","b")`, 12, "square brackets"},
	{`country in [US]`, 13, "in quotes"},
	{`country in "US"`, 12, "needs a list"},
	{`country == ["US"]`, 12, `"in"`},
	{`["a"] in groups`, 1, "one value at a time"},
	{`country == "US" or "CA"`, 20, "not a condition"},
	{`42`, 1, "not a condition"},
	{`unit`, 1, "not a condition"},
	{`semver(app)`, 8, "not a condition"},
	{`a == b == c`, 3, "cannot be compared"},
	{`beta > true`, 8, "no order"},
	{`age in 18..65`, 10, "range"},
	{`age + 1 > 18`, 5, "no arithmetic"},
	{`-age < 0`, 1, "no arithmetic"},
	{`unit % 2 == 0`, 6, "traffic"},
	{`lower(country) == "us"`, 1, `unknown function "lower"`},
	{`isAdult(age)`, 1, `unknown function "isAdult"`},
	{`email.endsWith("a")`, 7, "is an operator"},
	{`zip startsWith 94`, 16, "in quotes"},
	{`groups[0] == "a"`, 7, "quoted name"},
	{`$env == 1`, 1, "needs a name"},
	{`has("country")`, 5, "without quotes"},
	{`has()`, 1, "one attribute"},
	{`has(a) == false`, 1, "not has(x)"},
	{`os matches "(ios"`, 12, "missing closing )"},
	{`os matches other`, 12, "in quotes"},
	{`os matches "\d"`, 14, "backquotes"},
	{`semver(app) >= "2.x"`, 16, "expected a version"},
	{`semver(app) >= 2.1`, 16, "expected a version"},
	{`semver(app) in ["1", "two"]`, 22, "expected a version"},
	{`semver(app) >= 2.1.0`, 19, "version in quotes"},
	{`semver(app) contains "2"`, 8, "goes with"},
	{`app >= "2.1.0"`, 8, "semver(x)"},
	{`app >= "2.9"`, 8, "semver(x)"},
	{`id == 99999999999999999999`, 26, "in quotes"},
	{`age >=`, 7, "ends too early"},
	{`// only a comment`, 18, "ends too early"},
	{`a == "US`, 9, "closing quote"},
	{`a == 1)`, 7, `unexpected ")"`},
	{`a == “US”`, 6, "unrecognized character"},
}

func TestMistakesGetAHint(t *testing.T) {
	for _, c := range mistakes {
		t.Run(c.rule, func(t *testing.T) {
			bad := compileError(t, c.rule)
			require.Contains(t, bad.Message, c.hint)
			require.Equal(t, [2]int{1, c.column}, [2]int{bad.Line, bad.Column})
		})
	}
}

func TestErrorCountsLinesAndCharacters(t *testing.T) {
	require.EqualError(t, compileError(t, "beta and\n国 = 1"), "line 2, column 3: use == to compare")
}

func TestErrorsDoNotEchoTheLine(t *testing.T) {
	long := strings.Repeat("a", 5000)
	for _, rule := range []string{
		long + " " + long, `a "` + long + `"`, long + "-b", long + "(1)", "1" + long,
		`a matches "(` + long + `"`, "a == " + strings.Repeat("9", 5000),
	} {
		require.Less(t, len(compileError(t, rule).Error()), 200)
	}
}

func joined(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// Each is far past the 10,000 nodes that expr allows by default.
func TestLongFlatRulesAreFine(t *testing.T) {
	for _, text := range []string{
		"unit in [" + joined(100_000, `"%d"`, ",") + "]",
		joined(50_000, "unit == %d", " or "),
		joined(40_000, "unit >= %d", " and "),
	} {
		rule := mustCompile(t, text)
		require.True(t, rule.Match("49999", nil))
		require.False(t, rule.Match("-1", nil))
	}
}

func TestLimits(t *testing.T) {
	nested := func(opening string, depth int) string {
		return strings.Repeat(opening, depth) + "a" + strings.Repeat(")", depth)
	}
	mustCompile(t, nested("a or b and not (", 64))
	mustCompile(t, strings.Repeat(" ", 1<<20-1)+"a")
	mustCompile(t, "a"+strings.Repeat(".a", 100_000))

	for _, c := range []struct{ rule, want string }{
		{strings.Repeat(" ", 1<<20) + "a", "1 MiB"},
		{nested("(", 65), "64 deep"},
		{nested("a or b and not (", 65), "64 deep"},
		{strings.Repeat("[", 1<<20), "64 deep"},
		{strings.Repeat("not ", 200_000) + "a", "64 deep"},
		{strings.Repeat("-", 1<<20), "64 deep"},
		{strings.Repeat("a==", 100_000) + "a", "cannot be compared"},
		{`a matches "` + strings.Repeat("a", 17<<10) + `"`, "16 KiB"},
		{joined(1000, `a matches "%d(ab){1000}"`, " or "), "too large together"},
	} {
		require.Contains(t, compileError(t, c.rule).Message, c.want)
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range truthCases {
		f.Add(c.rule)
	}
	for _, c := range mistakes {
		f.Add(c.rule)
	}
	attrs := fromJSON(f, `{"a": 1, "b": "2.1", "beta": true, "groups": ["x", 1.5], "user": {"id": "7"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := eligibility.Compile(text)
		if err != nil {
			var bad *eligibility.Error
			require.ErrorAs(t, err, &bad)
			require.Positive(t, min(bad.Line, bad.Column, len(bad.Message)))
			return
		}
		clauses := rule.Explain("u", attrs)
		require.Equal(t, rule.Match("u", attrs), len(clauses) == 0)
		_, err = json.Marshal(clauses)
		require.NoError(t, err)
	})
}
