package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	changesFolder, changesName = "digest-changes", "latest"
	keptChanges                = 256
	readsAtOnce                = 4
)

// changeLog names the experiments whose digests changed last, so that a node reads only those again.
type changeLog struct {
	// Epoch is new whenever the log has been lost, and Count is of all its entries so far.
	Epoch string   `json:"epoch"`
	Count int      `json:"count"`
	Keys  []string `json:"keys"`
}

// digestCache has the digests as of a state of the log.
type digestCache struct {
	sync.Mutex
	seen changeLog
	// byKey is replaced and never changed, since callers keep it.
	byKey map[string]*Digest
}

// noteChange follows a change to a stored report, or to the latest harm check if the name is NoReport.
func (a *Archive) noteChange(ctx context.Context, key string, changed Name) error {
	ctx = context.WithoutCancel(ctx) // the report is stored by now
	if _, err := a.updateDigest(ctx, key, changed); err != nil {
		return fmt.Errorf("store the digest of the reports: %w", err)
	}
	return store.UpdateJSON(ctx, a.Store, changesFolder, changesName, func(log *changeLog) error {
		log.Epoch, log.Count, log.Keys = cmp.Or(log.Epoch, rand.Text()), log.Count+1, append(log.Keys[max(0, len(log.Keys)+1-keptChanges):], key)
		return nil
	})
}

// Digests returns those of the started experiments among all, by key. One that cannot be read is left out, and the error names it.
// The caller must not change them.
func (a *Archive) Digests(ctx context.Context, all []experiments.Experiment) (map[string]*Digest, error) {
	log, err := store.GetJSON[changeLog](ctx, a.Store, changesFolder, changesName)
	c := &a.digests
	c.Lock()
	defer c.Unlock()
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return c.byKey, err
	}
	switch missed := log.Count - c.seen.Count; {
	case log.Epoch != c.seen.Epoch || missed < 0 || missed > len(log.Keys):
		c.byKey = nil
	case missed > 0:
		c.byKey = maps.Clone(c.byKey)
		for _, key := range log.Keys[len(log.Keys)-missed:] {
			delete(c.byKey, key)
		}
	}
	c.seen = log
	var lacked []string
	for i := range all {
		if all[i].Phase > 0 && c.byKey[all[i].Key] == nil {
			lacked = append(lacked, all[i].Key)
		}
	}
	if lacked == nil {
		return c.byKey, nil
	}
	read, err := a.readDigests(ctx, lacked)
	maps.Copy(read, c.byKey)
	c.byKey = read
	return read, err
}

// readDigests makes those that are not stored yet, as for the reports of an earlier release.
func (a *Archive) readDigests(ctx context.Context, keys []string) (map[string]*Digest, error) {
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	digests := make([]*Digest, len(keys))
	for i, key := range keys {
		reads.Go(func() error {
			d, err := store.GetJSON[Digest](ctx, a.Store, digestFolder, key)
			if errors.Is(err, store.ErrNotFound) || err == nil && d.Format != digestFormat {
				d, err = a.updateDigest(ctx, key, NoReport)
			}
			if err != nil {
				return fmt.Errorf("read the reports of %s: %w", key, err)
			}
			digests[i] = &d
			return nil
		})
	}
	err, byKey := reads.Wait(), map[string]*Digest{}
	for i, d := range digests {
		if d != nil {
			byKey[keys[i]] = d
		}
	}
	return byKey, err
}
