package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/google/renameio/v2"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const savedFormat = 1

// saved is a node's copy of the store's experiments, from which it starts while the store is away.
type saved struct {
	Format      int                        `json:"format"`
	Revision    store.Revision             `json:"revision"`
	Experiments map[string]json.RawMessage `json:"experiments"`
}

// keepSaved writes the latest view to disk until ctx ends: a burst of new drafts only a few times a second.
func (c *Catalog) keepSaved(ctx context.Context) {
	for c.saveLatest(); ctx.Err() == nil; c.saveLatest() {
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

func (c *Catalog) saveLatest() {
	c.saving.Lock()
	defer c.saving.Unlock()
	if view := c.View(); view != c.saved && c.SavePath != "" {
		if err := save(c.SavePath, view); err != nil {
			c.Log.Warn("cannot save the snapshot", "error", err)
		}
		c.saved = view
	}
}

func save(path string, v *View) error {
	s := saved{savedFormat, v.Revision, map[string]json.RawMessage{}}
	for key, document := range v.documents {
		s.Experiments[key] = document
	}
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600)
}

func (c *Catalog) loadSaved() (*View, error) {
	content, err := os.ReadFile(c.SavePath)
	if err != nil {
		return nil, err
	}
	var s saved
	if err := json.Unmarshal(content, &s); err != nil {
		return nil, fmt.Errorf("read %s: %w", c.SavePath, err)
	}
	if s.Format > savedFormat {
		return nil, fmt.Errorf("%s has format %d, and this release reads up to %d", c.SavePath, s.Format, savedFormat)
	}
	documents := map[string][]byte{}
	for key, document := range s.Experiments {
		documents[key] = document
	}
	return c.newView(nil, s.Revision, documents)
}
