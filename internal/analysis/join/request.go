package join

import (
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// requestInputs reads a prediction's scores and its amount.
type requestInputs struct {
	hasAmount bool
	// classes has the place of each that is declared, or is nil.
	classes map[string]int
}

// newRequestInputs also returns the attributes that it reads. They come first among those of predictions.
func newRequestInputs(m *experiments.Model) (in requestInputs, attributes []string) {
	in.hasAmount = m.Amount != ""
	switch {
	case in.hasAmount:
		attributes = []string{m.Amount}
	case len(m.Classes) > 0:
		in.classes = map[string]int{}
		for place, class := range m.Classes {
			in.classes[known.ClassName(class)] = place
		}
	}
	return in, attributes
}

// attributesOf returns a prediction's, as plan.Request has them.
func (j *Joiner) attributesOf(prediction *scan.Row) []string {
	return j.extras[prediction.Extra].Attributes[j.firstAttribute:]
}

// attributesBehind returns those of the served request that an outcome names, or nil.
func (j *Joiner) attributesBehind(outcome *scan.Row) []string {
	if j.firstAttribute == len(j.query.OfPredictions) || outcome.Request == 0 {
		return nil
	}
	if at, found := j.servedAt.get(outcome.Request); found {
		return j.attributesOf(j.firstServed[at])
	}
	return nil
}

func (in *requestInputs) declares(class string) bool {
	_, declared := in.classes[known.ClassName(class)]
	return declared
}

func (in *requestInputs) describe(r *plan.Request, attributes []string) {
	if in.hasAmount {
		r.Amount = math.NaN()
		if amount, known := event.Amount(attributes[0]); known && amount >= 0 {
			r.Amount = amount
		}
	}
}

// scoresOf is nil unless a prediction has scores, and all are of declared classes. A fallback with none is sure of its class.
func (in *requestInputs) scoresOf(extra *scan.Extra, isFallback bool) []float64 {
	scores := make([]float64, len(in.classes))
	if place, declared := in.classes[known.ClassName(extra.Class)]; len(extra.Scores) == 0 && isFallback && declared {
		scores[place] = 1
		return scores
	}
	for _, score := range extra.Scores {
		place, declared := in.classes[known.ClassName(score.Class)]
		if !declared {
			return nil
		}
		scores[place] = score.Value
	}
	if event.Rescale(scores) != nil {
		return nil
	}
	return scores
}
