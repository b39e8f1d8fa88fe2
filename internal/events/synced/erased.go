package synced

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// erasedFolder has an empty document for each unit that was erased, named by the hash of its id.
const erasedFolder = "erased-units"

// KeepOut keeps some units out of every later sync.
func KeepOut(ctx context.Context, s store.Store, units []string) error {
	for _, unit := range units {
		if err := s.Put(ctx, erasedFolder, strconv.FormatUint(xxhash.Sum64String(unit), 16), []byte("{}")); err != nil {
			return fmt.Errorf("record the erasure: %w", err)
		}
	}
	return nil
}

// Erased has the hashes of the units that are kept out.
type Erased map[uint64]bool

// ReadErased returns them all.
func ReadErased(ctx context.Context, s store.Store) (Erased, error) {
	names, err := s.Names(ctx, erasedFolder)
	erased := Erased{}
	for i := 0; i < len(names) && err == nil; i++ {
		var hash uint64
		hash, err = strconv.ParseUint(names[i], 16, 64)
		erased[hash] = true
	}
	if err != nil {
		return nil, fmt.Errorf("list the units that were erased: %w", err)
	}
	return erased, nil
}

// Has reports whether a unit is among them.
func (e Erased) Has(unit string) bool { return len(e) > 0 && e[xxhash.Sum64String(unit)] }
