package report

import "time"

// Source is one that a report read events from, or should have.
type Source struct {
	Name string `json:"name"`
	// Synced is when it was read. It is zero if it never has been.
	Synced time.Time `json:"synced,omitzero"`
	Stale  bool      `json:"stale,omitempty"`
}

// StaleSource names the check that only a report with Sources has.
const StaleSource = "stale_source"
