package warehouse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

func TestEveryFieldOfAnEventComesBackFromTheSpoolAndTheTable(t *testing.T) {
	t.Parallel()
	attributes := []event.Attribute{{Name: "(scores)", Value: `"a name like any other"`}}
	events := []event.Event{
		{Type: event.Exposure, Variant: "a", Phase: 2, Period: 3, Cluster: "Oslo", Attributes: attributes},
		{
			Type: event.Prediction, Flags: event.HasItems | event.Fallback, Variant: "a", Request: "r", Class: "cat",
			Items: []string{"x", "y"}, Teams: []string{"a", ""}, Scores: []event.Score{{Class: "cat", Value: 0.75}},
		},
		{
			Type: event.Outcome, Flags: event.NoAmount | event.DateOnly,
			Item: "x", Probability: 0.25, Attributes: attributes,
		},
		{Type: event.Loss, Value: 7, Notice: &event.Notice{Outcome: "o", Sender: "an SDK", Cause: "a full queue"}},
		{Type: event.Alias, Alias: "account"},
		{Type: event.TurnedAway, Phase: 2},
	}
	var want, stored []string
	for i := range events {
		e := &events[i]
		e.Name, e.Unit, e.ID = "n", "u", fmt.Sprint(i)
		e.Time, e.Received = 1e18+1, 1e18+2
		spooled, err := event.ParseRecord(e.AppendRecord(nil))
		require.NoError(t, err)
		require.Equal(t, *e, spooled)
		want = append(want, string(e.AppendRecord(nil)))
		e.Live = true
	}
	w := open(t)
	require.NoError(t, insert(t.Context(), w, events))
	require.NoError(t, readerOf(w).EachOutsideSources(t.Context(), func(e *event.Event) error {
		if e.Live {
			e.Live = false
			stored = append(stored, string(e.AppendRecord(nil)))
		}
		return nil
	}))
	require.ElementsMatch(t, want, stored)
}
