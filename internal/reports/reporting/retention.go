package reporting

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const settingsFolder, retentionName = "settings", "retention"

// retention is recorded so that reports can say when events have expired.
type retention struct {
	Age time.Duration `json:"age_nanoseconds"`
	// Expired is the time before which earlier settings have deleted events.
	Expired time.Time `json:"expired,omitzero"`
}

// Retain sets how long events are kept; 0 keeps them for good.
func (r *Reporter) Retain(ctx context.Context, age time.Duration) error {
	old, err := r.retention(ctx)
	if err != nil {
		return err
	}
	record := func(age time.Duration) error {
		return store.PutJSON(ctx, r.Store, settingsFolder, retentionName, retention{age, old.expiredBefore(r.Now())})
	}
	// Until the table has changed, the record names the shorter age, so a failure leaves reports warning.
	if err := record(min(cmp.Or(age, old.Age), cmp.Or(old.Age, age))); err != nil {
		return err
	}
	if err := r.Warehouse.Retain(ctx, age); err != nil {
		return err
	}
	return record(age)
}

func (r *Reporter) retention(ctx context.Context) (retention, error) {
	setting, err := store.GetJSON[retention](ctx, r.Store, settingsFolder, retentionName)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return setting, err
}

// expiredBefore also asks the table, in case the store is older than its retention.
func (r *Reporter) expiredBefore(ctx context.Context) (time.Time, error) {
	setting, err := r.retention(ctx)
	if err != nil {
		return time.Time{}, err
	}
	age, err := r.Warehouse.RetentionAge(ctx)
	return retention{age, setting.expiredBefore(r.Now())}.expiredBefore(r.Now()), err
}

// expiredBefore returns the time before which events may have been deleted, or zero.
func (s retention) expiredBefore(now time.Time) time.Time {
	if cutoff := now.Add(-s.Age); s.Age > 0 && cutoff.After(s.Expired) {
		return cutoff
	}
	return s.Expired
}
