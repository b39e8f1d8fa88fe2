package advice

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

func TestAUnitIsFoundForTheRulesThatPeopleWrite(t *testing.T) {
	for _, rule := range []string{
		"", `country in ["US", "CA"] and age >= 18 and semver(app) >= "2.1.0"`, `country not in ["US"] and 18 < age < 20`, `not (plan == "free") and beta`, `not beta`,
		`"beta" in groups`, `groups contains "a" and email endsWith "@x.test"`, "os matches `(?i)^ios \\d+`", `has(plan) and not has(banned)`, `user.country == "US"`,
		`$env["user-agent"] startsWith "Mo"`, `unit startsWith "qa-"`, `unit != "user-1"`, `joined >= "2026-01-01" and joined < "2026-02-01"`, `semver(app) < "2"`,
		`(a == 1 or b == 2) and (a == 3 or c > -0.5) and b != 2`, `spent > limit`, `score > 0.1 and score < 0.2`,
	} {
		u, found := Admitted(rule, "user-1")
		compiled, err := eligibility.Compile(rule)
		require.NoError(t, err)
		require.True(t, found && compiled.Match(u.ID, u.List()), "%s: %v", rule, u)
		require.Equal(t, strings.HasPrefix(rule, "unit"), u.ID != "user-1", rule)
	}
	u, found := Admitted("a > 2 and a < 1", "u")
	require.False(t, found)
	require.Contains(t, u.Attributes, "a")
}

func TestDoubts(t *testing.T) {
	for members, says := range map[string]string{
		`"eligibility":"country == US"`: `country == US compares two attributes, so it is never true without one named US. For the text, write "US".`,
		`"metrics":[{"name":"m","kind":"sum","outcome":"o","where":"value > 0 and kind != shoes"}]`: "In metrics[0].where, kind != shoes",
		`"model":{},"decision":{"primary":"auc"}`:                                                   "The model has no label, so auc cannot",
		`"model":{},"decision":{"primary":"positive_rate"}`:                                         "",
		`"model":{"label":{"outcome":"l"}},"decision":{"primary":"auc"}`:                            "",
		`"eligibility":"spent > limit and beta == true and \"a\" in tags"`:                          "",
	} {
		d, err := strict.Definition([]byte("{" + members + "}"))
		require.NoError(t, err)
		e, _ := experiments.New(d)
		doubts := strings.Join(On(e.Definition), " ")
		require.Contains(t, doubts, says)
		require.Equal(t, says == "", doubts == "", members)
	}
}
