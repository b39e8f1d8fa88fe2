package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABadTrackIsSkippedAndItsReportsAreTold(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", revenue)
	s.Launch("other", ``)
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "u", "variant": "control"})
	for range 2 {
		require.JSONEq(t, `{"accepted":1,"ignored":1,"skipped":2,"first_error":"message 1: revenue: must be a number"}`, s.Do("POST", "/v1/batch", `{"batch":[
			{"type":"track","messageId":"1","userId":"u","event":"purchase","properties":{"value":"gold","request":{"path":"/"},"total":7}},
			{"type":"track","messageId":"2","userId":"u","event":"purchase","properties":{"revenue":"$12"}}, {"type":"group"}, 5]}`).Body)
	}
	r := s.Report("e")
	requireLost(t, r, 1, `The route /v1/batch reported the loss of 1 outcomes named "purchase"`)
	require.Equal(t, 7.0, value(r, "revenue", "control"))
	require.Empty(t, s.Report("other").Losses)
	require.Contains(t, s.Do("GET", "/metrics", nil).Body, "evenhand_messages_skipped_total 4")
}
