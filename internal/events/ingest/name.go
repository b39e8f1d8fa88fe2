package ingest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// nodeName belongs to the spool, not the process, so a restarted node takes up its own record.
// Where the store is shared, a copy of the folder gets a name of its own: under the
// original's it would say that all was shipped, and hide what the original still holds.
func nodeName(dir string, shared bool) (string, error) {
	namePath, placePath := filepath.Join(dir, "node"), filepath.Join(dir, "node.inode")
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	place := fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino)
	recorded, _ := os.ReadFile(placePath) // the first release wrote none
	name, err := os.ReadFile(namePath)
	if errors.Is(err, os.ErrNotExist) || shared && len(recorded) > 0 && string(recorded) != place {
		host, _ := os.Hostname() // only a hint for people
		name = []byte(host + "-" + strings.ToLower(rand.Text()[:8]))
		err = renameio.WriteFile(namePath, name, 0o600)
	}
	if err == nil && shared && string(recorded) != place {
		err = renameio.WriteFile(placePath, []byte(place), 0o600)
	}
	return string(name), err
}
