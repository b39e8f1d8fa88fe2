package event

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Score is a classifier's probability of one class.
type Score struct {
	Class string
	Value float64
}

const (
	// scoresTolerance allows for scores that were rounded.
	scoresTolerance = 0.001
	// leastProbability keeps a weight's square within a float.
	leastProbability = 1e-12
)

// CheckProbability is for the chance with which a row was chosen for a label.
func CheckProbability(p float64) error {
	if !(p >= leastProbability && p <= 1) {
		return fault("probability", "must be over 0 and at most 1, not %g", p)
	}
	return nil
}

// SetProbability gives an outcome its Probability, or says what is wrong with it.
func (e *Event) SetProbability(p float64) error {
	e.Probability = p
	return CheckProbability(p)
}

// Rescale makes a classifier's scores add up to exactly 1, or says why they are no probabilities.
func Rescale(scores []float64) error {
	total := 0.0
	for _, score := range scores {
		if total += score; !(score >= 0) {
			return fault("scores", "must be probabilities, and one is %g", score)
		}
	}
	if !(math.Abs(total-1) <= scoresTolerance+1e-12) {
		return fault("scores", "must be probabilities that add up to 1, not to %.6g", total)
	}
	for i := 0; i < len(scores) && math.Abs(total-1) > 1e-12; i++ { // a rounding error must not break a tie between rows
		scores[i] /= total
	}
	return nil
}

// Likeliest returns the class with the highest score, and of several the first by name.
func Likeliest(classes []string, scores []float64) string {
	best := 0
	for i, score := range scores {
		if score > scores[best] || score == scores[best] && classes[i] < classes[best] {
			best = i
		}
	}
	return classes[best]
}

// SetScores gives a prediction its Scores, or says what is wrong with them. One with no class takes the likeliest.
func (e *Event) SetScores(byClass map[string]float64) error {
	if len(byClass) > known.MaxScoredClasses {
		return fault("scores", "has more than %d classes", known.MaxScoredClasses)
	}
	classes := slices.Sorted(maps.Keys(byClass))
	scores := make([]Score, len(classes))
	values := make([]float64, len(classes))
	for i, class := range classes {
		if err := CheckText("scores", class, true); err != nil {
			return fault("scores", "a class %s", AsError(err).Message)
		}
		values[i] = byClass[class]
		scores[i] = Score{Class: class, Value: values[i]}
	}
	if err := Rescale(slices.Clone(values)); err != nil {
		return err
	}
	e.Scores = scores
	if e.Class == "" {
		e.Class = Likeliest(classes, values)
	}
	return nil
}

// AppendScores appends them as a JSON object.
func AppendScores(dst []byte, scores []Score) []byte {
	dst = append(dst, '{')
	for i, score := range scores {
		dst = append(AppendString(appendSeparator(dst, i), score.Class), ':')
		dst = strconv.AppendFloat(dst, score.Value, 'g', -1, 64)
	}
	return append(dst, '}')
}

// ScoresOf reads a JSON object of numbers.
func ScoresOf(d *jx.Decoder) (map[string]float64, error) {
	if d.Next() != jx.Object {
		return nil, fault("", `must be an object such as {"cat": 0.7, "dog": 0.3}`)
	}
	scores := map[string]float64{}
	return scores, d.ObjBytes(func(d *jx.Decoder, class []byte) error {
		var score float64
		if err := readFloat(d, &score); err != nil {
			return fault("", "must give each class a number")
		}
		if _, repeated := scores[string(class)]; repeated || len(scores) > known.MaxScoredClasses {
			return fault("", "must list each of at most %d classes once", known.MaxScoredClasses)
		}
		scores[string(class)] = score
		return nil
	})
}

func readScores(r *Received, d *jx.Decoder) (err error) {
	r.scores, err = ScoresOf(d)
	return err
}

func readProbability(r *Received, d *jx.Decoder) error {
	var p float64
	if err := readFloat(d, &p); err != nil {
		return err
	}
	if err := r.SetProbability(p); err != nil {
		return fault("", "%s", AsError(err).Message)
	}
	return nil
}
