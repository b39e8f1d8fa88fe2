// Package tuning searches a space of parameters for the best value of a costly,
// perhaps noisy objective: ask for a point, try it, and tell the result. It does no I/O.
package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

const maxParameters = 50

// Space names the parameters to search.
type Space map[string]Parameter

// Parameter is either a range, with both ends included, or a list of choices.
type Parameter struct {
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	// Log spreads the search evenly over orders of magnitude.
	Log     bool  `json:"log,omitempty"`
	Integer bool  `json:"integer,omitempty"`
	Choices []any `json:"choices,omitempty"`
}

// Point gives each parameter a value: a float64, an int64, or one of its choices.
type Point map[string]any

// Check returns an error that starts with the name of the parameter at fault.
func (s Space) Check() error {
	if len(s) == 0 || len(s) > maxParameters {
		return fmt.Errorf("a space needs from 1 to %d parameters", maxParameters)
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if err := s[name].check(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (p Parameter) check() error {
	if p.Choices != nil {
		switch {
		case p.Min != nil || p.Max != nil || p.Log || p.Integer:
			return errors.New("give either choices, or min and max")
		case len(p.Choices) == 0:
			return errors.New("choices is empty")
		}
		seen := map[string]bool{}
		for _, choice := range p.Choices {
			if seen[text(choice)] {
				return fmt.Errorf("the choice %s is listed twice", text(choice))
			}
			seen[text(choice)] = true
		}
		return nil
	}
	switch {
	case p.Min == nil || p.Max == nil:
		return errors.New("needs min and max, or choices")
	case !(*p.Min < *p.Max) || math.IsInf(*p.Max-*p.Min, 0):
		return errors.New("min must be under max, and both finite")
	case p.Log && *p.Min <= 0:
		return errors.New("a log scale needs a min over 0")
	case p.Integer && (*p.Min != math.Trunc(*p.Min) || *p.Max != math.Trunc(*p.Max) || max(-*p.Min, *p.Max) > 1<<52):
		return errors.New("an integer needs whole numbers for min and max")
	}
	return nil
}

func text(value any) string {
	encoded, _ := json.Marshal(value) // a value that JSON cannot hold matches no other
	return string(encoded)
}

// axis is a parameter as the searchers see it: every value has a place from 0 to 1.
type axis struct {
	name string
	Parameter
	low, high float64 // the ends, on the parameter's scale
}

// spot is a point as a place on each axis.
type spot []float64

type axes []axis

func newAxes(s Space) (all axes) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		a := axis{name: name, Parameter: s[name], low: -0.5, high: float64(len(s[name].Choices)) - 0.5}
		if a.Choices == nil {
			margin := 0.0
			if a.Integer {
				margin = 0.5 // so that the end values get a full share
			}
			a.low, a.high = a.scaled(*a.Min-margin), a.scaled(*a.Max+margin)
		}
		all = append(all, a)
	}
	return all
}

func (a *axis) scaled(x float64) float64 {
	if a.Log {
		return math.Log(x)
	}
	return x
}

// levels is how many values the axis has.
func (a *axis) levels() float64 {
	switch {
	case a.Choices != nil:
		return float64(len(a.Choices))
	case a.Integer:
		return *a.Max - *a.Min + 1
	}
	return math.Inf(1)
}

// number returns the value at a place, or the index of the choice there.
func (a *axis) number(place float64) float64 {
	x := a.low + place*(a.high-a.low)
	if a.Choices != nil {
		return max(0, min(math.Round(x), a.levels()-1))
	}
	if a.Log {
		x = math.Exp(x)
	}
	if a.Integer {
		x = math.Round(x)
	}
	return max(*a.Min, min(x, *a.Max))
}

func (a *axis) place(number float64) float64 { return (a.scaled(number) - a.low) / (a.high - a.low) }

// snap moves a spot, in place, to the nearest one that is a point of the space.
func (all axes) snap(s spot) spot {
	for i := range all {
		if s[i] = max(0, min(s[i], 1)); all[i].Choices != nil || all[i].Integer {
			s[i] = all[i].place(all[i].number(s[i]))
		}
	}
	return s
}

func (all axes) point(s spot) Point {
	p := Point{}
	for i, a := range all {
		switch x := a.number(s[i]); {
		case a.Choices != nil:
			p[a.name] = a.Choices[int(x)]
		case a.Integer:
			p[a.name] = int64(x)
		default: // without the noise of rounding, which would show as 0.30000000000000004
			short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 14, 64), 64)
			p[a.name] = max(*a.Min, min(short, *a.Max))
		}
	}
	return p
}

func (all axes) spot(p Point) (spot, error) {
	s := make(spot, len(all))
	for i, a := range all {
		value, given := p[a.name]
		x, err := strconv.ParseFloat(text(value), 64)
		inSpace := a.Choices == nil && err == nil && *a.Min <= x && x <= *a.Max
		if a.Choices != nil {
			x = float64(slices.IndexFunc(a.Choices, func(choice any) bool { return text(choice) == text(value) }))
			inSpace = x >= 0
		}
		if !given || !inSpace {
			return nil, fmt.Errorf("%s: %s is not in the space", a.name, text(value))
		}
		s[i] = a.place(x)
	}
	return s, nil
}

// gap is the distance along one axis. Choices have no order, so any two are 1 apart.
func (all axes) gap(i int, a, b spot) float64 {
	if all[i].Choices != nil && a[i] != b[i] {
		return 1
	}
	return a[i] - b[i]
}

func (all axes) distance(a, b spot) float64 {
	squares := 0.0
	for i := range all {
		gap := all.gap(i, a, b)
		squares += gap * gap
	}
	return math.Sqrt(squares)
}
