package tuning

import (
	"math"
	"math/rand/v2"
	"slices"
)

// finestGrid is how many times the spacing is halved.
const finestGrid = 24

// coarseSizes gives each axis a number of values. A space that fits within the
// trials is covered whole; otherwise the ranges grow in turn up to half of them.
func (s *Searcher) coarseSizes() (sizes []int, total float64) {
	whole, budget := 1.0, float64(s.options.Trials)
	for total = 1; len(sizes) < len(s.axes); {
		a, size := &s.axes[len(sizes)], 2
		if a.Choices != nil {
			size = len(a.Choices)
		}
		sizes, total, whole = append(sizes, size), total*float64(size), whole*a.levels()
	}
	if whole > budget {
		budget /= 2
	}
	for grown := true; grown; {
		grown = false
		for i, size := range sizes {
			if larger := total / float64(size) * float64(size+1); float64(size) < s.axes[i].levels() && larger <= budget {
				sizes[i], total, grown = size+1, larger, true
			}
		}
	}
	return sizes, total
}

// coarsePlace spans a range from end to end, and gives a whole axis every value.
func (a *axis) coarsePlace(step, size int) float64 {
	switch {
	case a.Choices != nil:
		return a.place(float64(step))
	case float64(size) == a.levels():
		return a.place(*a.Min + float64(step))
	}
	return float64(step) / float64(size-1)
}

func (s *Searcher) nextOnGrid() spot {
	sizes, total := s.coarseSizes()
	// A grid too large for the trials is sampled, so that its first axes are not the only ones varied.
	sampled, random := total > float64(max(s.options.Trials, 1)), rand.New(rand.NewPCG(s.options.Seed, 0))
	for n := range int(min(total, float64(max(s.options.Trials, 1)))) {
		at, rest := make(spot, len(sizes)), n
		for i, size := range sizes {
			step := rest % size
			if rest /= size; sampled {
				step = random.IntN(size)
			}
			at[i] = s.axes[i].coarsePlace(step, size)
		}
		if s.open(s.axes.snap(at)) {
			return at
		}
	}
	best := s.best()
	for level := 1; best != nil && level <= finestGrid; level++ {
		for _, at := range s.neighbours(best.spot, sizes, math.Ldexp(1, -level)) {
			if s.open(s.axes.snap(at)) {
				return at
			}
		}
	}
	return nil
}

// neighbours steps from the centre along each range and then, among a few ranges, along the diagonals.
func (s *Searcher) neighbours(centre spot, sizes []int, spacing float64) []spot {
	var straight []spot
	all := []spot{centre}
	for i := range s.axes {
		if s.axes[i].Choices != nil {
			continue
		}
		moved := func(from spot) []spot {
			up, down, step := slices.Clone(from), slices.Clone(from), spacing/float64(sizes[i]-1)
			up[i], down[i] = from[i]+step, from[i]-step
			return []spot{up, down}
		}
		straight = append(straight, moved(centre)...)
		for _, from := range all {
			if len(all) < 27 {
				all = append(all, moved(from)...)
			}
		}
	}
	return append(straight, all[1:]...)
}
