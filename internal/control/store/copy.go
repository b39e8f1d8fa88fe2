package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Copy adds a SQLite store's experiments, history, sticky units and documents to
// another store, leaving out some folders. It calls first once it has found no
// conflict, before it writes. It can be run again after a failure.
func Copy(ctx context.Context, from, to Store, exceptFolders []string, first func() error) error {
	source, ok := from.(*sqlite)
	if !ok {
		return errors.New("only a single machine's store can be copied")
	}
	_, experiments, err := source.Load(ctx)
	if err != nil {
		return err
	}
	missing := map[string][][]byte{}
	for key := range experiments {
		if missing[key], err = missingHistory(ctx, from, to, key); err != nil {
			return err
		}
	}
	if err := first(); err != nil {
		return err
	}
	// Sticky units go before the experiments, so that no node serves one without them.
	if err := source.copyClaims(ctx, to); err != nil {
		return fmt.Errorf("copy sticky units: %w", err)
	}
	if err := source.copyDocuments(ctx, to, exceptFolders); err != nil {
		return fmt.Errorf("copy reports: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		for _, entry := range missing[key] {
			base, err := to.Revision(ctx)
			if err == nil {
				w := Write{Token: rand.Text(), Key: key, Experiment: experiments[key], History: entry}
				err = to.Commit(ctx, base, w)
			}
			if err != nil {
				return fmt.Errorf("copy %s: %w", key, err)
			}
		}
	}
	return nil
}

func missingHistory(ctx context.Context, from, to Store, key string) ([][]byte, error) {
	wanted, err := from.History(ctx, key)
	if err != nil {
		return nil, err
	}
	present, err := to.History(ctx, key)
	if err != nil {
		return nil, err
	}
	shared := min(len(wanted), len(present))
	if !slices.EqualFunc(wanted[:shared], present[:shared], bytes.Equal) {
		return nil, fmt.Errorf("the destination has a different experiment called %s", key)
	}
	return wanted[shared:], nil
}

func (s *sqlite) copyClaims(ctx context.Context, to Store) error {
	rows, err := s.reader.QueryContext(ctx, "SELECT scope, unit, variant FROM sticky")
	if err != nil {
		return err
	}
	defer rows.Close()
	var claims []Claim
	for more := true; more; {
		if more = rows.Next(); more {
			var c Claim
			if err := rows.Scan(&c.Scope, &c.Unit, &c.Variant); err != nil {
				return err
			}
			claims = append(claims, c)
		}
		if len(claims) == 1000 || !more {
			if _, err := to.Claim(ctx, claims); err != nil {
				return err
			}
			claims = claims[:0]
		}
	}
	return rows.Err()
}

// copyDocuments keeps what the destination already has, which can only be newer.
func (s *sqlite) copyDocuments(ctx context.Context, to Store, exceptFolders []string) error {
	rows, err := s.reader.QueryContext(ctx, "SELECT shelf, name, document FROM documents")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var folder, name string
		var document []byte
		if err = rows.Scan(&folder, &name, &document); err == nil && !slices.Contains(exceptFolders, folder) {
			_, err = to.Get(ctx, folder, name)
		}
		if errors.Is(err, ErrNotFound) {
			err = to.Put(ctx, folder, name, document)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}
