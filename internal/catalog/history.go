package catalog

import (
	"encoding/json"
	"time"
)

// Entry is one version in an experiment's history.
type Entry struct {
	Version    int             `json:"version"`
	Time       time.Time       `json:"time"`
	Author     string          `json:"author"`
	Action     string          `json:"action"`
	Experiment json.RawMessage `json:"experiment"`
}
