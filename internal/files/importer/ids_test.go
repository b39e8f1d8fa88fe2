package importer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// If this id changed, every file imported by an earlier release would count again.
func TestContentIDsNeverChange(t *testing.T) {
	ids, earlier := contentIDs{twins: map[uint64]uint32{}}, identities{}
	for _, want := range []string{"1dzsl78vl7gu0-1", "1dzsl78vl7gu0-2", "1dzsl78vl7gu0-3"} {
		r := record{Event: event.Event{Type: event.Outcome, Flags: event.HasValue, Name: "purchase", Unit: "u1", Value: 2.5, Time: 1e18}}
		earlier[ids.stamp(&r, earlier)] = compared{stamped: true}
		require.Equal(t, want, r.ID)
	}
}
