package tuning

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Every so many proposals go to the emptiest region, whatever the process believes:
	// one that is sure of a local optimum would otherwise never look elsewhere.
	exploreEvery = 7
	// So does any proposal whose expected improvement is under this share of the values' spread.
	negligible = 1e-5
	candidates = 600
	climbs     = 4
	climbSteps = 80
)

type scored struct {
	spot  spot
	score float64
}

func (s *Searcher) nextByImprovement(random *rand.Rand) spot {
	best, startingPoints := s.best(), min(2*len(s.axes)+2, 12)
	if best == nil || s.asked() < startingPoints || (s.asked()-startingPoints)%exploreEvery == exploreEvery-1 {
		return s.emptiest(random)
	}
	p := s.process().expecting(s.pending)
	incumbent, _ := p.predict(best.spot)
	for _, at := range s.pending {
		expected, _ := p.predict(at)
		incumbent = max(incumbent, expected)
	}
	judge := func(at spot) scored {
		if !s.open(at) {
			return scored{at, math.Inf(-1)}
		}
		mean, deviation := p.predict(at)
		return scored{at, logImprovement(mean-incumbent, deviation)}
	}
	starts := make([]scored, candidates)
	for i := range starts {
		if i%4 == 0 {
			starts[i] = judge(s.near(best.spot, 0.2*random.Float64(), random))
		} else {
			starts[i] = judge(s.draw(random))
		}
	}
	bestFirst := func(a, b scored) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(starts, bestFirst)
	for i := range climbs {
		for step, reach := 0, 0.1; step < climbSteps; step++ {
			if next := judge(s.near(starts[i].spot, reach, random)); next.score > starts[i].score {
				starts[i], reach = next, min(reach*1.5, 0.3)
			} else {
				reach *= 0.9
			}
		}
	}
	if top := slices.MinFunc(starts[:climbs], bestFirst); top.score > math.Log(negligible) {
		return top.spot
	}
	return s.emptiest(random)
}

// logImprovement is the log of the expected improvement, which itself underflows far from the best.
func logImprovement(lead, deviation float64) float64 {
	z, normal := lead/deviation, distuv.UnitNormal
	if z < -6 {
		return math.Log(deviation) + normal.LogProb(z) - 2*math.Log(-z)
	}
	return math.Log(deviation * (z*normal.CDF(z) + normal.Prob(z)))
}

// near steps every range by about reach, and now and then draws a choice afresh.
func (s *Searcher) near(from spot, reach float64, random *rand.Rand) spot {
	at := slices.Clone(from)
	for i := range at {
		if s.axes[i].Choices == nil {
			at[i] += reach * random.NormFloat64()
		} else if random.Float64() < 0.15 {
			at[i] = random.Float64()
		}
	}
	return s.axes.snap(at)
}

// emptiest picks among few draws, because the very farthest spot is always a corner.
func (s *Searcher) emptiest(random *rand.Rand) (farthest spot) {
	most := sameSpot
	for range 12 {
		at := s.draw(random)
		if distance, shunned := s.room(at); distance > most && !shunned {
			farthest, most = at, distance
		}
	}
	return farthest
}
