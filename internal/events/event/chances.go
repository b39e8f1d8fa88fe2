package event

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// An outcome's probability and a prediction's scores or teams are kept among its attributes, under these names. So no stored format has to know them.
const (
	ProbabilityAttribute = "(probability)"
	ScoresAttribute      = "(scores)"
	TeamsAttribute       = "(teams)"
)

// ownFields has the member in JSON of each.
var ownFields = map[string]string{ProbabilityAttribute: "probability", ScoresAttribute: "scores", TeamsAttribute: "teams"}

const (
	// maxOwnBytes fits a text in the spool.
	maxOwnBytes = 60_000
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

// SetProbability must follow any other attributes.
func (e *Event) SetProbability(p float64) error {
	e.Flags, e.Attributes = e.Flags|Sampled, append(e.Attributes, Attribute{ProbabilityAttribute, strconv.FormatFloat(p, 'g', -1, 64)})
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

// SetScores must follow any other attributes. A prediction with no class takes the likeliest.
func (e *Event) SetScores(byClass map[string]float64) error {
	classes, text := slices.Sorted(maps.Keys(byClass)), []byte{'{'}
	var scores []float64
	for i, class := range classes {
		if err := CheckText("scores", class, true); err != nil {
			return fault("scores", "a class %s", AsError(err).Message)
		}
		scores, text = append(scores, byClass[class]), strconv.AppendFloat(append(AppendString(appendSeparator(text, i), class), ':'), byClass[class], 'g', -1, 64)
	}
	if len(classes) > known.MaxScoredClasses || len(text) >= maxOwnBytes {
		return fault("scores", "has more than %d classes or %d bytes", known.MaxScoredClasses, maxOwnBytes)
	}
	if err := Rescale(slices.Clone(scores)); err != nil {
		return err
	}
	if e.Attributes = append(e.Attributes, Attribute{ScoresAttribute, string(append(text, '}'))}); e.Class == "" {
		e.Class = Likeliest(classes, scores)
	}
	return nil
}

// ReadScores calls each for the members of an object of numbers.
func ReadScores(d *jx.Decoder, each func(class []byte, score float64) error) error {
	if d.Next() != jx.Object {
		return fault("", `must be an object such as {"cat": 0.7, "dog": 0.3}`)
	}
	return d.ObjBytes(func(d *jx.Decoder, class []byte) error {
		var score float64
		if err := readFloat(d, &score); err != nil {
			return fault("", "must give each class a number")
		}
		return each(class, score)
	})
}

// ScoresOf reads such an object whole.
func ScoresOf(d *jx.Decoder) (map[string]float64, error) {
	scores := map[string]float64{}
	return scores, ReadScores(d, func(class []byte, score float64) error {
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
	r.probability = new(float64)
	return readFloat(d, r.probability)
}

// keepChances moves them among the attributes.
func (r *Received) keepChances() error {
	switch {
	case r.probability != nil:
		return r.SetProbability(*r.probability)
	case r.teams != nil && r.scores != nil:
		return fault("teams", "are of a ranking, which has no scores")
	case r.teams != nil:
		return r.setTeams(len(r.teams), func(place int) string { return r.teams[place] })
	case r.scores != nil:
		return r.SetScores(r.scores)
	}
	return nil
}

// splitAttributes returns the sender's, and then any that stands for a field.
func (e *Event) splitAttributes() (senders, own []Attribute) {
	if last := len(e.Attributes) - 1; last >= 0 && e.Type != Exposure && ownFields[e.Attributes[last].Name] != "" {
		return e.Attributes[:last], e.Attributes[last:]
	}
	return e.Attributes, nil
}
