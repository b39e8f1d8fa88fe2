package sdk_test

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/sdk"
)

func TestEveryCallGoesAsRecordsUnlessOnlyJSONGetsThrough(t *testing.T) {
	for _, refusal := range []int{0, http.StatusUnsupportedMediaType, http.StatusForbidden} {
		s := launch(t, analysis)
		var postsOfJSON atomic.Int64
		client := connect(t, behind(t, s, func(w http.ResponseWriter, r *http.Request) bool {
			isRecords := r.Header.Get("Content-Type") == event.RecordsMediaType
			if r.Method == http.MethodPost && !isRecords {
				postsOfJSON.Add(1)
			}
			if isRecords && refusal != 0 {
				w.WriteHeader(refusal)
			}
			return isRecords && refusal != 0
		}))
		facts := []sdk.Attribute{sdk.String("country", `U"S`), sdk.Float("x", 1e21), sdk.Strings("tags", []string{"a"})}
		for i := range 20 {
			unit := strconv.Itoa(i)
			d := client.Assign(t.Context(), "e", unit, facts...)
			client.Record(d, sdk.Prediction{Request: "r", Score: 0.9, Positive: new(true), Attributes: facts})
			client.Record(d, sdk.Prediction{Request: "ranked", Items: []string{}, Fallback: true})
			client.Record(d, sdk.Prediction{Request: "classed", Scores: map[string]float64{"a": 0.5, "b": 0.5}})
			client.Track(sdk.Outcome{Name: "label", Unit: unit, Request: "r", Value: false, Probability: 0.5})
			client.Track(sdk.Outcome{Name: "kind", Request: "classed", Class: "a"})
			client.Track(sdk.Outcome{Name: "visit", Unit: unit, NoAmount: true})
			client.Alias(unit, "account-"+unit)
			client.Profile(unit, facts...)
			client.TrackWith(sdk.Outcome{Name: "purchase", Unit: "account-" + unit, Value: 2.5}, facts...)
		}
		require.NoError(t, client.Close(t.Context()))
		require.Equal(t, sdk.Stats{Sent: 200}, client.Stats())
		require.Equal(t, refusal != 0, postsOfJSON.Load() > 0)
		r := s.Report("e")
		require.InDelta(t, 50, revenue(r), 1e-9)
		require.Equal(t, `U"S`, r.Segments[0].Value)
	}
}
