package reporting

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/store"
)

const settingsShelf, retentionName = "settings", "retention"

// retention is recorded so that reports can say when events have expired.
type retention struct {
	Age time.Duration `json:"age_nanoseconds"`
	// Expired is the time before which earlier settings have deleted events.
	Expired time.Time `json:"expired,omitzero"`
}

// Retain sets how long events are kept; 0 keeps them for good.
func (r *Reporter) Retain(ctx context.Context, age time.Duration) error {
	expired, err := r.expiredBefore(ctx)
	if err != nil {
		return err
	}
	document, err := json.Marshal(retention{age, expired})
	if err != nil {
		return err
	}
	// A failure in between must leave reports warning, never silently smaller.
	steps := []func() error{func() error { return r.Store.Put(ctx, settingsShelf, retentionName, document) }, func() error { return r.Warehouse.Retain(ctx, age) }}
	if age == 0 {
		slices.Reverse(steps)
	}
	if err := steps[0](); err != nil {
		return err
	}
	return steps[1]()
}

// expiredBefore returns the time before which events may have been deleted, or zero.
func (r *Reporter) expiredBefore(ctx context.Context) (time.Time, error) {
	var setting retention
	document, err := r.Store.Get(ctx, settingsShelf, retentionName)
	if errors.Is(err, store.ErrNotFound) {
		return time.Time{}, nil
	}
	if err == nil {
		err = json.Unmarshal(document, &setting)
	}
	if cutoff := r.Now().Add(-setting.Age); setting.Age > 0 && cutoff.After(setting.Expired) {
		return cutoff, err
	}
	return setting.Expired, err
}
