package grouping_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
)

func once(values []string, how grouping.Listing) grouping.Grouping {
	return grouping.New(values, slices.Repeat([]int{1}, len(values)), how)
}

func labels(g grouping.Grouping) (all []string) {
	for _, group := range g.Groups {
		all = append(all, group.Label())
	}
	return all
}

func numbered(format string, from, through int) (values []string) {
	for i := from; i <= through; i++ {
		values = append(values, fmt.Sprintf(format, i))
	}
	return values
}

// By hand: a quarter of 1 to 100 is 25.
func TestManyNumbersAreCutIntoQuartiles(t *testing.T) {
	g := once(append(numbered("%d", 1, 100), "", "unknown"), grouping.Commonest)
	require.Equal(t,
		[]string{"up to 25", "over 25, up to 50", "over 50, up to 75", "over 75", "(not set)", "unknown"}, labels(g))
	require.Equal(t, []int{0, 1}, g.Of[24:26])

	mostlyZero := append([]int{900}, slices.Repeat([]int{1}, 100)...)
	require.Equal(t, []string{"up to 0", "over 0"},
		labels(grouping.New(numbered("%d", 0, 100), mostlyZero, grouping.Commonest)))
}

func TestFewNumbersAndCodesStayAsTheyAre(t *testing.T) {
	require.Equal(t, []string{"1", "2", "3"}, labels(once([]string{"1", "2", "3"}, grouping.Commonest)))
	postcodes := labels(once(numbered("%05d", 9990, 10020), grouping.Commonest))
	require.Len(t, postcodes, 21)
	require.Equal(t, "(other)", postcodes[20])
}

func TestVersionsAreListedInOrderAndInFull(t *testing.T) {
	versions := numbered("v%d", 1, 400)
	shuffled := slices.Clone(versions)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) {
		shuffled[i], shuffled[j] = shuffled[j], shuffled[i]
	})
	require.Equal(t, versions, labels(once(shuffled, grouping.InFull)))
	require.Equal(t, numbered("%d", -5, 60), labels(once(numbered("%d", -5, 60), grouping.EachValue)))
	require.Len(t, once(numbered("v%d", 1, 900), grouping.InFull).Groups, grouping.MaxInFull+1)
}

// The rules are run by the package that decides.
func TestARuleLeavesOutItsGroupAndNobodyElse(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var amounts []any
	for range 300 {
		amounts = append(amounts, random.NormFloat64()*40)
	}
	for name, sent := range map[string][]any{
		"os": {"iOS", "ios ", "android", `a "b" \`, "née"}, "user-agent": {1, "1", 2, "two", 2.5},
		"unit": {true, false, "true", "no"}, "not": amounts,
		"amount": append(slices.Clone(amounts), "n/a"), "user.age": {3, 4},
	} {
		var texts []string
		for _, value := range sent {
			text := fmt.Sprint(value)
			if x, isFloat := value.(float64); isFloat {
				text = strconv.FormatFloat(x, 'f', -1, 64)
			}
			texts = append(texts, text)
		}
		sent, texts = append(sent, nil), append(texts, "")
		g := once(texts, grouping.Commonest)
		for place, group := range g.Groups {
			rule, err := eligibility.Compile("has(other) and " + g.RuleWithout(place, name))
			require.NoError(t, err, group.Label())
			for i, value := range sent {
				attributes := eligibility.AppendValue([]eligibility.Attribute{eligibility.Int("other", 1)}, name, value)
				require.Equal(t, g.Of[i] != place, rule.Match("u", attributes),
					"%s on %v", g.RuleWithout(place, name), value)
			}
		}
	}
}

// NumPy's quantiles of 1 to 5,000, in thousandths, are 1.25, 2.5 and 3.75.
func TestAmountsThatNeverRepeatAreGroupedWithoutBeingKept(t *testing.T) {
	var values grouping.Values
	code, codes, rows := values.Coder(), []float64{}, make([]int, 5001)
	for _, i := range rand.New(rand.NewPCG(3, 3)).Perm(5001) {
		text := strconv.FormatFloat(float64(i)/1000, 'f', -1, 64)
		if i == 0 {
			text = "n/a"
		}
		codes = append(codes, code(text))
		rows[int(code(text))]++
	}
	require.Less(t, slices.Max(codes), 1010.0)
	rows = rows[:1+int(slices.Max(codes))]
	g := values.Group(rows, grouping.Commonest, func(numberOf func(float64) float64) (all []float64) {
		for _, c := range codes {
			all = append(all, numberOf(c))
		}
		return slices.DeleteFunc(all, math.IsNaN)
	})
	require.Equal(t, []string{"up to 1.25", "over 1.25, up to 2.5", "over 2.5, up to 3.75", "over 3.75", "n/a"},
		labels(g.Grouping))
	sizes := make([]int, 5)
	for _, c := range codes {
		sizes[g.OfCode(c)]++
	}
	require.Equal(t, []int{1250, 1250, 1250, 1250, 1}, sizes)
}
