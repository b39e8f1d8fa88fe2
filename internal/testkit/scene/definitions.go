package scene

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// These are members of a definition, to be joined with commas.
const (
	ThreeArms        = `"variants":[{"key":"control"},{"key":"treatment"},{"key":"b"}]`
	BinaryModel      = `"model":{"label":{"outcome":"label"}}`
	Revenue          = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}]`
	DecidesOnRevenue = Revenue + `,"decision":{"primary":"revenue"}`
	DecidesOnAUC     = BinaryModel + `,"decision":{"primary":"auc","min_days":0}`
)

// FourDays decides on revenue, with its final look after four days. Any further members of decision start with a comma.
func FourDays(decision string) string {
	return Revenue + `,"decision":{"primary":"revenue","min_days":1,"max_days":4` + decision + `}`
}

// Shop decides on clicks, and guards revenue. Any further members of the metric revenue start with a comma.
func Shop(revenue string) string {
	return `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},
		{"name":"revenue","kind":"sum","outcome":"purchase"` + revenue + `}],
		"decision":{"primary":"clicks","min_days":1,"guardrails":[{"metric":"revenue","margin":0.05}]}`
}

// Definition makes one from the members of a JSON object. Variants default to control and treatment.
func Definition(t testing.TB, members string) M {
	t.Helper()
	definition := M{"variants": []M{{"key": "control"}, {"key": "treatment"}}}
	require.NoError(t, json.Unmarshal([]byte("{"+members+"}"), &definition))
	return definition
}

// Coin returns 1 with the given chance, and otherwise 0.
func Coin(random *rand.Rand, chance float64) float64 {
	if random.Float64() < chance {
		return 1
	}
	return 0
}
