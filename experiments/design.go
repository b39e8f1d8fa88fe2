package experiments

import "slices"

// Design is set where units do not each draw a variant of their own.
type Design struct {
	Kind DesignKind `json:"kind"`
	// By names the attribute whose value is a unit's cluster, or its region in a switchback, which may do without.
	By string `json:"by,omitempty"`
	// Block is how long a switchback keeps a variant. Reports leave out the first BurnIn of each.
	Block  Duration `json:"block,omitzero"`
	BurnIn Duration `json:"burn_in,omitzero"`
	// Outcome names what earns an interleaved item's ranker credit, if it comes within Window of the request.
	Outcome string   `json:"outcome,omitempty"`
	Window  Duration `json:"window,omitzero"`
	// Margin is as in Watching.
	Margin *float64 `json:"margin,omitempty"`
}

// DesignKind says what is randomised.
type DesignKind string

// The kinds of design.
const (
	// Cluster gives one variant to all units with the same value of an attribute.
	Cluster DesignKind = "cluster"
	// Switchback draws a variant for each region and block of time.
	Switchback DesignKind = "switchback"
	// Interleaving shows each unit a blend of two rankings.
	Interleaving DesignKind = "interleaving"
	// Shadow serves everyone the control, and has the other variants' models score the same requests.
	Shadow DesignKind = "shadow"
	// Watch serves its one variant, and sets each week of it against a baseline.
	Watch DesignKind = "watch"
)

// Preference is the one metric of an Interleaving: the treatment's credit less the control's, as a share of all.
const Preference = "preference"

// designTraits is all that the rest of this package knows of a kind of design. The zero value splits by unit.
type designTraits struct {
	// name is what a sentence calls the design. It is empty for a kind that this release does not know.
	name string
	// fields lists the fields of Design that apply, besides its kind.
	fields []string
	// check refuses what cannot go with the design.
	check func(*checker, Definition)
	// explain, if set, returns two openings for a sentence of an Explanation: whose bucket it is about, and that the
	// unit is enrolled, up to the words "variant bucket".
	explain func(*compiled, *Explanation) (whose, enrolled string)
	// drawsClusters is set where a variant is drawn for many units at once.
	drawsClusters bool
	// blends is set where an enrolled unit gets a blend of both variants' answers.
	blends bool
	// servesControl is set where every enrolled unit gets the control.
	servesControl bool
	// ownMetric, if set, is the primary and only metric.
	ownMetric string
}

// traits is the table of designs. d may be nil.
func (d *Design) traits() designTraits {
	switch {
	case d.Is(Cluster):
		return designTraits{
			name: "a cluster design", fields: []string{"by"}, check: (*checker).clusterDesign,
			explain: explainCluster, drawsClusters: true,
		}
	case d.Is(Switchback):
		return designTraits{
			name: "a switchback", fields: []string{"by", "block", "burn_in"}, check: (*checker).switchback,
			explain: explainBlock, drawsClusters: true,
		}
	case d.Is(Interleaving):
		return designTraits{
			name: "interleaving", fields: []string{"outcome", "window"}, check: (*checker).interleaving,
			blends: true, ownMetric: Preference,
		}
	case d.Is(Shadow):
		return designTraits{name: "a shadow test", check: (*checker).shadowTest, servesControl: true}
	case d.Is(Watch):
		return designTraits{
			name: "a watch", fields: []string{"margin"}, check: (*checker).watch,
		}
	}
	return designTraits{}
}

// Is reports whether d is of that kind. d may be nil.
func (d *Design) Is(kind DesignKind) bool { return d != nil && d.Kind == kind }

func (d *Design) hasClusters() bool { return d.traits().drawsClusters }

func (d *Design) named() string { return d.traits().name }

// drawn returns the part of a design that decisions go by.
func (d *Design) drawn() *Design {
	if d == nil {
		return nil
	}
	return &Design{Kind: d.Kind, By: d.By, Block: d.Block}
}

// design checks what holds for every design, and then the rules of this one.
func (c *checker) design(d Definition) {
	design := d.Design
	traits := design.traits()
	c.require(traits.name != "", "design.kind",
		"%.60q is not shadow, cluster, switchback, interleaving or watch; leave design out to split by unit",
		design.Kind)
	if c.err != nil {
		return
	}
	mustApply := func(field string, set bool) {
		c.require(!set || slices.Contains(traits.fields, field), "design."+field, "does not apply to %s", traits.name)
	}
	mustApply("by", design.By != "")
	mustApply("block", design.Block != 0)
	mustApply("burn_in", design.BurnIn != 0)
	mustApply("outcome", design.Outcome != "")
	mustApply("window", design.Window != 0)
	mustApply("margin", design.Margin != nil)
	c.refuseWith(design, "allocation", d.Allocation != "", "its shares are fixed for the phase")
	c.refuseWith(design, "tuning", d.Tuning != nil, "a search needs many independent units in each round")
	c.refuseWith(design, "sticky", d.Sticky, "a unit has no variant of its own to keep")
	c.refuseWith(design, "decision.max_treatments", d.mostTreatments() > len(d.Variants)-1,
		"no arm can be added within a phase")
	traits.check(c, d)
}

func (c *checker) refuseWith(d *Design, field string, set bool, why string) {
	c.require(!set, field, "cannot go with %s: %s", d.named(), why)
}
