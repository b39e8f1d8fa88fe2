package join

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// strategy is all that the join does differently, depending on the design. Each has a file of its own.
type strategy interface {
	// join takes over once the unit at hand is enrolled. Each time that the unit is to count, join sets the unit's arm,
	// narrows the streams and the frame as its design needs, calls Joiner.measure, and passes the unit to use.
	join(j *Joiner, use func(*plan.Unit))
	// counts returns where the strategy counts the faults that only its design can have.
	counts() DesignCounts
}

// strategies has the constructor of each design's strategy. A constructor may add to the Joiner's query.
var strategies = map[plan.Design]func(*Joiner) strategy{
	plan.AB:          newABStrategy,
	plan.Clustered:   newClusterStrategy,
	plan.Switchback:  newSwitchbackStrategy,
	plan.Interleaved: newInterleavingStrategy,
	plan.Watched:     newWatchStrategy,
	plan.Shadowed:    newShadowStrategy,
}

// DesignCounts is a design's own part of Faults.
type DesignCounts interface {
	// merge adds the counts of another part of the units, under the same design.
	merge(other DesignCounts)
	// describe adds to a report what only the join knows of the design.
	describe(r *report.Report)
}
