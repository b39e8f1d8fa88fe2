// Package library holds the business metrics that are defined once, and used by many experiments.
package library

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Version is one state of a metric.
type Version struct {
	experiments.Metric
	// Number counts from 1.
	Number int       `json:"version"`
	Time   time.Time `json:"time"`
	Author string    `json:"author,omitempty"`
}

// Entry is a metric's latest version, and those before it.
type Entry struct {
	Version
	Earlier []Version `json:"earlier,omitempty"`
	// Applied is the metric as assign apply last found it in a file, or nil.
	Applied *experiments.Metric `json:"applied,omitempty"`
}

// Library has entries by name.
type Library map[string]Entry

// Next returns what saving a metric makes of an entry, which may be the zero one. The same metric again makes no new version.
func (e Entry) Next(m experiments.Metric, author string, now time.Time) (Entry, error) {
	if err := check(m); err != nil {
		return e, err
	}
	if maps.EqualFunc(meaningOf(m), meaningOf(e.Metric), sameJSON) {
		e.Better = cmp.Or(m.Better, e.Better)
		return e, nil
	}
	next := Entry{Version: Version{m, e.Number + 1, now.UTC(), author}, Applied: e.Applied}
	if next.Number > 1 {
		next.Earlier = append(slices.Clip(e.Earlier), e.Version)
	}
	return next, nil
}

// meaningOf returns a metric's fields with the direction that is assumed, since stating that one is no change.
func meaningOf(m experiments.Metric) fields {
	m.Better = cmp.Or(m.Better, experiments.Higher)
	return fieldsOf(m)
}

// check tries a metric in an experiment. What a ratio names is for the experiment that uses it to have.
func check(m experiments.Metric) error {
	if m.Use+m.UseOverrides != "" || m.UseVersion != 0 {
		return &experiments.Error{Field: "use", Message: "a metric of the library cannot use another"}
	}
	d := experiments.Definition{Key: "trial", Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}}, Metrics: []experiments.Metric{m}}
	if m.Trigger == experiments.Disagreement { // the model that it needs is for that experiment to have too
		d.Metrics[0].Trigger = ""
	}
	for _, name := range slices.Compact([]string{m.Numerator, m.Denominator}) {
		if name != "" && name != experiments.Requests && name != m.Name {
			d.Metrics = append(d.Metrics, experiments.Metric{Name: name, Kind: experiments.Sum, Outcome: name})
		}
	}
	_, err := experiments.New(d)
	if fault, ok := errors.AsType[*experiments.Error](err); ok {
		_, fault.Field, _ = strings.Cut(fault.Field, "].")
	}
	return err
}

// At returns one version.
func (e Entry) At(version int) (experiments.Metric, bool) {
	switch {
	case version == e.Number:
		return e.Metric, true
	case version >= 1 && version <= len(e.Earlier):
		return e.Earlier[version-1].Metric, true
	}
	return experiments.Metric{}, false
}

// Used lists the names that a definition uses, each once.
func Used(d experiments.Definition) (names []string) {
	for _, m := range d.Metrics {
		if m.Use != "" && !slices.Contains(names, m.Use) {
			names = append(names, m.Use)
		}
	}
	return names
}

// Resolve copies into a definition the metrics that it uses. Those that a started experiment has
// keep their version, and any other takes the latest. old is nil for a new experiment, or a new phase.
func (l Library) Resolve(d experiments.Definition, old *experiments.Experiment) (experiments.Definition, error) {
	d.Metrics = slices.Clone(d.Metrics)
	for i, m := range d.Metrics {
		if m.Use == "" {
			continue
		}
		entry, found := l[m.Use]
		version, started := entry.Number, -1
		if old != nil && old.Phase > 0 {
			started = slices.IndexFunc(old.Metrics, func(had experiments.Metric) bool { return had.Use == m.Use })
		}
		if started >= 0 {
			version = old.Metrics[started].UseVersion
		}
		base, kept := entry.At(version)
		if !found || !kept {
			if started >= 0 && m.Kind != "" {
				continue // the library has lost it, and the copy stands
			}
			return d, &experiments.Error{Field: fmt.Sprintf("metrics[%d].use", i), Message: fmt.Sprintf("the library has no metric %.100q; add it with PUT /v1/metrics/NAME, or under library in a file", m.Use)}
		}
		if m.Kind == "" && m.UseVersion != 0 && m.UseVersion != version {
			return d, &experiments.Error{Field: fmt.Sprintf("metrics[%d].use_version", i), Message: fmt.Sprintf(
				"is set by the service: a draft takes the latest, and a started experiment keeps its own. This one keeps version %d", version)}
		}
		own := entry.overrides(m)
		d.Metrics[i] = overridden(base, own)
		d.Metrics[i].Use, d.Metrics[i].UseVersion, d.Metrics[i].UseOverrides = m.Use, version, strings.Join(slices.Sorted(maps.Keys(own)), ",")
	}
	return d, nil
}

type fields = map[string]json.RawMessage

func fieldsOf(m experiments.Metric) (set fields) {
	document, _ := json.Marshal(m) // one that was read from JSON can be written
	_ = json.Unmarshal(document, &set)
	maps.DeleteFunc(set, func(_ string, value json.RawMessage) bool { return string(value) == `""` })
	return set
}

func sameJSON(a, b json.RawMessage) bool { return bytes.Equal(a, b) }

// overrides returns the fields that are a definition's own. In a copy that was read back and sent
// again, those are the ones that were so before, and those that differ from the version it was copied from, with null for any that it has dropped.
func (e Entry) overrides(m experiments.Metric) fields {
	own := fieldsOf(m)
	maps.DeleteFunc(own, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, "use") })
	if copied, found := e.At(m.UseVersion); found && m.Kind != "" {
		for name, value := range fieldsOf(copied) {
			if own[name] == nil && name != "better" { // which may have been stated since the copy was made
				own[name] = json.RawMessage("null")
			} else if sameJSON(own[name], value) && !slices.Contains(strings.Split(m.UseOverrides, ","), name) {
				delete(own, name)
			}
		}
	}
	return own
}

func overridden(base experiments.Metric, overrides fields) (m experiments.Metric) {
	all := fieldsOf(base)
	maps.Copy(all, overrides)
	maps.DeleteFunc(all, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	document, _ := json.Marshal(all)
	_ = json.Unmarshal(document, &m)
	return m
}

// Newer says which of a definition's metrics the library has changed since, or is empty.
func (l Library) Newer(d experiments.Definition) string {
	var newer []string
	for _, m := range d.Metrics {
		if latest := l[m.Use].Number; latest > m.UseVersion {
			newer = append(newer, fmt.Sprintf("%s is version %d of %s, which is now at %d", m.Name, m.UseVersion, m.Use, latest))
		}
	}
	if newer == nil {
		return ""
	}
	return "The library has newer metrics: " + strings.Join(newer, "; ") + ". A draft takes them when it is saved, and any other experiment at a restart."
}
