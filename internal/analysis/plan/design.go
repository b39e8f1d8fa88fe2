package plan

import "github.com/evenhand-ab/evenhand/experiments"

// Design says how units came to be in their arms.
type Design uint8

// The designs.
const (
	// AB puts each unit in one arm, at random.
	AB Design = iota
	// Paired has every model answer the same requests.
	Paired
	// Clustered puts each cluster of units in one arm.
	Clustered
	// Switchback does so with each region's block of time. A unit is then one visitor in one of those.
	Switchback
	// Interleaved shows each unit both rankers' items.
	Interleaved
)

// DesignOf returns that of a definition.
func DesignOf(d experiments.Definition) Design {
	if d.Design == nil {
		return AB
	}
	return map[experiments.DesignKind]Design{experiments.Cluster: Clustered, experiments.Switchback: Switchback, experiments.Interleaving: Interleaved}[d.Design.Kind]
}

// HasClusters reports whether what was randomised holds many units.
func (d Design) HasClusters() bool { return d == Clustered || d == Switchback }

// Drawn names what was randomised, in the plural.
func (d Design) Drawn() string {
	switch d {
	case Clustered:
		return "clusters"
	case Switchback:
		return "blocks"
	}
	return "units"
}

// Least is how many of those an arm needs before its intervals are trusted to decide.
func (d Design) Least() int {
	if d.HasClusters() {
		return 10
	}
	return 100
}
