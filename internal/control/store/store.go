// Package store keeps definitions, their history, and small documents such as
// reports. It holds bytes and knows no rules: those live once, in package catalog.
package store

import (
	"context"
	"errors"
	"time"
)

// Revision names a state of all experiments together. The Epoch changes when a
// store starts again from nothing or has lost writes, so Numbers are comparable only within one.
type Revision struct {
	Epoch  string `json:"epoch"`
	Number int64  `json:"number"`
	// Token is that of the last write. It tells apart two writes that got one number.
	Token string `json:"token"`
}

// After returns the revision that a write at r leads to.
func (r Revision) After(w Write) Revision {
	return Revision{Epoch: r.Epoch, Number: r.Number + 1, Token: w.Token}
}

// Write replaces one experiment and adds to its history.
type Write struct {
	// Token is unique to this write. It makes Commit safe to repeat.
	Token      string
	Key        string
	Experiment []byte
	// History is nil for a migration, which makes no new version.
	History []byte
}

// latestFormat is the format that this release writes. All have the same keys and tables. The documents of format 2
// hold fields that a reader of format 1 would drop, and format 3 keeps its ledger in other documents.
const latestFormat = 3

// Claim asks for a unit's variant in a sticky experiment.
type Claim struct {
	// Scope names the experiment and its phase.
	Scope, Unit string
	// Variant, if set, is kept for a unit that has none.
	Variant string
}

var (
	// ErrStale means that another write came first.
	ErrStale = errors.New("the store has changed")
	// ErrNotFound means that there is no such document.
	ErrNotFound = errors.New("not found")
)

// Store is safe for concurrent use, also between processes.
type Store interface {
	Revision(ctx context.Context) (Revision, error)
	// Load returns every experiment, by key, as of one revision.
	Load(ctx context.Context) (Revision, map[string][]byte, error)
	// Commit applies w if the store is still at base, and otherwise returns ErrStale.
	Commit(ctx context.Context, base Revision, w Write) error
	// EndEpoch starts a new epoch, if the store is still in the given one.
	EndEpoch(ctx context.Context, epoch string) error
	// Watch calls changed after other processes' commits, until ctx ends. It may miss any, or all.
	Watch(ctx context.Context, changed func())
	// History returns an experiment's entries, oldest first.
	History(ctx context.Context, key string) ([][]byte, error)

	// Claim returns, for each claim in turn, the variant that its unit had, or "". The first write wins.
	Claim(ctx context.Context, claims []Claim) ([]string, error)
	// Forget deletes a unit's variants.
	Forget(ctx context.Context, unit string) error

	// Put, Get, Names and Delete keep documents by name in a folder. Names are sorted.
	Put(ctx context.Context, folder, name string, document []byte) error
	Get(ctx context.Context, folder, name string) ([]byte, error)
	Names(ctx context.Context, folder string) ([]string, error)
	Delete(ctx context.Context, folder, name string) error
	// Swap puts a document if the stored one is still old, which is nil for none, and otherwise returns ErrStale.
	Swap(ctx context.Context, folder, name string, old, document []byte) error

	// Lease takes or renews a named lease unless another holder has it. A time of 0 gives it up.
	Lease(ctx context.Context, name, holder string, ttl time.Duration) (held bool, err error)

	Close() error
}
