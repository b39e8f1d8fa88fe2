package report

// Traits is what a reader of a report needs to know of its design. Readers ask for a trait, and never for the name
// of a design.
type Traits struct {
	// Drawn names what was randomised, in the plural.
	Drawn string
	// DrawsGroups is set where groups of units were randomised, which Variant.Clusters counts.
	DrawsGroups bool
	// FixedDraws is set where more days bring no more of what was randomised.
	FixedDraws bool
	// SharesUnits is set where every variant was measured on the same units.
	SharesUnits bool
	// MeasuresPreference is set where the one metric says which variant units favour. The control then has no value
	// of its own, so there is no lift.
	MeasuresPreference bool
	// ServesControl is set where the treatments only scored requests, and no unit got one.
	ServesControl bool

	// UnitsHeading heads the count of each variant's units. It is empty where each unit is a group of its own.
	UnitsHeading string
	// UnitsDetail, if set, says how the variants share their units.
	UnitsDetail string
	// WeekHolds, if set, says what one week's figures are taken over.
	WeekHolds string
}

// The keys of the designs that Design.Kind does not name.
const (
	byUnit          = "by unit"
	pairedRows      = "paired"
	unitsAsClusters = "units as clusters"
)

// designs is the one table that names them. The keys that are written out are values of Design.Kind.
var designs = map[string]Traits{
	byUnit: {
		Drawn:        "units",
		UnitsHeading: "units",
	},
	pairedRows: {
		Drawn:        "units",
		SharesUnits:  true,
		UnitsHeading: "units",
		UnitsDetail:  "paired: the same in each variant",
	},
	"cluster": {
		Drawn:        "clusters",
		DrawsGroups:  true,
		FixedDraws:   true,
		UnitsHeading: "units",
	},
	unitsAsClusters: {
		Drawn:       "clusters",
		DrawsGroups: true,
		FixedDraws:  true,
	},
	"switchback": {
		Drawn:        "blocks",
		DrawsGroups:  true,
		UnitsHeading: "units, once a block",
		WeekHolds:    "the blocks that began in it",
	},
	"shadow": {
		Drawn:         "units",
		SharesUnits:   true,
		ServesControl: true,
		UnitsHeading:  "units",
		UnitsDetail:   "all were served the control",
	},
	"watch": {
		Drawn:        "units",
		UnitsHeading: "units in the last closed week",
	},
	"interleaving": {
		Drawn:              "units",
		SharesUnits:        true,
		MeasuresPreference: true,
		UnitsHeading:       "units",
		UnitsDetail:        "each saw both rankers",
	},
}

// Traits returns those of the report's design.
func (r *Report) Traits() Traits {
	switch {
	case r.Design == nil && r.Paired:
		return designs[pairedRows]
	case r.Design == nil:
		return designs[byUnit]
	case r.Design.Kind == "cluster" && r.Design.By == "": // as in a file, which names no attribute to group by
		return designs[unitsAsClusters]
	}
	return designs[r.Design.Kind]
}
