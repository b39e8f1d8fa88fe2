package main

import (
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// fate is a life that has been lived.
type fate struct {
	life life
	ending
}

func (l life) meetFate(seed uint64) fate {
	l.seed = seed
	return fate{l, l.run()}
}

func (f fate) truth() truth       { return f.life.truthOn(f.day) }
func (f fate) ships() bool        { return f.decision() == report.Ship }
func (f fate) rollsBack() bool    { return f.decision() == report.Rollback }
func (f fate) endsHeld() bool     { return f.last.Verdict.Held }
func (f fate) hadAlarm() bool     { return f.firstAlarm > 0 }
func (f fate) contradicted() bool { return f.truth().contradicts(f.decision()) }

// isRight reports whether the life ends in the one of ship and rollback that the truth calls for.
func (f fate) isRight() bool { return f.isDecided() && !f.contradicted() }

func (f fate) describeFailure(row string) {
	if *showFailures {
		l := f.life
		fmt.Fprintf(os.Stderr, "%s: seed %d, %v for %d days, hazards %q. Truly %s; %s\n",
			row, l.seed, l.deciding(), l.days, l.hazards, f.truth(), f.ending)
	}
}

// isAskedFor applies the flags that narrow a study to the runs with a seed or a name.
func isAskedFor(seed uint64, name string) bool {
	return (*onlySeed == 0 || seed == *onlySeed) && strings.Contains(name, *onlyNamed)
}

// scenario is a row of a study: one kind of life, and how often something is so of it.
type scenario struct {
	name             string
	live             func(seed uint64) fate
	measured, beside func(fate) bool
	bound            bound
	// promised is NaN where the row only informs.
	promised float64
	// cost divides the runs of a scenario that is slow. Left at 0, it is 1.
	cost int
}

func (s scenario) costing(cost int) scenario {
	s.cost = cost
	return s
}

func (s scenario) atMost(share float64) scenario {
	s.promised = share
	return s
}

// asLimit is for what the manual says cannot be caught. It promises nothing.
func (s scenario) asLimit() scenario { return s.atMost(math.NaN()) }

// run returns a result with no runs if the flags leave the scenario none.
func (s scenario) run(runs int) result {
	runs = max(1, runs/max(1, s.cost), int(*onlySeed))
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		if !isAskedFor(seed, s.name) {
			return
		}
		f := s.live(seed)
		hit("lived", true)
		hit("measured", s.measured(f))
		hit("beside", s.beside(f))
		if s.bound != exact && s.measured(f) == (s.bound == upper) {
			f.describeFailure(s.name)
		}
	})
	return result{
		name: s.name, runs: int(math.Round(shares["lived"] * float64(runs))), bound: s.bound, promised: s.promised,
		measured: shares["measured"] / shares["lived"], beside: shares["beside"] / shares["lived"],
	}
}

func runRows(scenarios func() []scenario) func(runs int) []result {
	return func(runs int) (results []result) {
		for _, s := range scenarios() {
			if r := s.run(runs); r.runs > 0 {
				results = append(results, r)
			}
		}
		return results
	}
}

// fateOfFile reads a file with a true gain once.
func fateOfFile(f file) func(seed uint64) fate {
	return func(seed uint64) fate {
		return fate{life{seed: seed, primary: f.plan.Primary, gain: 1}, ending{last: f.once(seed)}}
	}
}
