package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

type object = map[string]any

// experiment draws one in any state. The first two of a world are plain enough to be the others' holdouts.
func (d drawer) experiment(key string, isAnyKind bool, now time.Time) (experiments.Experiment, error) {
	fields := d.definition(key)
	if isAnyKind {
		maps.Copy(fields, d.kind(fields))
	}
	var definition experiments.Definition
	text, err := json.Marshal(fields)
	if err = errors.Join(err, json.Unmarshal(text, &definition)); err != nil {
		return experiments.Experiment{}, err
	}
	e, err := experiments.New(definition)
	if err != nil || d.oneIn(12) {
		return e, err
	}
	start := now.Add(-time.Duration(d.Int64N(int64(200 * time.Hour))))
	if d.oneIn(6) { // at the edge of the start, and of a block
		start = now.Add(pick(d, 0, -2*time.Hour) + pick[time.Duration](d, -1000, -1, 0, 1, 1000))
	}
	e, err = e.Start(start, now)
	for steps := d.IntN(3); err == nil && steps > 0; steps-- {
		if changed, refusal := d.change(e, now); refusal == nil {
			e = changed
		}
	}
	return e, err
}

func (d drawer) definition(key string) object {
	var variants []object
	for i := range 2 + d.IntN(3) {
		variants = append(variants, object{
			"key": []string{"control", "b", "ç", "d"}[i], "weight": pick(d, 1, 1, 0.3, 7, 1e-3),
			"payload": pick[any](d, nil, "text", 1.5, []int{i}, object{"model": i, "nested": object{"a": nil}}),
		})
	}
	fields := object{"key": key, "variants": variants, "traffic": pick(d, 1, 1, d.Float64(), 0)}
	for _, optional := range []object{
		{"eligibility": d.rule(d.IntN(3))},
		{"segments": []string{"a", "c.d"}},
		{"overrides": object{"qa": "b", "ü": "control"}},
		{"model": object{"threshold": 0.3}},
	} {
		if !d.oneIn(3) {
			maps.Copy(fields, optional)
		}
	}
	return fields
}

// kind returns the fields of a design, or of what only a split by unit may have.
func (d drawer) kind(fields object) object {
	variants, planned := fields["variants"].([]object), object{"planned_units": 40}
	switch d.IntN(10) {
	case 0:
		return object{"design": object{"kind": "cluster", "by": pick(d, "a", "c.d")}, "decision": planned}
	case 1:
		design := object{"kind": "switchback", "by": pick(d, "", "b"), "block": pick(d, "2h", "30m")}
		return object{"design": design, "decision": planned, "traffic": 1}
	case 2:
		return object{
			"design": object{"kind": "interleaving", "outcome": "click"}, "model": nil,
			"variants": []object{{"key": "control"}, {"key": "b"}},
		}
	case 3:
		return object{"design": object{"kind": "shadow"}, "model": object{}}
	case 4:
		return object{"design": object{"kind": "watch"}, "variants": variants[:1], "overrides": nil}
	case 5:
		return object{"sticky": true}
	case 6:
		triggered := object{"name": "m", "kind": "sum", "outcome": "o", "trigger": "disagreement"}
		return object{"model": object{}, "metrics": []object{triggered}}
	}
	from := d.Float64() / 2
	layer := object{"name": pick(d, "checkout", "search"), "from": from, "to": from + 0.5}
	return object{"layer": pick(d, layer, nil), "holdout": pick(d, "", "e0", "e1")}
}

// change may be refused, as a reweight of a design is.
func (d drawer) change(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
	last := e.Variants[len(e.Variants)-1].Key
	switch d.IntN(10) {
	case 0:
		return e.Pause(now)
	case 1:
		return e.Stop(pick(d, "", last), now)
	case 2:
		return e.StopAndWatch(last, experiments.Watching{Share: new(pick(d, 1, 0.4))}, time.Time{}, now)
	case 3:
		return e.Restart(e.Definition, now)
	}
	weights := map[string]float64{last: pick(d, 0, 0.2, 5)}
	changed, _, err := e.Reweight(experiments.Reweighting{Weights: weights}, now)
	return changed, err
}

func hasPattern(all experiments.Snapshot, key string) bool {
	for _, e := range all.Experiments {
		if e.Key == key {
			return strings.Contains(e.Eligibility, " matches ") || hasPattern(all, e.Holdout)
		}
	}
	return false
}

func (d drawer) unit() string {
	if d.oneIn(8) {
		return pick(d, "qa", "ü", "10", "9007199254740993", "用户", "👩‍🔬", `"\`, "a\x00b", strings.Repeat("é", 128))
	}
	return fmt.Sprint("user-", d.IntN(1e6))
}
