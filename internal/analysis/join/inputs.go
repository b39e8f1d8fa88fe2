package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Input counts what a metric was given, where that could make it measure something else than is meant.
type Input struct {
	Metric, Outcome string
	// Dividing names a ratio of which this count is the denominator.
	Dividing string
	// Of its Events since the exposures, some Passed its filter, and of those some were Zeros.
	Events, Passed, Zeros int
	// Untested has the attributes of its filter that no event has had with a type that the filter can test.
	Untested []string

	tally tally
}

func (j *Joiner) newInputs() (inputs []Input) {
	metrics := j.phase.Experiment.Metrics
	for _, m := range metrics {
		in := Input{Metric: m.Name, Outcome: m.Outcome}
		dividing := slices.IndexFunc(metrics, func(r experiments.Metric) bool { return r.Denominator == m.Name })
		if dividing >= 0 && m.Kind == experiments.Count {
			in.Dividing = metrics[dividing].Name
		}
		if in.Dividing == "" && m.Where == "" {
			continue
		}
		in.tally = j.newTally(m)
		if in.IsFiltered() {
			in.Untested = slices.Clone(in.tally.where.names)
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// IsFiltered reports whether the metric has a where.
func (in *Input) IsFiltered() bool { return in.tally.where != nil }

// Test takes from Untested what one more event lets the filter test. Its attributes follow Query.OfOutcomes.
func (in *Input) Test(attributes []string) {
	if len(in.Untested) == 0 {
		return
	}
	f := in.tally.where
	f.read(0, attributes)
	in.Untested = slices.DeleteFunc(in.Untested, func(name string) bool { return f.rule.CanTest(name, f.attrs) })
}

// countInputs takes the unit's outcomes since its exposure.
func (j *Joiner) countInputs(since int64) {
	for _, stream := range j.streams[scan.FirstOutcome:] {
		for _, r := range stream {
			if r.Extra != 0 && j.extras[r.Extra].LinkedAt != 0 && r.Time >= since {
				j.faults.LinkedOutcomes++
			}
		}
	}
	for i := range j.faults.Inputs {
		in := &j.faults.Inputs[i]
		for _, r := range between(j.streams[in.tally.stream], since, plan.Forever) {
			in.Events++
			in.Test(j.extras[r.Extra].Attributes)
			if !j.passes(in.tally.where, r) {
				continue
			}
			in.Passed++
			if r.Value == 0 {
				in.Zeros++
			}
		}
	}
}

func (in *Input) merge(other Input) {
	in.Events += other.Events
	in.Passed += other.Passed
	in.Zeros += other.Zeros
	wasTested := func(name string) bool { return !slices.Contains(other.Untested, name) }
	in.Untested = slices.DeleteFunc(in.Untested, wasTested)
}
