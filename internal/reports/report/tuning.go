package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Tuning is a search on live traffic, up to this report's round. Each round is a phase, or several if it was repeated.
type Tuning struct {
	Metric string `json:"metric"`
	// Round counts from 1. Rounds counts those planned, with the last.
	Round  int `json:"round,omitempty"`
	Rounds int `json:"rounds"`
	// Last is set in the round that tests the best point alone.
	Last   bool    `json:"last"`
	Trials []Trial `json:"trials"`
	// Best is the best so far that broke no guardrail, by a fit that a lucky draw does not win by itself.
	Best *Trial `json:"best,omitempty"`
	// ControlIsBest is set, in place of Best, while every point has done worse than the control.
	ControlIsBest bool `json:"control_is_best,omitempty"`
	// Next holds the treatments proposed for the next round, once this one is over. For one that is invalid, it holds the same again.
	Next []Candidate `json:"next,omitempty"`
}

// Candidate is a point, and the key of the variant that carries it.
type Candidate struct {
	Variant string         `json:"variant"`
	Params  map[string]any `json:"params"`
}

// Trial is how a point did against the control.
type Trial struct {
	Candidate
	Round int    `json:"round"`
	Diff  Number `json:"diff"`
	SE    Number `json:"se"`
	// Broken names the guardrails that it broke.
	Broken []string `json:"broken,omitempty"`
	// Invalid is set where the health of its round failed, so that the search passed over it.
	Invalid bool `json:"invalid,omitempty"`
}

// Parameter writes a parameter's value for people.
func Parameter(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case float64:
		if v != math.Trunc(v) {
			return fmt.Sprintf("%.4g", v)
		}
	}
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// Settings writes all of the parameters for people.
func (c Candidate) Settings() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		parts = append(parts, name+" "+Parameter(c.Params[name]))
	}
	return strings.Join(parts, ", ")
}
