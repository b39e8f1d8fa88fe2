package warehouse

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

func TestAnyFurtherLossRaisesTheCount(t *testing.T) {
	t.Parallel()
	w := open(t)
	lose := func(id, cause string, events float64) (total int64) {
		notice := event.Event{Type: event.Loss, ID: id, Value: events, Time: 1, Received: 1}
		notice.Notice = &event.Notice{Cause: cause}
		require.NoError(t, insert(t.Context(), w, []event.Event{notice}))
		notices, err := readerOf(w).Notices(t.Context(), "e", nil, time.Unix(0, 0), time.Unix(1, 0))
		require.NoError(t, err)
		require.LessOrEqual(t, len(notices), maxNotices+1)
		for _, n := range notices {
			total += n.Events
		}
		return total
	}
	absurd := lose("a", "a full queue", 1e100)
	require.Equal(t, absurd+1500, lose("b", "a full queue", 1500))

	var others []event.Event
	for i := range 2 * maxNotices {
		notice := &event.Notice{Cause: fmt.Sprint(i)}
		others = append(others, event.Event{Type: event.Loss, Notice: notice, Value: 10, Time: 1, Received: 1})
	}
	require.NoError(t, insert(t.Context(), w, others))
	require.Equal(t, absurd+1500+20*maxNotices+1, lose("c", "the smallest", 1))
}
