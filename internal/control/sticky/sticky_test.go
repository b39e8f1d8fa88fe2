package sticky_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/sticky"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// stuck is a store that answers only once it is let go.
type stuck struct {
	store.Store
	release chan struct{}
	wrote   chan error
}

func (s stuck) Claim(ctx context.Context, _ []store.Claim) ([]string, error) {
	<-s.release
	s.wrote <- ctx.Err()
	return []string{"late"}, nil
}

func TestASlowStoreIsNotWaitedForButStillGetsTheWrite(t *testing.T) {
	s := stuck{release: make(chan struct{}), wrote: make(chan error)}
	keeper := sticky.Keeper{Store: s, Timeout: time.Millisecond}
	request, answered := context.WithCancel(t.Context())
	require.Equal(t, []string{""}, keeper.Earlier(request, make([]store.Claim, 1)))
	require.EqualValues(t, 1, keeper.Fallbacks.Load())
	answered()
	close(s.release)
	require.NoError(t, <-s.wrote)
}
