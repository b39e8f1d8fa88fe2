package sdk

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
)

// leftovers are the notices that clients closed with while the service was away. They wait
// on the disk for the next client of that service. The Python client keeps its own in the same way.
type leftovers struct {
	// dir is empty where there is no place for them.
	dir, own string
}

const leftoverSuffix = ".ndjson"

func leftoversOf(url string) leftovers {
	base := os.Getenv("EVENHAND_STATE_DIR")
	if base == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return leftovers{}
		}
		base = filepath.Join(cache, "evenhand")
	}
	digest := sha256.Sum256([]byte(strings.TrimRight(url, "/")))
	dir := filepath.Join(base, fmt.Sprintf("undelivered-%x", digest[:8]))
	return leftovers{dir, filepath.Join(dir, rand.Text()+leftoverSuffix)}
}

// keep replaces this client's notices.
func (l leftovers) keep(notices []byte) error {
	switch {
	case len(notices) == 0:
		_ = os.Remove(l.own) // there is one only after an earlier Close failed
		return nil
	case l.dir == "":
		return errors.New("neither EVENHAND_STATE_DIR nor HOME is set")
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(l.own+".tmp", notices, 0o600); err != nil {
		return err
	}
	return os.Rename(l.own+".tmp", l.own)
}

// sendLeftovers reports whether none is left. Notices have ids, so two clients may send the same.
func (c *Client) sendLeftovers(ctx context.Context) bool {
	entries, _ := os.ReadDir(c.leftovers.dir) // seldom is there such a folder
	for _, entry := range entries {
		path := filepath.Join(c.leftovers.dir, entry.Name())
		notices, err := os.ReadFile(path)
		if err != nil || !strings.HasSuffix(path, leftoverSuffix) || path == c.leftovers.own {
			continue
		}
		accepted, err := c.postLines(ctx, notices)
		if refusal, refused := errors.AsType[*remote.Error](err); refused && refusal.Index != nil {
			continue // a damaged file must not hold up the others
		} else if err != nil || accepted == 0 {
			return false
		}
		_ = os.Remove(path) // another client may have come first
	}
	return true
}
