package join

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// input counts what a metric was given, where that could make it measure something else than is meant.
type input struct {
	metric string
	tally  tally
	// dividing names a ratio of which this count is the denominator.
	dividing string

	events, passed, zeros int
	// unseen has the attributes of its filter that no event has had.
	unseen []string
}

func (j *Joiner) newInputs() (inputs []input) {
	metrics := j.phase.Experiment.Metrics
	for _, m := range metrics {
		in := input{metric: m.Name}
		if at := slices.IndexFunc(metrics, func(ratio experiments.Metric) bool { return ratio.Denominator == m.Name }); at >= 0 && m.Kind == experiments.Count {
			in.dividing = metrics[at].Name
		}
		if in.dividing == "" && m.Where == "" {
			continue
		}
		in.tally = j.newTally(m)
		if in.tally.where != nil {
			for _, at := range in.tally.where.places {
				in.unseen = append(in.unseen, j.query.OfOutcomes[at])
			}
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// countInputs takes the unit's outcomes since its exposure.
func (j *Joiner) countInputs(since int64) {
	for stream := scan.FirstOutcome; stream < len(j.streams); stream++ {
		j.faults.claimed[stream] += len(j.streams[stream])
		for _, r := range j.streams[stream] {
			if r.Extra != 0 && j.extras[r.Extra].LinkedAt != 0 && r.Time >= since {
				j.faults.linkedOutcomes++
			}
		}
	}
	for i := range j.faults.inputs {
		in := &j.faults.inputs[i]
		for _, r := range between(j.streams[in.tally.stream], since, plan.Forever) {
			in.events++
			in.unseen = slices.DeleteFunc(in.unseen, func(name string) bool {
				return j.extras[r.Extra].Attributes[slices.Index(j.query.OfOutcomes, name)] != ""
			})
			if !j.passes(in.tally.where, r) {
				continue
			}
			if in.passed++; r.Value == 0 {
				in.zeros++
			}
		}
	}
}

func (in *input) merge(other input) {
	in.events, in.passed, in.zeros = in.events+other.events, in.passed+other.passed, in.zeros+other.zeros
	in.unseen = slices.DeleteFunc(in.unseen, func(name string) bool { return !slices.Contains(other.unseen, name) })
}

// enoughToJudge is how many events a filter must refuse before it seems wrong, and not just narrow.
const enoughToJudge = 100

func (f *Faults) inputChecks() (checks []report.Check) {
	var filters, counts []string
	for _, in := range f.inputs {
		switch {
		case in.tally.where == nil || in.events == 0:
		case len(in.unseen) > 0:
			filters = append(filters, fmt.Sprintf("%s filters on %s, which none of its %s events has.", in.metric, strings.Join(in.unseen, " and "), report.Count(in.events)))
		case in.passed == 0 && in.events >= enoughToJudge:
			filters = append(filters, fmt.Sprintf("None of %s events passes the filter of %s.", report.Count(in.events), in.metric))
		}
		if in.dividing != "" && in.zeros > 0 {
			counts = append(counts, fmt.Sprintf("%s divides by the count %s, which skips %s of value 0.", in.dividing, in.metric, report.Plural(in.zeros, "event")))
		}
	}
	if slices.ContainsFunc(f.inputs, func(in input) bool { return in.tally.where != nil }) {
		checks = append(checks, report.Counted("empty_filter", len(filters), 0, "Events have the attributes that metrics filter on.",
			strings.Join(filters, " ")+` Check the spelling and the type: "1" and "true" in quotes are text.`))
	}
	if counts != nil {
		checks = append(checks, report.Counted("skipped_zeros", len(counts), 0, "", strings.Join(counts, " ")+" For a mean over all events, use kind: mean."))
	}
	return checks
}
