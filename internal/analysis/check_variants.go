package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// muchDilution is the share of units with two variants from which a harm beyond its margin could pass for one within.
const muchDilution = 0.1

// designCounts returns what the join has counted under some design, if the phase has that design.
func designCounts[Counts join.DesignCounts](f *facts) (counts Counts, found bool) {
	if f.events != nil {
		counts, found = f.events.Design.(Counts)
	}
	return counts, found
}

func (f *facts) multipleExposures() observation {
	if design := f.plan.Design.Traits(); design.HasBlocks || design.Blends {
		return observation{}
	}
	if e := f.events; e != nil {
		return counted(e.CrossedUnits, "%s of %s units were exposed to more than one variant; they stay in their "+
			"first. Probably the variant is chosen or cached outside Evenhand, or ids are reused. Log the variant "+
			"from the decision.",
			report.Count(e.CrossedUnits), report.Count(e.Units)).beyond(fewFaults, e.Units, broken)
	}
	c := f.file.Crossed
	if c == nil {
		return observation{}
	}
	return counted(c.Units, "%s of %s units have rows in more than one variant; they stay in their first, and %s "+
		"predictions from other variants are left out. If every arm has the same units, give --design paired.",
		report.Count(c.Units), report.Count(c.All), report.Count(c.Predictions)).beyond(fewFaults, c.All, broken)
}

func (f *facts) wrongModel() observation {
	if f.plan.Design.Traits().Blends {
		return observation{}
	}
	e := f.events
	return counted(e.WrongModel, "%s of %s served predictions came from another variant's model and are left out. "+
		"Probably a fallback or a cache serves the wrong model. Mend it, or mark such answers with fallback: true, "+
		"and unserved scores with shadow: true.",
		report.Count(e.WrongModel), report.Count(e.Served)).beyond(fewFaults, e.Served, broken)
}

func (f *facts) wrongBucket() observation {
	e := f.events
	if e.phase.Allocation.Bucket(0) < 0 {
		return observation{}
	}
	return counted(e.MisplacedUnits, "%s of %s units entered a variant that their bucket did not have, and are left "+
		"out. Log the period of the decision with each exposure. If something else assigns the units, record its "+
		"changes of weights with a past at.",
		report.Count(e.MisplacedUnits), report.Count(e.Units)).beyond(fewFaults, e.Units, broken)
}

// mixedClusters finds the units that were exposed to another variant than their cluster.
func (f *facts) mixedClusters() observation {
	design := f.plan.Design.Traits()
	if !design.HasClusters {
		return observation{}
	}
	strays, units, worst := 0, 0, new(cluster)
	for _, c := range f.clusters.bySize() {
		strays += c.strays()
		units += c.units()
		if c.strays() > worst.strays() {
			worst = c
		}
	}
	where := fmt.Sprintf("%.60q", worst.Name)
	if worst.Block > 0 {
		where = fmt.Sprintf("block %d of %s", worst.Block, where)
	}
	o := counted(strays, "%s of %s units were exposed to another variant than most of their cluster, as in %s; they "+
		"count with the rest. Probably the variant is chosen by unit or cached outside Evenhand, or a clock is wrong.",
		report.Count(strays), report.Count(units), where)
	return o.beyond(fewFaults, units, broken).orFine("Each of the " + design.Drawn + " had one variant.")
}

func (f *facts) movedUnits() observation {
	counts, found := designCounts[*join.ClusterCounts](f)
	if !found {
		return observation{}
	}
	moved, units := counts.MovedUnits, f.events.Units
	if float64(moved) <= fewFaults*float64(units) {
		text := "At most 1% of units went on to a " + f.plan.By + " with another variant."
		return observation{level: well, count: moved, text: text}
	}
	return counted(moved, "%s of %s units went on to a %s with another variant. Their outcomes count for their first, "+
		"which dilutes any effect and any harm.",
		report.Count(moved), report.Count(units), f.plan.By).beyond(muchDilution, units, biased)
}

func (f *facts) schedule() observation {
	if !f.plan.Design.Traits().HasBlocks {
		return observation{}
	}
	differing, unknown := 0, 0
	for _, c := range f.clusters {
		if c.arm == plan.NoArm {
			unknown++
		} else if c.arm != f.plan.Blocks.Arm(c.Cluster) {
			differing++
		}
	}
	off, exposed := f.offSchedule()
	meaning := "Probably decisions are cached, or exposures logged late."
	if isDrawnElsewhere(off, exposed) {
		meaning = "If something else assigned them, the results hold only if it drew each block at random, and its " +
			"blocks began when these do."
	}
	if unknown > 0 {
		meaning += fmt.Sprintf(" %s left out, which flatters a variant that empties blocks.",
			report.Agreeing(unknown, "block with no exposure is", "blocks with no exposure are"))
	}
	return counted(differing, "%s of %s blocks had another variant than decisions give them, and count with the one "+
		"that they had. %s", report.Count(differing), report.Count(exposed), meaning)
}

func (f *facts) keptDecisions() observation {
	counts, found := designCounts[*join.SwitchbackCounts](f)
	if !found {
		return observation{}
	}
	kept, served := counts.KeptDecisions, f.events.Served
	return counted(kept, "%s of %s predictions have no exposure in their own block, and are left out. Probably a "+
		"decision is kept past its block; ask for one with each request.",
		report.Count(kept), report.Count(served)).beyond(fewFaults, served, broken)
}

// sharedIDs fails where second ids are units of their own and the arms link unequally: the arm that links more hands
// more of its outcomes to those units.
func (f *facts) sharedIDs() observation {
	const manyShared = 0.05
	found := f.events.ownership
	switch many := manyShared * float64(found.LinkedIDs); {
	case found.LinkedIDs == 0:
		return observation{}
	case float64(found.ExposedIDs) > many && f.hasIndependentArms() && f.linkBalance().level > well:
		return observation{level: broken, count: found.SharedIDs, text: fmt.Sprintf(
			"%s of %s linked ids were exposed themselves, and so keep their outcomes. The arms link at different "+
				"rates, so the one that links more loses more, and seems worse. %s",
			report.Count(found.ExposedIDs), report.Count(found.LinkedIDs), oneIDEach)}
	case float64(found.SharedIDs) > many:
		return counted(found.SharedIDs, "%s of %s linked ids belong to several exposed units, which may be in "+
			"different arms. An outcome counts for at most one of those, which dilutes any effect.",
			report.Count(found.SharedIDs), report.Count(found.LinkedIDs)).beyond(muchDilution, f.events.Units, biased)
	}
	return observation{level: well, count: found.SharedIDs}
}

// configChanged is a note, since views allow for edits and pauses, and a new question gives up the final look.
func (f *facts) configChanged() observation {
	var changes []string
	phase := f.events.phase
	t := &phase.Timeline
	note := func(what string, at int64) {
		if text := what + " on " + t.Date(at); !slices.Contains(changes, text) {
			changes = append(changes, text)
		}
	}
	for _, c := range t.Changes {
		// The report reads today's settings whatever its as-of, but these act only from their change on.
		actsFromThen := slices.Contains([]string{"payload", "eligibility", plan.HoldoutChange}, c.Field)
		if at := c.Time.UnixNano(); !actsFromThen || at < t.AsOf {
			note(c.Field+" changed", at)
		}
	}
	for _, pause := range t.Paused {
		if pause.From < t.AsOf {
			note("paused", pause.From)
		}
	}
	for _, at := range phase.Audience.Lowerings(min(t.AsOf, t.Until)) {
		note("traffic lowered", at)
	}
	return counted(len(changes), "After the start: %s. The results mix what came before and after, and settings "+
		"chosen with the data in view flatter it. For a clean answer, restart.", strings.Join(changes, "; "))
}
