package join

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// requestInputs reads a prediction's attributes: its segments, and then its amount or its scores.
type requestInputs struct {
	segments  int
	hasAmount bool
	// classes has the place of each that is declared, or is nil.
	classes map[string]int
}

func newRequestInputs(m *experiments.Model) (in requestInputs, attributes []string) {
	in.segments, in.hasAmount, attributes = len(m.Segments), m.Amount != "", slices.Clone(m.Segments)
	switch {
	case in.hasAmount:
		attributes = append(attributes, m.Amount)
	case len(m.Classes) > 0:
		in.classes, attributes = map[string]int{}, append(attributes, event.ScoresAttribute)
		for place, class := range m.Classes {
			in.classes[class] = place
		}
	}
	return in, attributes
}

func (in *requestInputs) declares(class string) bool {
	_, declared := in.classes[class]
	return declared
}

func (in *requestInputs) describe(r *plan.Request, attributes []string) {
	for _, typed := range attributes[:in.segments] {
		r.Segments = append(r.Segments, event.Label(typed))
	}
	if in.hasAmount {
		r.Amount = math.NaN()
		// Money often travels as text.
		if amount, err := strconv.ParseFloat(event.Plain(attributes[in.segments]), 64); err == nil && amount >= 0 && amount <= event.MaxMagnitude {
			r.Amount = amount
		}
	}
}

var errUndeclared = errors.New("the class is not declared")

// scoresOf is nil unless a prediction has scores, and all are of declared classes. A fallback with none is sure of its class.
func (in *requestInputs) scoresOf(extra *scan.Extra, isFallback bool) []float64 {
	scores, text := make([]float64, len(in.classes)), extra.Attributes[in.segments]
	if place, declared := in.classes[extra.Class]; text == "" && isFallback && declared {
		scores[place] = 1
		return scores
	}
	err := event.ReadScores(jx.DecodeStr(text), func(class []byte, score float64) error {
		place, declared := in.classes[string(class)]
		if !declared {
			return errUndeclared
		}
		scores[place] = score
		return nil
	})
	if err != nil || event.Rescale(scores) != nil {
		return nil
	}
	return scores
}
