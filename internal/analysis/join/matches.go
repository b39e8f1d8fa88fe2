package join

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Match says whether an outcome that is read by request ever finds its prediction. If none does, each request seems to
// have had no outcome, which a default label or a sum takes for a zero.
type Match struct {
	Outcome string
	// Metric is the business metric that reads the outcome, or empty where the model reads it as a label.
	Metric string
	// Found is set by the first outcome that has a prediction. Until then, Strays counts them all.
	Found  bool
	Strays int

	stream int
}

func (j *Joiner) newMatches() (matches []Match) {
	e := j.phase.Experiment
	if j.model != nil && !j.model.byUnit {
		for _, outcome := range e.Model.LabelOutcomes() {
			matches = append(matches, Match{Outcome: outcome, stream: j.streamOf(outcome, 0)})
		}
	}
	for _, m := range e.Metrics {
		if m.By == experiments.ByRequest && m.Kind != experiments.Ratio {
			matches = append(matches, Match{Outcome: m.Outcome, Metric: m.Name, stream: j.streamOf(m.Outcome, 0)})
		}
	}
	return matches
}

// findMatches takes the unit's outcomes since its exposure.
func (j *Joiner) findMatches() {
	for i := range j.faults.Matches {
		m := &j.faults.Matches[i]
		if m.Found {
			continue
		}
		outcomes := between(j.streams[m.stream], j.exposure.Time-plan.Skew, plan.Forever)
		if len(outcomes) == 0 {
			continue
		}
		j.seen.reset()
		for _, prediction := range j.streams[scan.Predictions] {
			j.seen.getOrAdd(j.keyFor(m, prediction), 0)
		}
		for _, outcome := range outcomes {
			if _, m.Found = j.seen.get(j.keyFor(m, outcome)); m.Found {
				break
			}
			m.Strays++
		}
	}
}

// keyFor returns what a prediction and its outcome have in common.
func (j *Joiner) keyFor(m *Match, r *scan.Row) uint64 {
	if m.Metric == "" {
		return j.model.subject(r)
	}
	return r.Request
}

func (m *Match) merge(other Match) {
	m.Found = m.Found || other.Found
	m.Strays += other.Strays
}
