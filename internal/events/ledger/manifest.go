package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const manifestName = "manifest"

// manifest says which entries count. An entry does unless the manifest hides it, or it is of a source.
type manifest struct {
	// Revision grows with every write that a reader could tell.
	Revision int64 `json:"revision"`
	// Open has the changes that are being written. Their writers may have been killed.
	Open []warehouse.Load `json:"open,omitempty"`
	// Sources has the load of each that counts.
	Sources map[string]warehouse.LoadID `json:"sources,omitempty"`
	// Chores has what a Sweep is yet to do.
	Chores []chore `json:"chores,omitempty"`
	// Unfiled has the corrections that are published, until a Sweep has put them in their folder.
	Unfiled []Correction `json:"unfiled,omitempty"`
}

// chore is a deletion, which must wait for the readers that have a revision before Since.
type chore struct {
	Kind choreKind `json:"kind"`
	warehouse.Load
	Since int64 `json:"since"`
	// NotBefore is 0, or the Unix time until which it waits besides.
	NotBefore int64 `json:"not_before,omitempty"`
}

type choreKind string

const (
	// discard is for a change that was never published, and for the load of a source that no longer counts.
	discard choreKind = "discard"
	// discardAgain is for a change that was given up. It waits, and until then hides whatever its writer may add.
	discardAgain choreKind = "discard_again"
	// retract is for an import. Its entry stays, for what it withdrew.
	retract choreKind = "retract"
	// withdraw deletes the rows that a change has named. forget follows it, and drops those names.
	withdraw choreKind = "withdraw"
	forget   choreKind = "forget"
)

func readManifest(ctx context.Context, s store.Store) (manifest, error) {
	m, err := readOrZero[manifest](ctx, s, stateFolder, manifestName)
	if err != nil {
		return m, fmt.Errorf("read the ledger: %w", err)
	}
	return m, nil
}

// updateManifest calls change again after a race.
func updateManifest(ctx context.Context, s store.Store, change func(*manifest) error) error {
	return store.UpdateJSON(ctx, s, stateFolder, manifestName, change)
}

func (m *manifest) isOpen(id warehouse.LoadID) bool {
	return slices.ContainsFunc(m.Open, func(l warehouse.Load) bool { return l.ID == id })
}

func (m *manifest) has(kind choreKind, id warehouse.LoadID) bool {
	return slices.ContainsFunc(m.Chores, func(c chore) bool { return c.Kind == kind && c.ID == id })
}

// isHidden reports whether a load is being written, or will never count.
func (m *manifest) isHidden(id warehouse.LoadID) bool {
	return m.isOpen(id) || m.has(discard, id) || m.has(discardAgain, id)
}

// isPending reports whether a load is being written, or is about to be deleted.
func (m *manifest) isPending(id warehouse.LoadID) bool {
	return m.isHidden(id) || m.has(retract, id)
}

// schedule adds a chore, as a new revision.
func (m *manifest) schedule(kind choreKind, load warehouse.Load) {
	m.Revision++
	m.Chores = append(m.Chores, chore{Kind: kind, Load: load, Since: m.Revision})
}

// close takes a change off the list of those that are open. It reports whether it was there.
func (m *manifest) close(id warehouse.LoadID) bool {
	if !m.isOpen(id) {
		return false
	}
	m.Open = slices.DeleteFunc(m.Open, func(l warehouse.Load) bool { return l.ID == id })
	m.Revision++
	return true
}

// givenUpFor is for how long a writer that was taken for dead may wake and write more.
const givenUpFor = 24 * time.Hour

// giveUp discards a change whose writer has fallen silent.
func (m *manifest) giveUp(dead warehouse.Load, now time.Time) {
	if !m.close(dead.ID) { // it has been published since
		return
	}
	m.schedule(discard, dead)
	m.schedule(discardAgain, dead)
	m.Chores[len(m.Chores)-1].NotBefore = now.Add(givenUpFor).Unix()
}

// withdrawals lists the changes whose rows are yet to be deleted.
func (m *manifest) withdrawals() (changes []warehouse.LoadID) {
	for _, pending := range m.Chores {
		if pending.Kind == withdraw {
			changes = append(changes, pending.ID)
		}
	}
	return changes
}

// setSource has a source's events be those of a load, or none if that is 0.
func (m *manifest) setSource(name string, id warehouse.LoadID) {
	if last, found := m.Sources[name]; found {
		delete(m.Sources, name)
		m.schedule(discard, warehouse.Load{ID: last, Origin: warehouse.FromSource})
	}
	if id != 0 {
		m.Sources = maps.Collect(maps.All(m.Sources)) // it may be nil
		m.Sources[name] = id
	}
}

// Revision changes whenever anything but a node's rows does.
func (l *Ledger) Revision(ctx context.Context) (int64, error) {
	m, err := readManifest(ctx, l.Store)
	return m.Revision, err
}
