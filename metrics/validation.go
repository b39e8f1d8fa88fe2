package metrics

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
)

// Split lists the rows to train on and the rows to test on, in rising order.
// No unit is on both sides. In a bootstrap, training rows repeat.
type Split struct{ Train, Test []int }

// Validation divides rows into splits. The same Seed gives the same splits.
type Validation struct {
	Rows  int
	Units Units
	// Strata, if set, gives each row's class, and each side gets its share of every
	// class. A unit with several classes goes by the rarest of them.
	Strata []int
	Seed   uint64
}

// Holdout yields one split that tests on the given share of the units.
func (v Validation) Holdout(share float64) (iter.Seq[Split], error) {
	order := slices.Concat(v.strata()...)
	tested := int(math.Round(share * float64(len(order))))
	if !(share > 0 && share < 1) || tested == 0 || tested == len(order) {
		return nil, fmt.Errorf("a share of %g of %d units leaves one side empty", share, len(order))
	}
	return v.splits(1, func(_ int, draws []int) {
		for i, unit := range order { // evenly spaced, so each stratum gives its share
			draws[unit] = 1 - ((i+1)*tested/len(order) - i*tested/len(order))
		}
	}), nil
}

// KFold yields k splits, in one of which each unit is tested.
func (v Validation) KFold(k int) (iter.Seq[Split], error) {
	return v.folds(slices.Concat(v.strata()...), k)
}

// LeaveOneOut yields a split for each unit, in order, that tests it alone.
func (v Validation) LeaveOneOut() (iter.Seq[Split], error) {
	order := make([]int, v.Units.count(v.Rows))
	for unit := range order {
		order[unit] = unit
	}
	return v.folds(order, max(2, len(order)))
}

func (v Validation) folds(order []int, k int) (iter.Seq[Split], error) {
	if k < 2 || k > len(order) {
		return nil, fmt.Errorf("cannot make %d folds of %d units; it takes from 2 folds to one a unit", k, len(order))
	}
	return v.splits(k, func(fold int, draws []int) {
		for i, unit := range order {
			draws[unit] = min(1, (i+k-fold)%k)
		}
	}), nil
}

// Bootstrap yields n splits. Each trains on as many units as there are, drawn
// with replacement, and tests on those never drawn: about 36.8% of them.
func (v Validation) Bootstrap(n int) (iter.Seq[Split], error) {
	strata := v.strata()
	if n < 1 || !slices.ContainsFunc(strata, func(units []int) bool { return len(units) > 1 }) {
		return nil, fmt.Errorf("cannot make %d bootstrap splits; it takes at least one, and two units in some class", n)
	}
	return v.splits(n, func(split int, draws []int) {
		random := rand.New(rand.NewPCG(v.Seed, uint64(split)+1))
		for again := true; again; again = !slices.Contains(draws, 0) { // a split must test something
			clear(draws)
			for _, units := range strata {
				for range units {
					draws[units[random.IntN(len(units))]]++
				}
			}
		}
	}), nil
}

// splits turns how often each unit trains into rows. A unit that does not is tested.
func (v Validation) splits(n int, draw func(split int, draws []int)) iter.Seq[Split] {
	return func(yield func(Split) bool) {
		draws := make([]int, v.Units.count(v.Rows))
		for i := range n {
			draw(i, draws)
			var s Split
			for row := range v.Rows {
				times := draws[v.Units.of(row)]
				if times == 0 {
					s.Test = append(s.Test, row)
				}
				for range times {
					s.Train = append(s.Train, row)
				}
			}
			if !yield(s) {
				return
			}
		}
	}
}

// strata returns the units of each class, shuffled.
func (v Validation) strata() (strata [][]int) {
	units := v.Units.count(v.Rows)
	classOf, known, rowsOf := make([]int, units), make([]bool, units), map[int]int{}
	if v.Strata != nil {
		requireSameLength(len(v.Strata), v.Rows)
	}
	for _, class := range v.Strata {
		rowsOf[class]++
	}
	for row, class := range v.Strata {
		if unit := v.Units.of(row); !known[unit] || cmp.Or(rowsOf[class]-rowsOf[classOf[unit]], cmp.Compare(class, classOf[unit])) < 0 {
			classOf[unit], known[unit] = class, true
		}
	}
	place := map[int]int{}
	for _, unit := range rand.New(rand.NewPCG(v.Seed, 0)).Perm(units) {
		at, seen := place[classOf[unit]]
		if !seen {
			at, place[classOf[unit]], strata = len(strata), len(strata), append(strata, nil)
		}
		strata[at] = append(strata[at], unit)
	}
	return strata
}
