// Package merge lays an edit of a definition over an experiment that others may have changed since.
package merge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Side is one of the two whose changes are merged.
type Side bool

// The sides.
const (
	Edit Side = false
	Live Side = true
)

// Result has the value of the side that changed it, and in a conflict that of the winner.
type Result struct {
	Definition experiments.Definition
	// Reweighting is nil unless the edit changes the shares of a phase that has begun. It goes before the Definition.
	Reweighting *experiments.Reweighting
	Differences
}

// Differences are between an edit and what it was laid over. Conflicts were changed on both sides, and Kept only on the latter.
type Differences struct {
	Conflicts, Kept []Field
	winner          Side
}

type object = map[string]any

// identities names, for each list that is merged entry by entry, the member that tells its entries apart.
var identities = map[string]string{"variants": "key", "metrics": "name", "decision.guardrails": "metric"}

// isWhole is for objects that mean something only as they were written: a mixture of two is one that nobody tried.
func isWhole(path string) bool { return strings.HasSuffix(path, "].payload") || path == "tuning.space" }

// Definitions merges field by field. base is what the edit began from.
func Definitions(base, edited, live experiments.Definition, winner Side) (r Result, err error) {
	r.winner = winner
	merged, err := json.Marshal(r.merge("", treeOf(WithDefaults(base)), treeOf(WithDefaults(edited)), treeOf(WithDefaults(live))))
	if err == nil {
		err = json.Unmarshal(merged, &r.Definition)
	}
	return r, err
}

// WithDefaults writes them out as saving would, so that spelling one out is no change. The definition need not be valid.
func WithDefaults(d experiments.Definition) experiments.Definition {
	filled, _ := experiments.New(d) // saving the merged one will say what is wrong
	return filled.Definition
}

// Metric merges one of the library.
func Metric(base, edited, live experiments.Metric, winner Side) (merged experiments.Metric, d Differences) {
	d.winner = winner
	base, edited = higherKept(base, live), higherKept(edited, live)
	document, _ := json.Marshal(d.merge("", treeOf(base), treeOf(edited), treeOf(live))) // each field is a metric's own
	_ = json.Unmarshal(document, &merged)
	return merged, d
}

func treeOf(value any) (tree object) {
	document, _ := json.Marshal(value) // it was read from JSON
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

func (r *Differences) merge(path string, base, edited, live any) any {
	if reflect.DeepEqual(edited, live) {
		return live
	}
	if merged, divisible := r.mergeParts(path, base, edited, live); divisible {
		return merged
	}
	switch field := (Field{path, textOf(edited), textOf(live)}); {
	case reflect.DeepEqual(base, edited):
		r.Kept = append(r.Kept, field)
		return live
	case !reflect.DeepEqual(base, live):
		r.Conflicts = append(r.Conflicts, field)
		if r.winner == Live {
			return live
		}
	}
	return edited
}

func (r *Differences) mergeParts(path string, base, edited, live any) (merged any, divisible bool) {
	if identity, listed := identities[path]; listed {
		return r.mergeEntries(path, identity, base, edited, live)
	}
	b, _ := base.(object)
	e, editedIsObject := edited.(object)
	l, liveIsObject := live.(object)
	// Overrides are left out when there are none, which is no removal of what the other side adds.
	if path != "overrides" && (!editedIsObject || !liveIsObject || isWhole(path)) {
		return nil, false
	}
	members := object{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(e)), slices.Collect(maps.Keys(l)))))) {
		if value := r.merge(strings.TrimPrefix(path+"."+name, "."), b[name], e[name], l[name]); value != nil {
			members[name] = value
		}
	}
	return members, true
}

// mergeEntries keeps the experiment's order unless the edit has changed it.
func (r *Differences) mergeEntries(path, identity string, base, edited, live any) (merged any, divisible bool) {
	var orders [3][]string
	var entries [3]object
	for side, value := range []any{base, edited, live} {
		list, _ := value.([]any)
		entries[side] = object{}
		for _, entry := range list {
			id := fmt.Sprint(entry.(object)[identity])
			orders[side], entries[side][id] = append(orders[side], id), entry
		}
		if len(entries[side]) < len(list) {
			return nil, false
		}
	}
	order := slices.Concat(orders[1], orders[2])
	if slices.Equal(orders[0], orders[1]) {
		order = slices.Concat(orders[2], orders[1])
	}
	kept, done := []any{}, map[string]bool{}
	for _, id := range order {
		if done[id] {
			continue
		}
		done[id] = true
		if entry := r.merge(path+"["+id+"]", entries[0][id], entries[1][id], entries[2][id]); entry != nil {
			kept = append(kept, entry)
		}
	}
	return kept, true
}
