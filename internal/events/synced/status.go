package synced

import (
	"context"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// Status is a source as people and monitors see it.
type Status struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Type string `json:"type"`
	// Of is the experiment or outcome of all its rows, or empty.
	Of    string `json:"of,omitempty"`
	Stale bool   `json:"stale"`
	// Why follows the name of one that is stale.
	Why string `json:"why,omitempty"`
	// Synced, Seconds and Rows are of the last sync that succeeded.
	Synced   time.Time `json:"synced,omitzero"`
	Seconds  float64   `json:"seconds"`
	Rows     int       `json:"rows"`
	Warnings []string  `json:"warnings,omitempty"`
	// Error and SharpDrop are set if the last sync failed.
	Error     string `json:"error,omitempty"`
	SharpDrop bool   `json:"sharp_drop,omitempty"`
}

// Statuses returns all, by name.
func Statuses(ctx context.Context, s store.Store, now time.Time) ([]Status, error) {
	states, err := States(ctx, s)
	statuses := []Status{}
	for _, state := range states {
		status := Status{Name: state.Name, Kind: state.Kind, Type: state.Type, Of: state.Of, Why: state.WhyStale(now)}
		status.Stale = status.Why != ""
		if l := state.Published; l != nil {
			status.Synced = l.Sync.Began
			status.Seconds = l.Sync.Ended.Sub(l.Sync.Began).Seconds()
			status.Rows = l.Events()
			status.Warnings = l.Sync.Warnings
		}
		if f := state.Failure; f != nil {
			status.Error, status.SharpDrop = f.Error, f.SharpDrop
		}
		statuses = append(statuses, status)
	}
	return statuses, err
}
