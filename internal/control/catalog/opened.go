package catalog

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// WhenOpened returns when a phase was asked for, which for a backdated one is after its start.
func (c *Catalog) WhenOpened(ctx context.Context, key string, phase int) (opened time.Time, err error) {
	history, err := c.History(ctx, key)
	for _, entry := range slices.Backward(history) {
		var version struct{ Phase int }
		if err := json.Unmarshal(entry.Experiment, &version); err != nil || version.Phase < phase {
			return opened, err
		}
		opened = entry.Time
	}
	return opened, err
}
