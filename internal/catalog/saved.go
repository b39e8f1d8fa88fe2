package catalog

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/google/renameio/v2"

	"github.com/evenhand-ab/evenhand/internal/store"
)

const savedFormat = 1

// saved is a node's copy of the store's experiments, from which it starts while the store is away.
type saved struct {
	Format      int                        `json:"format"`
	Revision    store.Revision             `json:"revision"`
	Experiments map[string]json.RawMessage `json:"experiments"`
}

func (c *Catalog) save(revision store.Revision, documents map[string][]byte) error {
	s := saved{savedFormat, revision, map[string]json.RawMessage{}}
	for key, document := range documents {
		s.Experiments[key] = document
	}
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.SavePath, content, 0o600)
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
	return newView(s.Revision, documents, c.Now)
}
