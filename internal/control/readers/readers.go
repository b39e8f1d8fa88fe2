// Package readers remembers when SDKs that lack a feature have fetched the snapshot.
package readers

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/features"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	folder = "outdated-readers"
	// notedEvery spares the store, since every SDK asks twice a minute.
	notedEvery = time.Minute
	timeout    = time.Second
)

// Seen is when readers without some feature first and last came.
type Seen struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// Of is zero if none has come.
func Of(ctx context.Context, s store.Store, feature string) (Seen, error) {
	seen, err := store.GetJSON[Seen](ctx, s, folder, feature)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return seen, err
}

// Log is one node's record of them. It is safe for concurrent use.
type Log struct {
	Store store.Store

	mu    sync.Mutex
	noted map[string]time.Time
}

// Note takes the value of features.Header in a request.
func (l *Log) Note(ctx context.Context, header string, now time.Time) error {
	for _, feature := range features.Lacked(strings.Split(strings.ReplaceAll(header, " ", ""), ","), features.Known) {
		if l.isDue(feature, now) {
			if err := l.write(ctx, feature, now.UTC()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Log) isDue(feature string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.noted[feature]) < notedEvery {
		return false
	}
	if l.noted == nil {
		l.noted = map[string]time.Time{}
	}
	l.noted[feature] = now
	return true
}

func (l *Log) write(ctx context.Context, feature string, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	seen, err := Of(ctx, l.Store, feature)
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, l.Store, folder, feature, Seen{cmp.Or(seen.First, now), now})
}
