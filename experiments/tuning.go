package experiments

import (
	"encoding/json"
	"slices"
)

// Tuning has the service generate an experiment's treatments, round by round,
// in search of the parameters that do best on the primary metric.
type Tuning struct {
	// Space is the JSON of a tuning.Space.
	Space json.RawMessage `json:"space"`
	// Method is grid, random or, by default, bayes.
	Method string `json:"method,omitempty"`
	// Arms and Days are for each round; default 4 and 7.
	Arms int `json:"arms,omitempty"`
	Days int `json:"days,omitempty"`
	// Rounds counts those that search; default 5. One more tests the best point.
	Rounds int    `json:"rounds,omitempty"`
	Seed   uint64 `json:"seed,omitempty"`
	// Auto lets the daily job open each next round.
	Auto bool `json:"auto,omitempty"`
}

const maxRounds = 50

func (t Tuning) withDefaults() *Tuning {
	fill(&t.Method, "bayes")
	fill(&t.Arms, 4)
	fill(&t.Days, 7)
	fill(&t.Rounds, 5)
	return &t
}

func (c *checker) tuning(t *Tuning, policy Policy) {
	c.require(json.Valid(t.Space), "tuning.space", "is required")
	c.require(slices.Contains([]string{"grid", "random", "bayes"}, t.Method), "tuning.method", "%q is not grid, random or bayes", t.Method)
	c.require(t.Arms >= 1 && t.Arms < maxVariants, "tuning.arms", "must be from 1 to %d", maxVariants-1)
	c.require(t.Days >= 1, "tuning.days", "must be at least 1")
	c.require(t.Rounds >= 1 && t.Rounds <= maxRounds, "tuning.rounds", "must be from 1 to %d", maxRounds)
	c.require(policy.Method != Hybrid, "decision.method", "must be sequential with tuning: a round has no fixed end for a final look")
	c.require(policy.MaxTreatments == 0, "decision.max_treatments", "does not apply with tuning, which sets each round's treatments")
	c.require(policy.Primary != "", "decision.primary", "is required with tuning: it is what the search improves")
}

// keepsItsSearch refuses an edit after which the rounds so far would mean something else.
func (e Experiment) keepsItsSearch(edited Definition) error {
	if e.Phase > 0 && edited.Tuning != nil && (e.Tuning == nil || !same(e.Tuning.Space, edited.Tuning.Space) || e.Decision.Primary != edited.Decision.Primary) {
		return conflict("tuning", "the space and the primary metric of a search are fixed at the start; create a new experiment")
	}
	return nil
}
