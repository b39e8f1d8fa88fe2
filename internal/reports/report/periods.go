package report

import (
	"cmp"
	"math"
	"time"
)

// Period is a part of the phase with one set of weights. Its maps go by variant.
type Period struct {
	Period int       `json:"period"`
	Start  time.Time `json:"start"`
	// Elsewhere marks one that was recorded afterwards.
	Elsewhere bool               `json:"elsewhere,omitempty"`
	Shares    map[string]float64 `json:"shares"`
	// Units counts those that entered in it, with any that are left out.
	Units map[string]int `json:"units"`
}

// AllUnits counts those that entered any variant.
func (p Period) AllUnits() (units int) {
	for _, n := range p.Units {
		units += n
	}
	return units
}

// Thompson is what Thompson sampling makes of a report. Its maps go by variant, and are empty where the shares are to stay.
type Thompson struct {
	// Best is each one's chance of being so.
	Best   map[string]float64 `json:"chance_of_best,omitempty"`
	Next   map[string]float64 `json:"next_shares,omitempty"`
	Reason string             `json:"reason"`
}

// ControlValue is the one that a treatment is set against.
func (r *Report) ControlValue(m Metric, treatment string) Number {
	if c := m.Comparisons[treatment]; c != nil && c.ControlUnits != nil {
		return *cmp.Or(c.ControlValue, new(Number(math.NaN()))) // null is read as nil
	}
	return m.Values[r.Control].Value
}
