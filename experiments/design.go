package experiments

import (
	"fmt"
	"time"
)

// Design is set where units cannot each draw a variant of their own.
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
)

// Preference is the one metric of an Interleaving: the treatment's credit less the control's, as a share of all.
const Preference = "preference"

// Is reports whether d is of that kind. d may be nil.
func (d *Design) Is(kind DesignKind) bool { return d != nil && d.Kind == kind }

func (d *Design) hasClusters() bool { return d.Is(Cluster) || d.Is(Switchback) }

// drawn is the part of a design that decisions go by.
func (d *Design) drawn() *Design {
	if d == nil {
		return nil
	}
	return &Design{Kind: d.Kind, By: d.By, Block: d.Block}
}

const (
	leastBlock = Duration(time.Minute)
	// maxTeamBytes lets the teams of the longest list fit in one event.
	maxTeamBytes = 50
)

func (c *checker) design(d Definition) {
	design := d.Design
	c.require(design.hasClusters() || design.Is(Interleaving), "design.kind", "%.60q is not cluster, switchback or interleaving; leave design out to split by unit", design.Kind)
	onlyFor := func(field string, set, applies bool) {
		c.require(!set || applies, "design."+field, "does not apply to %s", design.named())
	}
	onlyFor("by", design.By != "", design.hasClusters())
	onlyFor("block", design.Block != 0, design.Is(Switchback))
	onlyFor("burn_in", design.BurnIn != 0, design.Is(Switchback))
	onlyFor("outcome", design.Outcome != "", design.Is(Interleaving))
	onlyFor("window", design.Window != 0, design.Is(Interleaving))
	c.refuseWith(design, "allocation", d.Allocation != "", "its shares are fixed for the phase")
	c.refuseWith(design, "tuning", d.Tuning != nil, "a search needs many independent units in each round")
	c.refuseWith(design, "sticky", d.Sticky, "a unit has no variant of its own to keep")
	c.refuseWith(design, "decision.max_treatments", d.mostTreatments() > len(d.Variants)-1, "no arm can be added within a phase")
	if design.hasClusters() {
		c.clusters(d)
	}
	if design.Is(Switchback) {
		c.switchback(d)
	}
	if design.Is(Interleaving) {
		c.interleaving(d)
	}
}

func (d *Design) named() string {
	return map[DesignKind]string{Cluster: "a cluster design", Switchback: "a switchback", Interleaving: "interleaving"}[d.Kind]
}

func (c *checker) refuseWith(d *Design, field string, set bool, why string) {
	c.require(!set, field, "cannot go with %s: %s", d.named(), why)
}

func (c *checker) clusters(d Definition) {
	design, hint := d.Design, "clusters that you expect, over all arms"
	if design.By != "" || design.Is(Cluster) {
		c.name("design.by", design.By)
	}
	c.require(design.By != "unit", "design.by", "names an attribute that many units share, such as city; leave design out to split by unit")
	const splits = "it takes single units out, so no market would have one variant throughout"
	c.refuseWith(design, "layer", d.Layer != nil, splits)
	c.refuseWith(design, "holdout", d.Holdout != "", splits)
	c.refuseWith(design, "auto_pause", d.AutoPause && len(d.Variants) > 2, "one of several treatments cannot be dropped within a phase")
	if design.Is(Switchback) {
		c.require(design.Block >= leastBlock && design.Block <= Duration(maxDuration), "design.block", "is required, and must be at least %s, such as 2h", leastBlock)
		hint = fmt.Sprintf("blocks that you expect, over all regions; each region has %.0f in max_days", float64(*d.Decision.MaxDays)*float64(day)/float64(design.Block))
	}
	c.require(d.Decision.PlannedUnits != nil, "decision.planned_units", "is required with %s: give the number of %s", design.named(), hint)
}

func (c *checker) switchback(d Definition) {
	design := d.Design
	c.require(design.BurnIn >= 0 && design.BurnIn <= design.Block/2, "design.burn_in", "must be at most half of the block, %s; if effects last longer, lengthen the block", design.Block/2)
	c.require(*d.Traffic == 1, "traffic", "must be 1 in a switchback; choose regions with eligibility, and limit the treatment's time with its weight")
	const perUser = "it follows a unit, which lives through blocks of every variant"
	c.refuseWith(design, "model.label.by", d.Model != nil && d.Model.Label.By == ByUnit, perUser+"; join labels by request")
	for i, m := range d.Metrics {
		at := fmt.Sprintf("metrics[%d].", i)
		c.refuseWith(design, at+"kind", m.Kind == Conversion, "a conversion is of units, which live through blocks of every variant; use a ratio of two counts")
		c.refuseWith(design, at+"given", m.Given != "", perUser)
		c.refuseWith(design, at+"after", m.After != 0, perUser)
		c.refuseWith(design, at+"cuped", m.CUPED != 0, perUser+"; results are already adjusted for region and time of day")
		c.refuseWith(design, at+"cap", m.Cap != nil && m.Kind != Mean, "it cuts off a unit's total, and only the events of a mean can be capped here")
	}
}

func (c *checker) interleaving(d Definition) {
	design, p := d.Design, d.Decision
	c.name("design.outcome", design.Outcome)
	c.duration("design.window", design.Window)
	c.require(len(d.Variants) == 2, "variants", "interleaving blends two rankers, a control and one treatment")
	for i, v := range d.Variants {
		at := fmt.Sprintf("variants[%d].", i)
		c.refuseWith(design, at+"weight", *v.Weight != *d.Variants[0].Weight, "every enrolled unit sees both rankers; use traffic to limit the risk")
		c.require(len(v.Key) <= maxTeamBytes, at+"key", "is logged with each interleaved item, so it may have at most %d bytes", maxTeamBytes)
	}
	const seesBoth = "every unit sees both rankers, so only their preference can be measured; confirm it with an A/B test"
	c.refuseWith(design, "decision.guardrails", len(p.Guardrails) > 0, seesBoth)
	c.refuseWith(design, "metrics", len(d.Metrics) > 0, seesBoth)
	c.refuseWith(design, "model", d.Model != nil, seesBoth)
	c.require(p.Primary == Preference, "decision.primary", "is always preference with interleaving; leave it out")
	const noHarm = "a preference shows no harm"
	c.refuseWith(design, "auto_pause", d.AutoPause, noHarm)
	c.refuseWith(design, "decision.check_every", p.CheckEvery != 0 && p.CheckEvery != mostCheckEvery, noHarm)
}
