package event_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

var now = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func decode(body string) (events []event.Event, err error) {
	err = event.DecodeBatch([]byte(body), now, func(r *event.Received) error {
		if !r.Discard {
			r.Attributes = event.Segments([]string{"a", "b.c"}, r.All)
			events = append(events, r.Event)
		}
		return nil
	})
	return events, err
}

const click = `{"type":"outcome","name":"click","unit":9007199254740993}`

func TestBatchForms(t *testing.T) {
	want := event.Event{Type: event.Outcome, Flags: event.HasValue, Name: "click", Unit: "9007199254740993", Value: 1}
	for body, count := range map[string]int{
		click: 1, "[" + click + " , " + click + "]\n": 2, click + "\r\n\r\n" + click + "\r\n": 2, "[]": 0,
		`{"type":"prediction","experiment":"e","unit":"u","enrolled":false}` + click: 1,
	} {
		events, err := decode(body)
		require.NoError(t, err, body)
		require.Len(t, events, count)
		for _, e := range events {
			require.Equal(t, want, e)
		}
	}
}

func TestBadEventsNameIndexAndField(t *testing.T) {
	const outcome, prediction = `{"type":"outcome","name":"n","unit":"u",`, `{"type":"prediction","experiment":"e","unit":"u","variant":"v"`
	for body, field := range map[string]string{
		`{"name":"n","unit":"u"}`:                            "type",
		`{"type":"loss","value":-1}`:                         "value",
		`{"type":"click"}`:                                   "type",
		`{"type":"outcome","name":"n"}`:                      "unit",
		`{"type":"outcome","name":"n","unit":1.5}`:           "unit",
		`{"type":"exposure","experiment":"e","unit":1}`:      "variant",
		outcome + `"value":"12"}`:                            "value",
		outcome + `"value":null}`:                            "value",
		outcome + `"value":1e999}`:                           "value",
		outcome + `"vaule":1}`:                               "vaule",
		outcome + `"score":1}`:                               "score",
		outcome + `"experiment":"e"}`:                        "experiment",
		outcome + `"time":"2026-03-01 10:00"}`:               "time",
		outcome + `"time":"2026-03-02T00:00:01Z"}`:           "time",
		outcome + `"time":"0001-01-01T00:00:00Z"}`:           "time",
		outcome + `"request":"` + "\xff" + `"}`:              "request",
		outcome + `"id":"` + strings.Repeat("x", 257) + `"}`: "id",
		prediction + `}`:                                     "score",
		prediction + `,"positive":true}`:                     "score",
		prediction + `,"items":[""]}`:                        "items",
		prediction + `,"score":1,"shadow":"yes"}`:            "shadow",
		outcome: "",
		`7`:     "",
		`oops`:  "",
	} {
		for _, batch := range []string{click + "\n" + body, "[" + click + "," + body + "]"} {
			_, err := decode(batch)
			var refused *event.BatchError
			require.ErrorAs(t, err, &refused, batch)
			require.Equal(t, []any{1, field}, []any{refused.Index, refused.Cause.Field}, batch)
		}
	}
}

func TestBothEncodingsRoundTrip(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		require.NoError(t, seed.Value.Set("1"))
	}
	text := rapid.StringN(1, 20, event.MaxTextBytes)
	rapid.Check(t, func(t *rapid.T) {
		e := event.Event{
			Type: event.Type(rapid.IntRange(1, 3).Draw(t, "type")), Name: text.Draw(t, "name"), Unit: text.Draw(t, "unit"),
			ID: text.Draw(t, "id"), Request: text.Draw(t, "request"), Time: rapid.Int64Range(1e9, now.UnixNano()).Draw(t, "time"),
		}
		if e.Type != event.Outcome {
			e.Variant, e.Phase = text.Draw(t, "variant"), rapid.Uint32().Draw(t, "phase")
		}
		switch e.Type {
		case event.Exposure:
			e.Attributes = []event.Attribute{{Name: "a", Value: text.Draw(t, "a")}, {Name: "b.c", Value: text.Draw(t, "c")}}
		case event.Prediction:
			e.Flags = event.HasItems | event.HasPositive | event.Flags(rapid.Uint8().Draw(t, "flags"))&(event.Positive|event.Shadow|event.Censored)
			e.Items = rapid.SliceOfN(text, 1, 5).Draw(t, "items")
			fallthrough
		default:
			e.Flags, e.Value, e.Class = e.Flags|event.HasValue, rapid.Float64Range(-1e100, 1e100).Draw(t, "value"), text.Draw(t, "class")
		}
		decoded, err := decode(string(e.AppendJSON(nil, nil)))
		require.NoError(t, err)
		require.Equal(t, []event.Event{e}, decoded)
		parsed, err := event.ParseRecord(e.AppendRecord(nil))
		require.NoError(t, err)
		require.Equal(t, e, parsed)
	})
}

// Whatever the decoder accepts, encoding/json accepts too, and it survives the spool.
func FuzzDecodeBatch(f *testing.F) {
	f.Add(click + "\n" + `{"type":"exposure","experiment":"e","unit":"u","variant":"v","attributes":{"a":[1,"x"],"b":{"c":true}}}`)
	f.Add(`[{"type":"prediction","experiment":"e","unit":"u","variant":"v","score":1e-3,"items":[1,"b"],"time":"2026-01-01T00:00:00+01:00"}]`)
	for _, tail := range []string{`"`, `[`, `{"a":`, `tru`, `,`, "\x00"} {
		f.Add("[]" + tail)
		f.Add(click + tail)
	}
	f.Fuzz(func(t *testing.T, body string) {
		_, _ = event.ParseRecord([]byte(body))
		events, err := decode(body)
		if err != nil {
			require.ErrorAs(t, err, new(*event.BatchError))
			return
		}
		standard := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix([]byte(body), []byte("\uFEFF"))))
		for err == nil {
			err = standard.Decode(new(json.RawMessage))
		}
		require.ErrorIs(t, err, io.EOF)
		for _, e := range events {
			parsed, err := event.ParseRecord(e.AppendRecord(nil))
			require.NoError(t, err)
			require.Equal(t, e, parsed)
		}
	})
}
