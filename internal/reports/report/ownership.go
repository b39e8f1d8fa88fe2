package report

// UnmatchedOutcomes is the only check whose message holds ids of units.
const UnmatchedOutcomes = "unmatched_outcomes"

// Ownership counts how outcomes found a unit that they did not name.
type Ownership struct {
	// ThroughLinks counts the outcomes since a unit's exposure that came under an id which is linked to it.
	ThroughLinks int `json:"through_links"`
	// LinkedIDs counts the ids that are linked to an exposed unit. SharedIDs are those that belong to several.
	LinkedIDs int `json:"linked_ids"`
	SharedIDs int `json:"shared_ids"`
	// These count the outcomes that name only a request, and are left out.
	NoPrediction int `json:"no_prediction"`
	SeveralUnits int `json:"several_units"`
}

// States puts each served prediction under the first that fits: pending, labelled, late, censored, unlabelled.
type States struct {
	Labelled   int `json:"labelled"`
	Pending    int `json:"pending"`
	Late       int `json:"late"`
	Censored   int `json:"censored"`
	Unlabelled int `json:"unlabelled"`
}
