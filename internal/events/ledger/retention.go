package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const settingsFolder, retentionName = "settings", "retention"

// retention is recorded so that reports can say when events have expired.
type retention struct {
	Age time.Duration `json:"age_nanoseconds"`
	// Expired is the time before which earlier settings have deleted events.
	Expired time.Time `json:"expired,omitzero"`
}

// Retain sets how long events are kept; 0 keeps them for good.
func (l *Ledger) Retain(ctx context.Context, age time.Duration) error {
	old, err := readOrZero[retention](ctx, l.Store, settingsFolder, retentionName)
	if err != nil {
		return err
	}
	record := func(age time.Duration) error {
		setting := retention{Age: age, Expired: old.expiredBefore(l.Now())}
		return store.PutJSON(ctx, l.Store, settingsFolder, retentionName, setting)
	}
	// Until the table has changed, the record names the shorter age, so a failure leaves reports warning.
	if err := record(min(cmp.Or(age, old.Age), cmp.Or(old.Age, age))); err != nil {
		return err
	}
	if err := l.Warehouse.Retain(ctx, age); err != nil {
		return err
	}
	return record(age)
}

// ExpiredBefore returns the time before which events may have been deleted, or zero. It also asks the table, in case
// the store is older than its retention.
func (l *Ledger) ExpiredBefore(ctx context.Context) (time.Time, error) {
	setting, err := readOrZero[retention](ctx, l.Store, settingsFolder, retentionName)
	if err != nil {
		return time.Time{}, err
	}
	age, err := l.Warehouse.RetentionAge(ctx)
	return retention{Age: age, Expired: setting.expiredBefore(l.Now())}.expiredBefore(l.Now()), err
}

func (s retention) expiredBefore(now time.Time) time.Time {
	if cutoff := now.Add(-s.Age); s.Age > 0 && cutoff.After(s.Expired) {
		return cutoff
	}
	return s.Expired
}

// Unexpired leaves out the day that retention has reached too, since nobody can tell what should be left of it.
func Unexpired(rows warehouse.Range, expiredBefore time.Time) warehouse.Range {
	if expiredBefore.Unix() <= 0 {
		return rows
	}
	return rows.Since(scan.Day(expiredBefore.UnixNano()) + 1)
}
