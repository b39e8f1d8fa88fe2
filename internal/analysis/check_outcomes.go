package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// The checks here suspect a loss: an outcome that never came, stopped coming, or counts for nobody. A metric without
// its events shows no harm, so it is withheld until they come, or someone accepts their absence.

const (
	// enoughExpected is how many events must be missing for their absence to be no chance.
	enoughExpected = 10
	// enoughToJudge is how many events must all be refused for that to seem wrong, and not just narrow.
	enoughToJudge = 100
)

// suspect adds a suspected loss to an observation, and withholds some metrics unless that loss has been accepted.
// details follow its message only in the check, and only until then.
func (f *facts) suspect(o *observation, id, message, details string, metrics []string) {
	_, accepted := f.events.accepted[id]
	o.losses = append(o.losses, report.Loss{ID: id, UnknownSize: true, Message: message, Accepted: accepted})
	o.count++
	if accepted {
		o.level = max(o.level, noted)
		details = "(Accepted.)"
	} else {
		o.level = biased
		o.metrics = append(o.metrics, metrics...)
	}
	o.text = strings.TrimSpace(o.text + " " + message + " " + details)
}

// readersOf lists the metrics that read an outcome.
func (f *facts) readersOf(outcome string) (metrics []string) {
	for _, finding := range f.findings {
		if slices.Contains(f.events.phase.Experiment.OutcomesOf(finding.Name), outcome) {
			metrics = append(metrics, finding.Name)
		}
	}
	return metrics
}

// decidingOutcomes is empty until a unit has been exposed.
func (f *facts) decidingOutcomes() []outcome {
	names := f.events.phase.DecidingOutcomes()
	return slices.DeleteFunc(slices.Clone(f.events.outcomes), func(o outcome) bool {
		return f.events.Units == 0 || !slices.Contains(names, o.name)
	})
}

func (f *facts) unseenOutcomes() (o observation) {
	const namesShown = 20
	for _, unseen := range f.decidingOutcomes() {
		if len(unseen.ByDay) > 0 {
			continue
		}
		seen := ""
		if names := unseen.specimen.Names; len(names) > 0 {
			seen = "Those that have are " + strings.Join(names[:min(len(names), namesShown)], ", ") + "."
		}
		message := fmt.Sprintf("No outcome named %q has ever come in.", unseen.name)
		f.suspect(&o, "unseen/"+unseen.name, message, seen, f.readersOf(unseen.name))
	}
	return o
}

func (f *facts) unmatchedOutcomes() (o observation) {
	e := f.events
	// The share that should match is that of the outcomes which do or, for want of any, the traffic.
	share := *e.phase.Experiment.Traffic
	var claimed, all int
	for _, other := range e.outcomes {
		if other.claimed > 0 {
			claimed += other.claimed
			all += other.SinceStart
		}
	}
	if all > 0 {
		share = min(1, float64(claimed)/float64(all))
	}
	for _, stray := range e.outcomes {
		if e.Units == 0 || stray.claimed > 0 || float64(stray.SinceStart)*share < enoughExpected {
			continue
		}
		details := ""
		if ids := stray.specimen; ids.Unit != "" {
			details = fmt.Sprintf("One has the unit %q, and an exposure has %q.", ids.Unit, ids.ExposedUnit)
		} else if n := e.ownership.NoPrediction; n > 0 {
			details = report.Agreeing(n, "outcome names", "outcomes name") +
				" only a request, and no prediction has it."
		}
		message := fmt.Sprintf("None of %s outcomes named %q belongs to an exposed unit.",
			report.Count(stray.SinceStart), stray.name)
		f.suspect(&o, "unmatched/"+stray.name, message, details, f.readersOf(stray.name))
	}
	return o
}

// unjoinedOutcomes finds an outcome that reaches its units, but none of their predictions.
func (f *facts) unjoinedOutcomes() (o observation) {
	for _, m := range f.events.Matches {
		readers := slices.DeleteFunc(f.readersOf(m.Outcome), func(metric string) bool { return !f.restsOn(m, metric) })
		if m.Found || m.Strays < enoughExpected || len(readers) == 0 {
			continue
		}
		message := fmt.Sprintf("None of %s outcomes named %q has the request of a prediction, which %s needs.",
			report.Count(m.Strays), m.Outcome, cmp.Or(m.Metric, "a label"))
		f.suspect(&o, "unjoined/"+m.Outcome+"/"+m.Metric, message, "", readers)
	}
	return o
}

// restsOn tells a reader that joins an outcome as the match does from one that reads it in another way.
func (f *facts) restsOn(m join.Match, reader string) bool {
	if m.Metric != "" {
		return slices.Contains(f.withRatios(m.Metric), reader)
	}
	_, isBusiness := f.events.phase.Experiment.BusinessMetric(reader)
	return !isBusiness
}

// emptyFilter withholds a metric whose filter can never be true. One that merely passes nothing may be of a rare harm.
func (f *facts) emptyFilter() (o observation) {
	for _, in := range f.events.Inputs {
		if !in.IsFiltered() {
			continue
		}
		o.level = max(o.level, well)
		at := slices.IndexFunc(f.events.outcomes, func(o outcome) bool { return o.name == in.Outcome })
		if at < 0 || in.Events == 0 {
			continue
		}
		for _, attributes := range f.events.outcomes[at].specimen.Attributes { // a test event may be among them
			in.Test(attributes)
		}
		if names := strings.Join(in.Untested, " and "); names != "" {
			message := fmt.Sprintf("%s filters on %s, which none of its %s events has, or only as another type.",
				in.Metric, names, report.Count(in.Events))
			f.suspect(&o, "filter/"+in.Metric+"/"+names, message, "", f.withRatios(in.Metric))
		} else if in.Passed == 0 && in.Events >= enoughToJudge {
			o.level = max(o.level, noted)
			o.count++
			o.text = strings.TrimSpace(fmt.Sprintf("%s None of %s events passes the filter of %s.",
				o.text, report.Count(in.Events), in.Metric))
		}
	}
	return o
}

// withRatios lists a business metric, and the ratios that it is a part of.
func (f *facts) withRatios(metric string) []string {
	names := []string{metric}
	for _, m := range f.events.phase.Experiment.Metrics {
		if m.Numerator == metric || m.Denominator == metric {
			names = append(names, m.Name)
		}
	}
	return names
}
