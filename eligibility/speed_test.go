package eligibility_test

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
)

const typicalRule = `country in ["US","CA","GB","DE"] and age >= 18 and plan == "pro"`

// Under the race detector, sync.Pool drops items on purpose.
func poolsAreLossy() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

//go:noinline
func matchVariadic(rule *eligibility.Rule, attrs ...eligibility.Attribute) bool {
	return rule.Match("user-42", attrs)
}

func TestMatchDoesNotAllocate(t *testing.T) {
	for _, c := range truthCases {
		if strings.Contains(c.rule, "matches") && poolsAreLossy() {
			continue
		}
		rule, attrs := mustCompile(t, c.rule), fromJSON(t, c.attrs)
		require.Zero(t, testing.AllocsPerRun(20, func() { rule.Match("9007199254740993", attrs) }), c.rule)
	}
}

func TestTextAgainstANumberDoesNotAllocate(t *testing.T) {
	rule := mustCompile(t, `n < 0 or n in [`+joined(100, "%d", ",")+`]`)
	for _, text := range []string{"18", "18.5", "adult", "", "1e999", "1e-999", "99999999999999999999"} {
		require.Zero(t, testing.AllocsPerRun(20, func() { matchVariadic(rule, eligibility.String("n", text)) }), text)
	}
}

func TestAttributesBuiltByTheCallerStayOnItsStack(t *testing.T) {
	rule := mustCompile(t, typicalRule+` and "beta" in groups and score > 0.5 and active`)
	var matched bool
	require.Zero(t, testing.AllocsPerRun(20, func() {
		matched = matchVariadic(rule,
			eligibility.String("country", "DE"), eligibility.Int("age", 31), eligibility.String("plan", "pro"),
			eligibility.Strings("groups", []string{"qa", "beta"}), eligibility.Float("score", 0.7), eligibility.Bool("active", true))
	}))
	require.True(t, matched)
}

func TestAppendTextDoesNotAllocate(t *testing.T) {
	attrs := fromJSON(t, `{"a": "US", "b": 18, "c": 0.25, "d": true, "e": ["x", 1]}`)
	label := make([]byte, 0, 64)
	require.Zero(t, testing.AllocsPerRun(20, func() {
		for _, a := range attrs {
			label = a.AppendText(label[:0])
		}
	}))
}

func BenchmarkMatch(b *testing.B) {
	attrs := []eligibility.Attribute{
		eligibility.String("country", "GB"), eligibility.Int("age", 31),
		eligibility.String("plan", "pro"), eligibility.String("app", "2.10.3"),
	}
	for _, c := range []struct{ name, rule string }{
		{"typical", typicalRule},
		{"list of 50000", "unit in [" + joined(50_000, `"user-%d"`, ",") + "]"},
		{"semver", `semver(app) >= "2.1.0"`},
		{"regex", `unit matches "^user-[0-9]+$"`},
	} {
		rule := mustCompile(b, c.rule)
		b.Run(c.name, func(b *testing.B) {
			require.True(b, rule.Match("user-42", attrs))
			b.ReportAllocs()
			for b.Loop() {
				rule.Match("user-42", attrs)
			}
		})
	}
}
