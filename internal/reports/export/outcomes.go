package export

import (
	"context"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// outcomeRows has the outcomes that the experiment reads, from each unit's exposure on. No metric's window or filter
// has been applied.
func outcomeRows(ctx context.Context, phase *plan.Phase, source Source) (rows, error) {
	q := join.New(phase).Query()
	if q.Outcomes == nil {
		return rows{}, &experiments.Error{Field: "rows", Message: phase.Experiment.Key + " reads no outcomes"}
	}
	nameOf := func(s *subject) string { return q.Outcomes[s.event.Stream-scan.FirstOutcome] }
	all := append(*sharedColumns(phase), column{name: "name", text: nameOf})
	all = append(all, eventColumns...)
	all = append(all,
		column{name: "value", number: func(s *subject) float64 {
			hasAmount := s.event.Flags.Has(event.HasValue) && !s.event.Flags.Has(event.NoAmount)
			return accumulate.Only(hasAmount, s.event.Value)
		}},
		column{name: "class", text: func(s *subject) string { return s.extra.Class }},
		column{name: weight.name, number: func(s *subject) float64 {
			return weight.number(s) * plan.Probability(s.extra.Probability).Weight()
		}})
	logged, err := source.OfOutcomes(ctx, q)
	all.addAttributes(logged)
	return rows{all, func(s *subject, write func(*subject) error) error {
		for outcome := range s.joiner.Outcomes() {
			s.setEvent(outcome)
			if err := write(s); err != nil {
				return err
			}
		}
		return nil
	}}, err
}
