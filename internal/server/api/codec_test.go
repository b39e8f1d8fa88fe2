package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
)

// Whatever the hot routes' decoder accepts, encoding/json reads the same way.
func FuzzDecodeQuestion(f *testing.F) {
	f.Add(`{"experiment":"e","unit":9007199254740993,"log":false,"attributes":{"a":1.5,"b":{"c":["x",2]},"d":null,"e":"\u00e9\ud83d\ude00","f":-0,"g":1E2}}`)
	f.Add(`{"unit":"\u0075\n","experiment":"e"} `)
	f.Fuzz(func(t *testing.T, body string) {
		q, err := decodeQuestion([]byte(body), new([]eligibility.Attribute), "")
		if err != nil || !utf8.ValidString(body) {
			return
		}
		text := bytes.TrimPrefix([]byte(body), []byte("\uFEFF"))
		require.True(t, json.Valid(text))
		if !jsontext.Value(text).IsValid() {
			return // repeated names and lone surrogates have no one meaning
		}
		var want struct {
			Experiment, Unit any
			Log              *bool
			Attributes       map[string]any
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&want))
		require.Equal(t, []any{fmt.Sprint(want.Experiment), fmt.Sprint(want.Unit), want.Log == nil || *want.Log}, []any{q.experiment, q.unit, q.log})
		values := func(attrs []eligibility.Attribute) (all []string) {
			for _, a := range attrs {
				all = append(all, fmt.Sprintf("%s %#v", strings.TrimLeft(a.Name(), "."), a.Value()))
			}
			return all
		}
		require.ElementsMatch(t, values(eligibility.AppendValue(nil, "", want.Attributes)), values(q.attrs))
	})
}

func FuzzAppendDecision(f *testing.F) {
	f.Add("v\"\\\n<é>", 0.42, true)
	f.Fuzz(func(t *testing.T, variant string, threshold float64, enrolled bool) {
		d := experiments.Decision{Experiment: "e", Phase: 2, Variant: variant, Enrolled: enrolled, Reason: experiments.Assigned}
		if enrolled {
			d.Payload, d.Threshold = json.RawMessage(`{"a":[1]}`), &threshold
		}
		if want, err := json.Marshal(d); err == nil {
			require.JSONEq(t, string(want), string(appendDecision(nil, &d)))
		}
	})
}
