package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// AutoPause is the action under which the daily job pauses an experiment, on a rollback or an alarm.
const AutoPause = "auto_pause"

// Entry is one version in an experiment's history.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Author  string    `json:"author"`
	Action  string    `json:"action"`
	// Reason says why the daily job acted.
	Reason string `json:"reason,omitempty"`
	// Changes are against the version before. They are worked out when read.
	Changes []Change `json:"changes,omitzero"`
	// Experiment lists only the phases that this version could change: the latest, and any that it closed.
	Experiment json.RawMessage `json:"experiment"`
}

// markedEntry is an Entry with the Mark of its request.
type markedEntry struct {
	Entry
	Mark string `json:"mark,omitempty"`
}

// stored returns the entry as the store keeps it: without the phases that had closed before this version.
func (h Entry) stored(mark string, old *experiments.Experiment, next experiments.Experiment) (document []byte, err error) {
	if old != nil {
		next.Phases = next.Phases[max(0, old.Phase-1):]
	}
	if h.Experiment, err = json.Marshal(next); err != nil {
		return nil, err
	}
	return json.Marshal(markedEntry{h, mark})
}

// Repeats reports whether an experiment's latest version came of a request with the same Mark.
func (c *Catalog) Repeats(ctx context.Context, r Request) bool {
	var latest markedEntry
	documents, err := c.Store.History(ctx, r.Key)
	return err == nil && len(documents) > 0 && json.Unmarshal(documents[len(documents)-1], &latest) == nil && latest.Mark == r.Mark && r.Mark != ""
}

// Version returns an experiment as it once was, but for its earlier phases.
func (c *Catalog) Version(ctx context.Context, e experiments.Experiment, version int) (then experiments.Experiment, err error) {
	if version == e.Version {
		return e, nil
	}
	documents, err := c.Store.History(ctx, e.Key)
	if err != nil {
		return then, fmt.Errorf("read the history of %s: %w", e.Key, err)
	}
	for _, document := range slices.Backward(documents) {
		var h Entry
		if json.Unmarshal(document, &h) == nil && h.Version == version {
			err = json.Unmarshal(h.Experiment, &then)
			return then, err
		}
	}
	return then, &VersionError{e.Key, e.Version}
}

// Change is one field's old and new value, as JSON; null where there is none.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}

func (c Change) String() string {
	switch {
	case c.From == nil:
		return fmt.Sprintf("+ %s: %s", c.Field, c.To)
	case c.To == nil:
		return fmt.Sprintf("- %s: %s", c.Field, c.From)
	}
	return fmt.Sprintf("~ %s: %s -> %s", c.Field, c.From, c.To)
}

// History returns every version of an experiment, oldest first.
func (c *Catalog) History(ctx context.Context, key string) ([]Entry, error) {
	documents, err := c.Store.History(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", key, err)
	}
	entries, before, openPhase := make([]Entry, len(documents)), json.RawMessage("{}"), 0
	for i, document := range documents {
		h := &entries[i]
		if err := json.Unmarshal(document, h); err != nil {
			return nil, fmt.Errorf("read the history of %s: %w", key, err)
		}
		h.editPhases(func(latest int, phases []json.RawMessage) []json.RawMessage {
			own := min(len(phases), max(latest-openPhase+1, 1)) // an experiment that Redis evicted begins again at 0
			openPhase = latest
			return phases[len(phases)-own:]
		})
		h.Changes, before = Diff(before, h.Experiment), h.Experiment
	}
	return entries, nil
}

// WithAllPhases gives each version of a history the earlier phases too. Together they grow with the square of the phases, so it holds one at a time.
func WithAllPhases(history []Entry) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		all := []json.RawMessage{}
		for _, h := range history {
			h.editPhases(func(latest int, own []json.RawMessage) []json.RawMessage {
				all = append(all[:min(len(all), latest-len(own))], own...)
				return all
			})
			if !yield(h) {
				return
			}
		}
	}
}

// editPhases replaces the list of phases, given the number of the latest, and leaves the other fields as they were written.
func (h *Entry) editPhases(edit func(latest int, phases []json.RawMessage) []json.RawMessage) {
	var (
		fields map[string]json.RawMessage
		latest int
		phases []json.RawMessage
	)
	if errors.Join(json.Unmarshal(h.Experiment, &fields), json.Unmarshal(fields["phase"], &latest), json.Unmarshal(fields["phases"], &phases)) == nil {
		fields["phases"] = encode(edit(latest, phases))
		h.Experiment = encode(fields)
	}
}

// Diff lists what differs between two experiments in JSON, but for the server's bookkeeping.
func Diff(before, after json.RawMessage) []Change {
	decode := func(document json.RawMessage) (fields map[string]any) {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		_ = decoder.Decode(&fields) // it was written by encoding/json
		if phases, _ := fields["phases"].([]any); len(phases) > 0 {
			latest := phases[len(phases)-1].(map[string]any)
			fields["start"] = latest["start"]
			if periods, _ := latest["periods"].([]any); len(periods) > 0 {
				fields["first"], fields["weights"] = periods[0].(map[string]any)["weights"], periods[len(periods)-1].(map[string]any)["weights"]
			}
		}
		delete(fields, "version")
		delete(fields, "phases")
		return fields
	}
	was, is := decode(before), decode(after)
	if was["weights"] == nil && is["weights"] != nil { // the first reweight
		was["weights"] = is["first"]
	}
	delete(was, "first")
	delete(is, "first")
	return diff([]Change{}, "", was, is)
}

func diff(changes []Change, path string, before, after any) []Change {
	oldFields, wasObject := before.(map[string]any)
	newFields, isObject := after.(map[string]any)
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	switch {
	case wasObject && isObject:
		names := slices.Concat(slices.Collect(maps.Keys(oldFields)), slices.Collect(maps.Keys(newFields)))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			changes = diff(changes, strings.TrimPrefix(path+"."+name, "."), oldFields[name], newFields[name])
		}
	case len(oldList) > 0 && len(oldList) == len(newList):
		for i := range oldList {
			changes = diff(changes, fmt.Sprintf("%s[%d]", path, i), oldList[i], newList[i])
		}
	case !reflect.DeepEqual(before, after):
		changes = append(changes, Change{path, encode(before), encode(after)})
	}
	return changes
}

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // rules are full of < and >
	_ = encoder.Encode(value)    // it came from JSON
	return bytes.TrimSpace(text.Bytes())
}
