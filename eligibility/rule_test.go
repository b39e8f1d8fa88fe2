package eligibility_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
)

func mustCompile(t testing.TB, text string) *eligibility.Rule {
	t.Helper()
	rule, err := eligibility.Compile(text)
	require.NoError(t, err)
	return rule
}

func fromJSON(t testing.TB, object string) []eligibility.Attribute {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(object))
	decoder.UseNumber()
	var v any
	require.NoError(t, decoder.Decode(&v))
	return eligibility.AppendValue(nil, "", v)
}

// truthOf tells false from unknown: only under unknown do both a rule and its
// negation fail.
func truthOf(t testing.TB, text, unit string, attrs []eligibility.Attribute) string {
	t.Helper()
	holds := mustCompile(t, text).Match(unit, attrs)
	negationHolds := mustCompile(t, "not ("+text+")").Match(unit, attrs)
	require.False(t, holds && negationHolds)
	switch {
	case holds:
		return "true"
	case negationHolds:
		return "false"
	}
	return "unknown"
}

// Expected values are worked by hand from docs/rules.md, SQL's truth tables and
// the precedence section of semver.org.
var truthCases = []struct{ rule, attrs, want string }{
	// Faults that other systems shipped.
	{`n in [1, 2]`, `{"n": 1.0}`, "true"},
	{`unit == 9007199254740993`, `{}`, "true"},
	{`unit in [9007199254740992]`, `{}`, "false"},
	{`id == 9007199254740992`, `{"id": 9007199254740993}`, "false"},
	{`id > 9007199254740992.0`, `{"id": 9007199254740993}`, "true"},
	{`country not in ["US"]`, `{}`, "unknown"},
	{`not (country in ["US"])`, `{"country": null}`, "unknown"},
	{`semver(app) > "1.9.0"`, `{"app": "1.10.0"}`, "true"},
	{`semver(app) < "1.0.0"`, `{"app": "1.0.0-rc.2"}`, "true"},
	{`joined < "2026-03-01T00:00:00Z"`, `{"joined": "2026-02-28T20:00:00-05:00"}`, "false"},
	{`joined >= "2026-03-01"`, `{"joined": "2026-03-01T00:30:00+05:30"}`, "false"},
	{`joined > "2026-03-01"`, `{"joined": "2026-03-01t00:00:00z"}`, "false"},
	{`joined > "2026-03-01T00:00:00Z"`, `{"joined": "2026-03-01 00:00:00.0000000019+00:00"}`, "true"},
	{`joined in ["2026-03-01", "x"]`, `{"joined": "2026-02-28T19:00:00.000-05:00"}`, "true"},

	{`age >= 18`, `{"age": "18"}`, "true"},
	{`age == "18"`, `{"age": 18.0}`, "true"},
	{`age == "18"`, `{"age": "18.0"}`, "false"},
	{`age >= 18`, `{"age": "adult"}`, "unknown"},
	{`age != 18`, `{"age": true}`, "unknown"},
	{`n < 9223372036854775808.0`, `{"n": 9223372036854775807}`, "true"},
	{`n > -1e19`, `{"n": "-9223372036854775808"}`, "true"},
	{`n > -1.5`, `{"n": -1}`, "true"},
	{`18 <= age < 65`, `{"age": 65}`, "false"},
	{`spent > budget`, `{"spent": 10, "budget": "9.5"}`, "true"},
	{`a == b`, `{}`, "unknown"},
	{`a < b`, `{"a": false, "b": true}`, "unknown"},
	{`joined >= "2026-01-01"`, `{"joined": "2026-03-01T00:00:00Z"}`, "true"},

	{`beta`, `{"beta": true}`, "true"},
	{`!beta`, `{"beta": "false"}`, "unknown"},
	{`gone or true`, `{}`, "true"},
	{`gone || false`, `{}`, "unknown"},
	{`gone and false`, `{}`, "false"},
	{`gone && true`, `{}`, "unknown"},
	{"true or false and false // and binds tighter\n", `{}`, "true"},

	{`x in ["a", 1]`, `{"x": "b"}`, "false"},
	{`x in ["a", "b"]`, `{"x": 1}`, "unknown"},
	{`x in ["1.0"]`, `{"x": 1}`, "true"},
	{`x in []`, `{"x": 1}`, "false"},
	{`x in []`, `{}`, "unknown"},
	{`groups in ["beta"]`, `{"groups": ["beta"]}`, "unknown"},
	{`"beta" in groups`, `{"groups": ["qa", "beta"]}`, "true"},
	{`"beta" in groups`, `{"groups": []}`, "false"},
	{`"beta" in groups`, `{"groups": [{"name": "beta"}]}`, "unknown"},
	{`"beta" in groups`, `{"groups": "beta"}`, "unknown"},
	{`groups contains "bet"`, `{"groups": ["beta"]}`, "false"},
	{`teams contains 7`, `{"teams": [3, 7]}`, "true"},
	{`["US", "CA"] contains country`, `{"country": "CA"}`, "true"},

	{`email endsWith "@example.com"`, `{"email": "a@example.com"}`, "true"},
	{`email not contains "+"`, `{"email": "a+b@example.com"}`, "false"},
	{`zip startsWith "94"`, `{"zip": 94110}`, "unknown"},
	{"unit matches `^\\d+$`", `{}`, "true"},
	{`os matches "(?i)^ios"`, `{"os": "Android"}`, "false"},

	{`has(user)`, `{"user": {"id": 1}}`, "true"},
	{`has(user)`, `{"username": "a", "user": null}`, "false"},
	{`has(unit)`, `{}`, "true"},
	{`user.home.country == "US"`, `{"user": {"home": {"country": "US"}}}`, "true"},
	{`user?.matches > 1 and user["last-seen"] == 2`, `{"user": {"matches": 3, "last-seen": 2}}`, "true"},
	{`$env["user-agent"] contains "Mobile"`, `{"user-agent": "Mobile Safari"}`, "true"},
	{`$env["unit"] == "kg" and unit != "kg"`, `{"unit": "kg"}`, "true"},
	{`count > 1 and type == "a" and 国 == "日本"`, `{"count": 2, "type": "a", "国": "日本"}`, "true"},

	{`semver(app) == "v2.1"`, `{"app": "2.1.0+build.7"}`, "true"},
	{`"2.1" <= semver(app)`, `{"app": "v3"}`, "true"},
	{`semver(app) > "1.0.0-beta.2"`, `{"app": "1.0.0-beta.11.with-a-long-prerelease-name"}`, "true"},
	{`semver(app) >= semver(oldest)`, `{"app": "1.2.0", "oldest": "1.10"}`, "false"},
	{`app >= semver("2.1.0")`, `{"app": "2.10.0"}`, "true"},
	{`semver(app) != "2.1.0"`, `{"app": "latest"}`, "unknown"},
	{`semver(app) >= "2.1"`, `{"app": 2.1}`, "unknown"},
	{`semver(app) in ["3", "1.10", "1.9"]`, `{"app": "1.10.0"}`, "true"},
	{`semver(app) in ["3", "1.10", "1.9"]`, `{"app": "2.0.0"}`, "false"},
	{`semver(app) in ["3"]`, `{}`, "unknown"},
}

func TestTruth(t *testing.T) {
	for _, c := range truthCases {
		t.Run(c.rule+" "+c.attrs, func(t *testing.T) {
			require.Equal(t, c.want, truthOf(t, c.rule, "9007199254740993", fromJSON(t, c.attrs)))
		})
	}
}

func TestOnlyDecimalTextIsANumber(t *testing.T) {
	for want, texts := range map[string][]string{
		"true":    {"18", "+18", "018", "18.", "18.0", "1.8e1", "180E-1", ".18e+2"},
		"false":   {"-18", "18446744073709551634", "1e-999", "1.7e308"},
		"unknown": {"", " 18", "18 ", "1_8", "0x12", "18e", "e1", ".", "-", "inf", "NaN", "1e999", "2e308", "1.8.0"},
	} {
		for _, text := range texts {
			attrs := []eligibility.Attribute{eligibility.String("n", text)}
			require.Equal(t, want, truthOf(t, `n == 18`, "u", attrs), "%q", text)
		}
	}
}

func TestBlankAndNilRulesMatchEveryone(t *testing.T) {
	for _, rule := range []*eligibility.Rule{nil, mustCompile(t, ""), mustCompile(t, " \n\t")} {
		require.True(t, rule.Match("u", nil))
		require.Empty(t, rule.Explain("u", nil))
	}
}

func TestFirstAttributeOfANameWins(t *testing.T) {
	attrs := []eligibility.Attribute{eligibility.Int("n", 1), eligibility.Int("n", 2)}
	require.Equal(t, "true", truthOf(t, `n == 1`, "u", attrs))
}

func TestNonFiniteFloatsAreMissing(t *testing.T) {
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		attrs := []eligibility.Attribute{eligibility.Float("a.n", f)}
		require.Equal(t, "unknown", truthOf(t, `a.n > 0`, "u", attrs))
		require.Equal(t, "false", truthOf(t, `has(a.n) or has(a)`, "u", attrs))
	}
}

func TestExplain(t *testing.T) {
	type saw = map[string]any
	attrs := fromJSON(t, `{"country": "US", "age": 17, "beta": true, "user": {"id": 7}}`)
	for rule, want := range map[string][]eligibility.Clause{
		`beta or gone`: nil,
		`(beta or gone) and age >= 18 and age < limit`: {
			{Text: `age >= 18`, Result: "false", Saw: saw{"age": int64(17)}},
			{Text: `age < limit`, Result: "unknown", Saw: saw{"age": int64(17), "limit": nil}},
		},
		`not (country in ["US"] or beta or age > 60 or plan == 'pro')`: {
			{Text: `country not in ["US"]`, Result: "false", Saw: saw{"country": "US"}},
			{Text: `not beta`, Result: "false", Saw: saw{"beta": true}},
			{Text: `not (plan == "pro")`, Result: "unknown", Saw: saw{"plan": nil}},
		},
		`unit in [1, 2, 3, 4, 5, 6, 7] or semver($env["app-version"]) > "2"`: {
			{Text: `unit in [1, 2, 3, 4, 5, ... 2 more]`, Result: "false", Saw: saw{"unit": "8"}},
			{Text: `semver($env["app-version"]) > "2"`, Result: "unknown", Saw: saw{"app-version": nil}},
		},
		`not has(user) or has(plan) or false`: {
			{Text: `not has(user)`, Result: "false", Saw: saw{"user.id": int64(7)}},
			{Text: `has(plan)`, Result: "false", Saw: saw{"plan": nil}},
			{Text: `false`, Result: "false", Saw: saw{}},
		},
	} {
		require.Equal(t, want, mustCompile(t, rule).Explain("8", attrs), rule)
	}
}

func Example() {
	rule, err := eligibility.Compile(`country not in ["US"] and age >= 18`)
	if err != nil {
		fmt.Println(err)
		return
	}
	age := eligibility.Int("age", 31)
	fmt.Println(rule.Match("user-1", []eligibility.Attribute{age, eligibility.String("country", "DE")}))

	// With no country, the unit is not known to be outside the US.
	fmt.Println(rule.Match("user-2", []eligibility.Attribute{age}))
	for _, clause := range rule.Explain("user-2", []eligibility.Attribute{age}) {
		fmt.Println(clause.Text, "is", clause.Result)
	}
	// Output:
	// true
	// false
	// country not in ["US"] is unknown
}

func TestARuleCanTestOnlyAnAttributeOfTheRightType(t *testing.T) {
	rule, err := eligibility.Compile(`fatal == true and (os == "ios" or has(beta))`)
	require.NoError(t, err)
	attrs := []eligibility.Attribute{eligibility.String("fatal", "true"), eligibility.String("os", "web")}
	require.False(t, rule.CanTest("fatal", attrs), "text is no boolean")
	require.True(t, rule.CanTest("os", attrs), "false is an answer")
	require.False(t, rule.CanTest("beta", attrs), "it is missing")
	require.True(t, rule.CanTest("fatal", []eligibility.Attribute{eligibility.Bool("fatal", false)}))
}
