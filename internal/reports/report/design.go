package report

import "time"

// Design describes one that does not split by unit.
type Design struct {
	// Kind is shadow, cluster, switchback, interleaving or watch.
	Kind string `json:"kind"`
	By   string `json:"by,omitempty"`
	// Clusters lists the largest first. Unlisted counts any further ones, or further regions of the Schedule.
	Clusters []Cluster `json:"clusters,omitempty"`
	Schedule *Schedule `json:"schedule,omitempty"`
	Unlisted int       `json:"unlisted,omitempty"`
	Draft    *Draft    `json:"draft,omitempty"`
}

// Cluster is one that was randomised.
type Cluster struct {
	Key     string `json:"key"`
	Variant string `json:"variant"`
	Units   int    `json:"units"`
	// Value is its own of the primary, where that is a business mean or ratio.
	Value *float64 `json:"value,omitempty"`
}

// Schedule is a run of a switchback's blocks. First is the number of the one that begins at Start.
type Schedule struct {
	Start         time.Time `json:"start"`
	First         int       `json:"first"`
	BlockSeconds  float64   `json:"block_seconds"`
	BurnInSeconds float64   `json:"burn_in_seconds"`
	Regions       []Region  `json:"regions"`
}

// Region has, for each block, the place of its variant among the report's, or Uncounted.
type Region struct {
	Key      string `json:"key"`
	Variants []int  `json:"variants"`
}

// Uncounted marks a block that a pause cut into, or whose variant is not known.
const Uncounted = -1

// Draft counts an interleaving's lists. Its maps go by variant.
type Draft struct {
	// Lists leaves out the Pending ones, whose window is still open.
	Lists   int `json:"lists"`
	Pending int `json:"pending"`
	// Fallbacks counts those that were never shown, and are left out too.
	Fallbacks int `json:"fallbacks,omitempty"`
	// WentFirst counts those in which it had the first item that the rankers disagreed on.
	WentFirst map[string]int     `json:"went_first"`
	Credit    map[string]float64 `json:"credit"`
}
