// Package failure says whose doing an error is, as an HTTP status. The API and the console only add their own wording.
package failure

import (
	"errors"
	"net/http"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
)

// Failure is an error as a request's sender should be told of it.
type Failure struct {
	Status int
	// Field names the part of the request that is at fault, or is empty.
	Field string
	// Cause is the error that decided the status, without what was wrapped round it on its way up.
	Cause error
}

// Of takes any error that it does not know for a store, spool or warehouse being away.
func Of(err error) Failure {
	if e, ok := errors.AsType[*experiments.Error](err); ok {
		if e.Conflict {
			return Failure{Status: http.StatusConflict, Field: e.Field, Cause: e}
		}
		return Failure{Status: http.StatusBadRequest, Field: e.Field, Cause: e}
	}
	if e, ok := errors.AsType[*event.BatchError](err); ok {
		return Failure{Status: http.StatusBadRequest, Field: e.Cause.Field, Cause: e}
	}
	if e, ok := errors.AsType[*event.Error](err); ok {
		return Failure{Status: http.StatusBadRequest, Field: e.Field, Cause: e}
	}
	if e, ok := errors.AsType[*catalog.VersionError](err); ok {
		return Failure{Status: http.StatusPreconditionFailed, Cause: e}
	}
	switch {
	case errors.Is(err, sources.ErrSharpDrop):
		return Failure{Status: http.StatusConflict, Field: "accept_drop", Cause: err}
	case is[*sources.Failure](err):
		return Failure{Status: http.StatusBadGateway, Cause: err}
	case is[*catalog.NotFoundError](err), errors.Is(err, store.ErrNotFound), errors.Is(err, sources.ErrUndeclared):
		return Failure{Status: http.StatusNotFound, Cause: err}
	}
	return Failure{Status: http.StatusServiceUnavailable, Cause: err}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
