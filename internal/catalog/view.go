package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/store"
)

// View is all experiments at one revision, ready to decide. It never changes.
type View struct {
	Revision store.Revision
	// All is sorted by key.
	All     []experiments.Experiment
	Decider *experiments.Decider
	// Snapshot is the JSON that SDKs fetch.
	Snapshot []byte
	// Superseded is closed when a newer view takes this one's place.
	Superseded chan struct{}

	byKey map[string]*experiments.Experiment
}

func newView(revision store.Revision, documents map[string][]byte, now func() time.Time) (*View, error) {
	v := &View{
		Revision: revision, All: make([]experiments.Experiment, len(documents)),
		Superseded: make(chan struct{}), byKey: map[string]*experiments.Experiment{},
	}
	snapshot := experiments.Snapshot{Epoch: revision.Epoch, Revision: revision.Number, Experiments: []experiments.Entry{}}
	for i, key := range slices.Sorted(maps.Keys(documents)) {
		if err := json.Unmarshal(documents[key], &v.All[i]); err != nil {
			return nil, fmt.Errorf("read the stored experiment %s: %w", key, err)
		}
		v.byKey[key] = &v.All[i]
		snapshot.Experiments = append(snapshot.Experiments, v.All[i].Entry())
	}
	var err error
	if v.Decider, err = experiments.Compile(snapshot, now); err != nil {
		return nil, err
	}
	v.Snapshot, err = json.Marshal(snapshot)
	return v, err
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
