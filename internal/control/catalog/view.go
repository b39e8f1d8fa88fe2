package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/features"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// View is all experiments at one revision, ready to decide. It never changes.
type View struct {
	Revision store.Revision
	// All is sorted by key.
	All     []experiments.Experiment
	Decider *experiments.Decider
	// Snapshot returns the JSON that SDKs fetch.
	Snapshot func() ([]byte, error)
	// Superseded is closed when a newer view takes this one's place.
	Superseded chan struct{}

	documents map[string][]byte
	byKey     map[string]*experiments.Experiment
}

// newView reads and compiles only the documents that differ from those of old, which may be nil.
func (c *Catalog) newView(old *View, revision store.Revision, documents map[string][]byte) (*View, error) {
	if old == nil || slices.ContainsFunc(old.All, func(e experiments.Experiment) bool { return documents[e.Key] == nil }) {
		old = new(View)
		old.Decider, _ = experiments.Compile(experiments.Snapshot{}, c.Now) // nothing can be wrong with nothing
	}
	v := &View{
		Revision: revision, All: make([]experiments.Experiment, 0, len(documents)), Superseded: make(chan struct{}),
		documents: documents, byKey: make(map[string]*experiments.Experiment, len(documents)),
	}
	var changed []experiments.Entry
	for _, key := range slices.Sorted(maps.Keys(documents)) {
		e := old.Find(key)
		if e == nil || !bytes.Equal(old.documents[key], documents[key]) {
			e = new(experiments.Experiment)
			if err := json.Unmarshal(documents[key], e); err != nil {
				return nil, fmt.Errorf("read the stored experiment %s: %w", key, err)
			}
			changed = append(changed, e.Entry())
		}
		v.All = append(v.All, *e)
		v.byKey[key] = &v.All[len(v.All)-1]
	}
	var err error
	if v.Decider, err = old.Decider.With(changed...); err != nil {
		c.Log.Error("serving the control where this release cannot read a definition", "error", err)
	}
	v.Snapshot = sync.OnceValues(v.encodeSnapshot)
	return v, nil
}

func (v *View) encodeSnapshot() ([]byte, error) {
	snapshot := experiments.Snapshot{Epoch: v.Revision.Epoch, Revision: v.Revision.Number, Experiments: []experiments.Entry{}}
	for _, e := range v.All {
		entry := e.Entry()
		entry.Requires = v.requires(e)
		snapshot.Experiments = append(snapshot.Experiments, v.Decider.Published(entry))
	}
	return json.Marshal(snapshot)
}

// requires lists the features that deciding an experiment takes, with those of its holdout.
func (v *View) requires(e experiments.Experiment) []string {
	required := e.Entry().Requires
	if holdout := v.Find(e.Holdout); holdout != nil {
		required = append(required, features.Lacked(required, holdout.Entry().Requires)...)
	}
	return required
}

// Find returns the experiment with that key, or nil. It must not be changed.
func (v *View) Find(key string) *experiments.Experiment { return v.byKey[key] }

// NotFoundError names an experiment that does not exist.
type NotFoundError struct{ Key string }

func (e *NotFoundError) Error() string { return fmt.Sprintf("there is no experiment %.200q", e.Key) }

// Get is Find with a *NotFoundError.
func (v *View) Get(key string) (experiments.Experiment, error) {
	if e := v.Find(key); e != nil {
		return *e, nil
	}
	return experiments.Experiment{}, &NotFoundError{key}
}
