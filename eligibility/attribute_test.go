package eligibility_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// Expected values follow the doc comments of AppendValue and AppendText.
func TestAppendValue(t *testing.T) {
	type plan string
	for _, c := range []struct {
		in, value any
		text      string
	}{
		{"US", "US", "US"},
		{plan("pro"), "pro", "pro"},
		{false, false, "false"},
		{int8(-18), int64(-18), "-18"},
		{uint32(18), int64(18), "18"},
		{uint64(math.MaxUint64), float64(1 << 64), "18446744073709552000"},
		{18.0, 18.0, "18"},
		{1234567.5, 1234567.5, "1234567.5"},
		{1e300, 1e300, "1e+300"},
		{float32(0.1), 0.1, "0.1"},
		{json.Number("9007199254740993"), int64(9007199254740993), "9007199254740993"},
		{json.Number("1.5e1"), 15.0, "15"},
		{time.Date(2026, 3, 1, 8, 0, 0, 5, time.FixedZone("", 8*3600)), "2026-03-01T00:00:00Z", "2026-03-01T00:00:00Z"},
		{[]string{"a", "b"}, []any{"a", "b"}, "a,b"},
		{[]string(nil), []any{}, ""},
		{[]int{1, 2}, []any{int64(1), int64(2)}, "1,2"},
		{[]any{"a", 1.5, true, math.NaN()}, []any{"a", 1.5, true, nil}, "a,1.5,true,"},
	} {
		attrs := eligibility.AppendValue(nil, "x", c.in)
		require.Len(t, attrs, 1, "%#v", c.in)
		require.Equal(t, "x", attrs[0].Name())
		require.Equal(t, c.value, attrs[0].Value())
		require.Equal(t, "x="+c.text, string(attrs[0].AppendText([]byte("x="))))
	}
}

func TestAppendValueSkipsWhatIsMissing(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, v := range []any{nil, math.NaN(), float32(math.Inf(1)), json.Number("1e999"), struct{}{}, map[int]int{1: 1}, cycle} {
		require.Empty(t, eligibility.AppendValue(nil, "x", v))
	}
}

func TestAppendValueFlattensInKeyOrder(t *testing.T) {
	user := map[string]any{"plan": "pro", "age": 31, "gone": nil, "home": map[string]string{"zip": "1", "city": "a"}}
	require.Equal(t, []eligibility.Attribute{
		eligibility.Int("user.age", 31),
		eligibility.String("user.home.city", "a"),
		eligibility.String("user.home.zip", "1"),
		eligibility.String("user.plan", "pro"),
	}, eligibility.AppendValue(nil, "user", user))
}
