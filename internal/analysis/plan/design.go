package plan

import "github.com/evenhand-ab/evenhand/experiments"

// Design says how units came to be in their arms. Code that is not a design's own asks for its Traits.
type Design uint8

// The designs.
const (
	// AB puts each unit in one arm, at random.
	AB Design = iota
	// Paired has every model answer the same requests.
	Paired
	// Clustered puts each cluster of units in one arm.
	Clustered
	// WholeClusters is Clustered as a file has it: each cluster comes as one Unit, with all its rows.
	WholeClusters
	// Switchback puts each region's block of time in one arm. A Unit is then one visitor in one such block.
	Switchback
	// Interleaved shows each unit both rankers' items.
	Interleaved
	// Shadowed is Paired with live units, which are all served the control.
	Shadowed
	// Watched has one variant, and one Stretch of a Watch.
	Watched
)

// DesignTraits is what the plan, the verdict and the readers of a report need to know of a design.
type DesignTraits struct {
	// Kind is the design's name in a definition. It is empty where a definition has no design, and for files.
	Kind experiments.DesignKind
	// Drawn names what was randomised, in the plural. An arm needs Least of those before its intervals may decide.
	Drawn string
	Least int

	// HasClusters is set where what was randomised holds many units, so that errors go by cluster.
	HasClusters bool
	// HasBlocks is set where the variant changes with time. Only blocks that were served whole count, and their
	// means are always adjusted for region and time of day.
	HasBlocks bool
	// FixedSize is set where more days bring no more of what was randomised.
	FixedSize bool

	// SharesUnits is set where every arm is measured on the same units.
	SharesUnits bool
	// Blends is set where each unit is served a blend of the variants, so that it has none of its own. The one metric
	// is then the units' preference.
	Blends bool
	// ServesControl is set where no unit gets a treatment. Only the models' answers can then differ.
	ServesControl bool
	// IsAlone is set where there are no arms to compare, and the days that are read have others before them.
	IsAlone bool
}

// Below these sizes, an arm's intervals are not trusted to decide.
const (
	LeastUnits    = 100
	LeastClusters = 10
)

// DominantShare is the share of all units beyond which one cluster withholds every metric.
const DominantShare = 0.2

var designTraits = [...]DesignTraits{
	AB:     {Drawn: "units", Least: LeastUnits},
	Paired: {Drawn: "units", Least: LeastUnits, SharesUnits: true},
	Clustered: {
		Kind: experiments.Cluster, Drawn: "clusters", Least: LeastClusters, HasClusters: true, FixedSize: true,
	},
	WholeClusters: {Drawn: "clusters", Least: LeastClusters, HasClusters: true, FixedSize: true},
	Switchback: {
		Kind: experiments.Switchback, Drawn: "blocks", Least: LeastClusters, HasClusters: true, HasBlocks: true,
	},
	Interleaved: {Kind: experiments.Interleaving, Drawn: "units", Least: LeastUnits, SharesUnits: true, Blends: true},
	Shadowed:    {Kind: experiments.Shadow, Drawn: "units", Least: LeastUnits, SharesUnits: true, ServesControl: true},
	Watched:     {Kind: experiments.Watch, Drawn: "units", Least: LeastUnits, IsAlone: true},
}

// Traits returns the design's row of the table, which must not be changed.
func (d Design) Traits() *DesignTraits { return &designTraits[d] }

// DesignOf returns the design of a live experiment.
func DesignOf(d experiments.Definition) Design {
	for design, traits := range designTraits {
		if d.Design.Is(traits.Kind) {
			return Design(design)
		}
	}
	return AB
}
