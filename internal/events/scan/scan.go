// Package scan is how a report reads events: what it asks for, and the rows that it gets, a unit at a time.
package scan

import (
	"context"
	"iter"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Source brings each exposed unit's events together.
type Source interface {
	// Scan divides the range of unit hashes into parts, numbered in its order, and calls
	// read with the units of each. It may do so for several at once, and in any order.
	Scan(ctx context.Context, q Query, read func(part int, units iter.Seq[Unit])) (Ownership, error)
	// Feeds counts the events of each of a query's Outcomes, whoever they belong to.
	Feeds(ctx context.Context, q Query) ([]Feed, error)
	// CountExcluded counts, for each of a query's Variants, the Excluded units that entered it in the phase.
	CountExcluded(ctx context.Context, q Query) ([]int, error)
	// CountUnread counts the exposures to an experiment's first phase that are from before a query's Since.
	CountUnread(ctx context.Context, q Query) (int, error)
	// HasDecisions reports whether any exposure came live and names the query's phase, as that of a decision does.
	HasDecisions(ctx context.Context, q Query) (bool, error)
	// Examine looks closer at an outcome that seems amiss.
	Examine(ctx context.Context, q Query, outcome string) (Specimen, error)
}

// Ownership is what a scan found of the outcomes that it gave to another unit than they name.
// Those of an id that was not exposed go to an exposed one, as package links says, and those with no unit to the unit
// of their request.
type Ownership struct {
	// LinkedIDs counts the ids that are linked to an exposed one. SharedIDs are linked to several, or are exposed too, as ExposedIDs are.
	LinkedIDs, SharedIDs, ExposedIDs int
	// These count the outcomes with no unit whose request does not give one.
	NoPrediction, SeveralUnits int
	// Placeholders counts the ids that are linked to too many units to link any. Largest has a few of them.
	Placeholders int
	Largest      []Placeholder
}

// Placeholder is an id that is linked to so many exposed units.
type Placeholder struct {
	ID    string
	Units int
}

// Query says which events a report needs: those of exposed units, before AsOf. A Source may give later ones,
// and those of other units.
type Query struct {
	Experiment string
	Variants   []string
	Outcomes   []string
	// These name the attributes to read: of exposures and profiles, of predictions, and of outcomes.
	Segments, OfPredictions, OfOutcomes []string
	// PredictionsEnrol has a unit with a prediction count as exposed.
	PredictionsEnrol bool
	// Excluded units never count.
	Excluded []string
	// Phase ran from From up to Until. Times are in Unix nanoseconds.
	Phase             int
	From, Until, AsOf int64
	// Since is the start of a Day. Events from before it are not read, except for aliases and profiles.
	Since int64
	// Earlier has the exceptions that only a Scan makes.
	Earlier Earlier
	// Classes and Items ask for the columns that only some tasks read, and Texts for those of an export.
	Classes, Items, Texts bool
	// TextsOfOutcomes gives outcomes their Texts too.
	TextsOfOutcomes bool
	// Clusters asks for that of each exposure, and Scores and Teams for those of each prediction.
	Clusters, Scores, Teams bool
}

// Earlier names those of a Query's outcomes that are read from the start of an earlier Day, as the units' history.
type Earlier struct {
	Outcomes []string
	Since    int64
}

// The streams of a Query. Outcome i is stream FirstOutcome+i.
const (
	Exposures = iota
	Predictions
	Aliases
	Profiles
	// TurnedAway has the experiment's events of the type event.TurnedAway.
	TurnedAway
	FirstOutcome
)

// Unit is all of one unit's rows, in any order and with any repeats. They are valid until the next unit.
type Unit struct {
	// Hash is the one that bucketing uses.
	Hash   uint64
	Rows   []Row
	Extras []Extra
}

// Live is a flag that only a Row has. It marks an event that came from an application, and not from a table.
const Live event.Flags = 1 << 15

// Row is one stored event. Texts that are only compared come as hashes, 0 for
// none. It holds no pointer, so the garbage collector never reads the millions of them.
type Row struct {
	Stream uint8
	// Variant is an index into Query.Variants plus one, or 0 for any other.
	Variant uint8
	Flags   event.Flags
	// Phase and Period are 0 where the event names none.
	Phase, Period uint32
	// Extra is a place in the unit's Extras. The first there is empty.
	Extra int32
	// Key is equal for repeats of one event within a unit and stream.
	Key            uint64
	Request, Item  uint64
	Time, Received int64
	Value          float64
}

// Extra holds the parts of a row that most reports do without.
type Extra struct {
	Class, Cluster string
	Items          []uint64
	Teams          []string
	Scores         []event.Score
	// Attributes follows the Query's list for the row's stream. A value is as in event.Attribute, or empty.
	Attributes []string
	// Probability is 0 unless an outcome gives one.
	Probability float64
	// LinkedAt is 0 unless the row came under another id, and then when that was linked.
	LinkedAt int64
	Texts    *Texts
}

// Texts has an exposure's unit, or those of a prediction or an outcome.
type Texts struct {
	Unit, Request, Item string
	Items               []string
	Attributes          map[string]string
}

// Logged says what some events have beside their answers or values.
type Logged struct {
	// Kinds has each attribute, with the kind that all its values are of.
	Kinds     map[string]ValueKind
	HasScores bool
}

// ValueKind is the type of an attribute's values.
type ValueKind string

// The kinds. AnyValues covers texts, lists, and values of several kinds.
const (
	AnyValues ValueKind = "any"
	Booleans  ValueKind = "booleans"
	Integers  ValueKind = "integers"
	Numbers   ValueKind = "numbers"
)

// Attribute is one that some of an experiment's predictions have, or else some profiles.
type Attribute struct {
	Name          string
	OfPredictions bool
	// MakesGroups is unset for one whose texts seldom repeat, such as an id.
	MakesGroups bool
}
