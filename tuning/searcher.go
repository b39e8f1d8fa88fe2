package tuning

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Method is a way to search.
type Method string

// The methods.
const (
	// Grid covers the space with half the trials, then tries ever finer grids around the best point.
	Grid Method = "grid"
	// Random draws points uniformly.
	Random Method = "random"
	// Bayes fits a Gaussian process and goes by expected improvement.
	Bayes Method = "bayes"
)

// Options set up a search.
type Options struct {
	Method   Method
	Minimize bool
	// Trials is how many are planned. It sets the size of the first grid.
	Trials int
	// Seed makes a search repeatable: the same observations lead to the same next point.
	Seed uint64
}

// Observation is the result at one point.
type Observation struct {
	Point Point
	// Value is NaN for a trial that failed.
	Value float64
	// Noise is the value's standard error, where that is known.
	Noise float64
	// Infeasible marks a point that must not be chosen, whatever its value. The
	// search keeps away from such points, and from those that failed.
	Infeasible bool
}

func (o *Observation) usable() bool { return !o.Infeasible && !math.IsNaN(o.Value) }

// Searcher is not safe for concurrent use.
type Searcher struct {
	options  Options
	axes     axes
	observed []observed
	// pending has been asked for but not yet told.
	pending []spot
	fitted  *process
}

type observed struct {
	Observation
	spot spot
	// gain is the value, signed so that more is better.
	gain float64
}

// New checks the space and the method.
func New(space Space, o Options) (*Searcher, error) {
	if o.Method != Grid && o.Method != Random && o.Method != Bayes {
		return nil, fmt.Errorf("the method %q is not grid, random or bayes", o.Method)
	}
	if err := space.Check(); err != nil {
		return nil, err
	}
	return &Searcher{options: o, axes: newAxes(space)}, nil
}

// Ask returns a new point to try, or false when none is left. Ask again before
// telling to get a batch: its points keep away from each other.
func (s *Searcher) Ask() (Point, bool) {
	random := rand.New(rand.NewPCG(s.options.Seed, uint64(s.asked())))
	var next spot
	switch s.options.Method {
	case Grid:
		next = s.nextOnGrid()
	case Bayes:
		next = s.nextByImprovement(random)
	}
	if next == nil {
		next = s.anyNew(random)
	}
	if next == nil {
		return nil, false
	}
	s.pending = append(s.pending, next)
	return s.axes.point(next), true
}

// Tell records a result. The point need not have come from Ask, but must lie in the space.
func (s *Searcher) Tell(o Observation) error {
	at, err := s.axes.spot(o.Point)
	if err != nil {
		return err
	}
	if math.Abs(o.Value) > 1e150 || !(o.Noise >= 0 && o.Noise < 1e150) {
		return fmt.Errorf("the value %g or its noise %g is out of range", o.Value, o.Noise)
	}
	told := observed{o, at, o.Value}
	if s.options.Minimize {
		told.gain = -o.Value
	}
	s.pending = slices.DeleteFunc(s.pending, func(p spot) bool { return s.same(p, at) })
	s.observed, s.fitted = append(s.observed, told), nil
	return nil
}

// Best returns the best feasible observation, or false if there is none. Where
// values are noisy it goes by a smoothed value, so a lucky draw does not win by itself.
func (s *Searcher) Best() (Observation, bool) {
	if best := s.best(); best != nil {
		return best.Observation, true
	}
	return Observation{}, false
}

func (s *Searcher) best() (best *observed) {
	noisy, most := slices.ContainsFunc(s.observed, func(o observed) bool { return o.Noise > 0 }), math.Inf(-1)
	for i := range s.observed {
		o := &s.observed[i]
		if !o.usable() || slices.ContainsFunc(s.observed, func(other observed) bool { return other.Infeasible && s.same(other.spot, o.spot) }) {
			continue
		}
		gain := o.gain
		if noisy {
			gain, _ = s.process().predict(o.spot)
		}
		if gain > most {
			best, most = o, gain
		}
	}
	return best
}

func (s *Searcher) asked() int { return len(s.observed) + len(s.pending) }

const sameSpot = 1e-9

func (s *Searcher) same(a, b spot) bool { return s.axes.distance(a, b) < sameSpot }

// room returns the distance from a spot to the nearest one asked for, and whether to keep
// away from it because the nearest result, close by, was infeasible or failed.
func (s *Searcher) room(at spot) (distance float64, shunned bool) {
	distance = math.Inf(1)
	for i := range s.observed {
		if d := s.axes.distance(at, s.observed[i].spot); d < distance {
			distance, shunned = d, !s.observed[i].usable() && d < 0.25*math.Sqrt(float64(len(at)))
		}
	}
	for _, p := range s.pending {
		distance = min(distance, s.axes.distance(at, p))
	}
	return distance, shunned
}

func (s *Searcher) open(at spot) bool {
	distance, shunned := s.room(at)
	return distance >= sameSpot && !shunned
}

func (s *Searcher) draw(random *rand.Rand) spot {
	at := make(spot, len(s.axes))
	for i := range at {
		at[i] = random.Float64()
	}
	return s.axes.snap(at)
}

// anyNew settles for a shunned spot only when it finds no other.
func (s *Searcher) anyNew(random *rand.Rand) (fallback spot) {
	for range 1000 + 20*s.asked() {
		at := s.draw(random)
		if distance, shunned := s.room(at); distance >= sameSpot && !shunned {
			return at
		} else if distance >= sameSpot {
			fallback = at
		}
	}
	return fallback
}
