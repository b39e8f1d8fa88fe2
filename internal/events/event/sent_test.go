package event_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// sendable has an event of each type, as an SDK makes it.
var sendable = []event.Event{
	{Type: event.Exposure, Name: "e", Unit: "u", Variant: "v", Phase: 1, Period: 1},
	{Type: event.Prediction, Flags: event.HasValue, Name: "e", Unit: "u", Variant: "v", Value: 0.5},
	{Type: event.Prediction, Flags: event.HasItems, Name: "e", Unit: "u", Variant: "v", Items: []string{"a"}},
	{Type: event.Outcome, Flags: event.HasValue, Name: "n", Unit: "u", Value: 1},
	{Type: event.Outcome, Name: "n", Request: "r", Class: "cat", Value: 1},
	{Type: event.Alias, Unit: "u", Alias: "w"},
	{Type: event.Profile, Unit: "u"},
	{Type: event.TurnedAway, Name: "e", Unit: "u", Phase: 2},
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// change sets one part of an event, rightly or wrongly.
func change(random *rand.Rand, e *event.Event) {
	switch random.IntN(9) {
	case 0, 1:
		text := pick(random, &e.Name, &e.Unit, &e.Variant, &e.Request, &e.Item, &e.Class, &e.Cluster, &e.Alias)
		*text = pick(random, "", "x", "a/b", "\xff", string(make([]byte, 257)))
	case 2:
		e.Flags ^= 1 << random.IntN(12)
	case 3:
		*pick(random, &e.Value, &e.Probability) = pick(random, 0, 0.5, 1, -2, 1e101, math.NaN())
	case 4:
		*pick(random, &e.Phase, &e.Period) = 3
	case 5:
		*pick(random, &e.Items, &e.Teams) = pick(random, []string{"a"}, []string{"a", ""})
	case 6:
		e.Scores = []event.Score{{Class: "a", Value: pick(random, 0.25, 2)}, {Class: "b", Value: 0.75}}
	case 7:
		value := pick(random, `1.5`, `"x"`, `[true]`, `x`, `1 2`, `{}`, `null`)
		e.Attributes = []event.Attribute{{Name: "a", Value: value}}
	case 8:
		e.Time = pick(random, -1, 1, now.UnixNano(), math.MaxInt64)
	}
}

// only returns the one event that a body gives, as the service would keep it.
func only(decode func(each func(*event.Received) error) error) (kept event.Event, err error) {
	err = decode(func(r *event.Received) error {
		if r.Type == event.Exposure {
			r.Attributes = event.Segments([]string{"a"}, r.All)
		}
		kept = r.Event
		return nil
	})
	return kept, err
}

// The expected results are those of the JSON decoder.
func TestRecordsSayJustWhatJSONCan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fromJSON := func(e event.Event) (event.Event, error) {
		return only(func(each func(*event.Received) error) error {
			return event.DecodeBatch(e.AppendJSON(nil, nil), now, each)
		})
	}
	taken := 0
	for range 30_000 {
		e := pick(random, sendable...)
		e.ID = "id"
		for range random.IntN(3) {
			change(random, &e)
		}
		got, err := only(func(each func(*event.Received) error) error {
			return event.DecodeSent(e.AppendSent(nil, nil), now, each)
		})
		if err != nil {
			same, jsonErr := fromJSON(e)
			require.False(t, jsonErr == nil && reflect.DeepEqual(same, e), "%+v was refused: %v", e, err)
			continue
		}
		taken++
		want, err := fromJSON(got)
		require.NoError(t, err, "%+v", e)
		require.Equal(t, want, got)
	}
	require.InDelta(t, 15_000, taken, 6000, "both ends must be tried")
}

func TestARecordThatIsCutShortIsRefusedByItsIndex(t *testing.T) {
	ids := event.NewIDs()
	first := sendable[0].AppendSent(nil, ids)
	both := sendable[2].AppendSent(first, ids)
	for end := len(first) + 1; end < len(both); end++ {
		err := event.DecodeSent(both[:end], now, func(*event.Received) error { return nil })
		var refused *event.BatchError
		require.ErrorAs(t, err, &refused)
		require.Equal(t, 1, refused.Index)
	}
}

func FuzzDecodeSent(f *testing.F) {
	for _, e := range sendable {
		f.Add(e.AppendSent(nil, event.NewIDs()))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_ = event.DecodeSent(body, now, func(r *event.Received) error {
			_, err := decode(string(r.AppendJSON(nil, event.NewIDs())))
			require.NoError(t, err)
			return nil
		})
	})
}
