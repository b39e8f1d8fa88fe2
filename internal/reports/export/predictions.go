package export

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// predictionRows has each served request's answer or, in a shadow test, all its answers. With onlyErrors it has every
// answer to the requests on which one is wrong.
func predictionRows(ctx context.Context, phase *plan.Phase, source Source, onlyErrors bool) (rows, error) {
	if phase.Experiment.Model == nil {
		return rows{}, &experiments.Error{Field: "rows", Message: phase.Experiment.Key +
			" has no model, so its report reads no answers; its outcomes have the requests"}
	}
	p := phase.Plan()
	all := append(*sharedColumns(phase), eventColumns...)
	all = append(all, answerAndLabel(p.Task)...)
	if onlyErrors {
		all = append(all, mistakeColumns(&p)...)
	}
	weightOfRow := func(s *subject) float64 { return weight.number(s) * s.request.Truth.Probability.Weight() }
	all = append(all,
		column{name: "state", text: stateOf},
		column{name: "fallback", number: func(s *subject) float64 { return accumulate.Indicator(s.answer.Fallback) }},
		column{name: weight.name, number: weightOfRow})
	if p.Judged {
		all = append(all, column{name: "judge", number: func(s *subject) float64 { return s.request.Judgement }})
	}
	logged, err := source.OfPredictions(ctx, join.New(phase).Query())
	if logged.HasScores {
		all = append(all, column{name: "scores", text: scoresOf})
	}
	all.addAttributes(logged)

	answersTo := func(r *plan.Request) []plan.Output {
		switch {
		case !r.Served || onlyErrors && !p.IsMistaken(r):
			return nil
		case onlyErrors || p.Design.Traits().ServesControl:
			return p.ComparedAnswers(r)
		}
		return r.Outputs[:1] // the served one
	}
	return rows{all, func(s *subject, write func(*subject) error) error {
		for i := range s.Requests {
			s.request = &s.Requests[i]
			for _, answer := range answersTo(s.request) {
				s.answer = &answer
				s.setEvent(s.joiner.Answer(s.answer))
				if err := write(s); err != nil {
					return err
				}
			}
		}
		return nil
	}}, err
}

func mistakeColumns(p *plan.Plan) columns {
	return columns{
		{name: "error", text: func(s *subject) string { return p.MistakeOf(s.answer, s.request).Name(p.Task) }},
		{name: "change", text: func(s *subject) string { return string(p.MistakeOf(s.answer, s.request).Change) }},
		{name: "served", number: func(s *subject) float64 {
			return accumulate.Indicator(!s.event.Flags.Has(event.Shadow))
		}},
	}
}

func scoresOf(s *subject) string {
	if len(s.extra.Scores) == 0 {
		return ""
	}
	return string(event.AppendScores(nil, s.extra.Scores))
}

func stateOf(s *subject) string {
	switch r := s.request; {
	case r.State == plan.Pending:
		return "pending"
	case r.State == plan.Labelled:
		return "labelled"
	case r.Late:
		return "late"
	case r.Censored:
		return "censored"
	}
	return "unlabelled"
}

func (s *subject) isLabelled() bool { return s.request.State == plan.Labelled }

func answerAndLabel(task known.Task) columns {
	switch task.Answer {
	case known.Class:
		return columns{
			{name: "class", text: func(s *subject) string { return s.answer.Class }},
			{name: "label", text: func(s *subject) string { return s.request.Truth.Class }},
		}
	case known.Items:
		return columns{
			{name: "items", text: func(s *subject) string { return list(true, s.extra.Texts.Items) }},
			{name: "label", text: func(s *subject) string {
				gains, _ := s.gains()
				return list(s.isLabelled(), gains)
			}},
			{name: "missed", text: func(s *subject) string {
				_, missed := s.gains()
				return list(s.isLabelled(), missed)
			}},
			{name: "missed.count", number: func(s *subject) float64 {
				_, missed := s.gains()
				unlisted := s.request.Truth.Unranked - len(s.request.Truth.BestUnranked)
				return accumulate.Only(s.isLabelled(), float64(len(missed)+unlisted))
			}},
		}
	}
	all := columns{{name: "score", number: func(s *subject) float64 { return s.answer.Score }}}
	if task.HasThreshold {
		positive := func(s *subject) float64 { return accumulate.Indicator(s.answer.Positive) }
		all = append(all, column{name: "positive", number: positive})
	}
	return append(all, column{name: "label", number: func(s *subject) float64 {
		if !s.isLabelled() {
			return math.NaN()
		}
		return s.request.Truth.Value
	}})
}

// gains gives that of each served item, and the highest of the relevant items that were not served.
func (s *subject) gains() (served, missed []float64) {
	left := map[uint64]float64{}
	for _, g := range s.request.Truth.Gains {
		left[g.Item] = g.Value
	}
	for _, item := range s.answer.Items {
		served = append(served, left[item])
		delete(left, item) // an item that is listed twice gains once
	}
	missed = slices.AppendSeq(slices.Clone(s.request.Truth.BestUnranked), maps.Values(left))
	missed = slices.DeleteFunc(missed, func(gain float64) bool { return gain == 0 })
	slices.SortFunc(missed, func(a, b float64) int { return cmp.Compare(b, a) })
	return served, missed
}
