package failure_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/server/failure"
)

// The statuses are those of docs/http.md.
func TestEachErrorHasItsStatusHoweverItIsWrapped(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		field  string
	}{
		{err: &experiments.Error{Field: "key"}, status: http.StatusBadRequest, field: "key"},
		{err: &experiments.Error{Field: "layer", Conflict: true}, status: http.StatusConflict, field: "layer"},
		{err: &event.Error{Field: "unit"}, status: http.StatusBadRequest, field: "unit"},
		{err: &event.BatchError{Cause: &event.Error{Field: "time"}}, status: http.StatusBadRequest, field: "time"},
		{err: &catalog.VersionError{Key: "e"}, status: http.StatusPreconditionFailed},
		{err: &catalog.NotFoundError{Key: "e"}, status: http.StatusNotFound},
		{err: store.ErrNotFound, status: http.StatusNotFound},
		{err: sources.ErrUndeclared, status: http.StatusNotFound},
		{err: &sources.Failure{Cause: sources.ErrSharpDrop}, status: http.StatusConflict, field: "accept_drop"},
		{err: &sources.Failure{Cause: errors.New("no file matches")}, status: http.StatusBadGateway},
		{err: errors.New("connection refused"), status: http.StatusServiceUnavailable},
	} {
		found := failure.Of(fmt.Errorf("on the way: %w", c.err))
		require.Equal(t, c.status, found.Status, c.err)
		require.Equal(t, c.field, found.Field, c.err)
	}
}
