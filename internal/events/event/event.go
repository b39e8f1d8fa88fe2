// Package event defines what applications log, its limits, and its two
// encodings: JSON on the wire and a compact record in the spool.
package event

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
)

// Limits on what one event or request may hold.
const (
	MaxTextBytes  = 256
	maxAttributes = 200
	maxItems      = 1000
	MaxBatchBytes = 32 << 20
	maxAhead      = 24 * time.Hour
	// MaxMagnitude leaves room to square and add any number of values.
	MaxMagnitude = 1e100
)

// Flags are an event's yes-or-no facts. Their numbers are stored.
type Flags uint16

// The flags. Positive means something only with HasPositive, and Value only with HasValue.
const (
	HasValue Flags = 1 << iota
	HasPositive
	Positive
	Shadow
	Censored
	// HasItems tells an empty ranking from none.
	HasItems
	// UnknownSize marks a Loss whose Value is only the least that it can be.
	UnknownSize
	// Fallback marks a prediction that something other than the variant's model answered.
	Fallback
	// NoAmount marks an outcome whose sender said that it happened, and not for how much. Its Value is 1.
	NoAmount
	// DateOnly marks an event whose sender knew its day, and not its time of day. Its Time is that day's start.
	DateOnly
)

// Has reports whether flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

// If returns f when on is true, and no flags otherwise.
func (f Flags) If(on bool) Flags {
	if on {
		return f
	}
	return 0
}

// Event is one of any Type.
type Event struct {
	Type  Type
	Flags Flags
	// Live is set once a node has shipped the event, which then came from an application and not from a table.
	Live bool
	// Name is the experiment's key, or the name of an outcome.
	Name    string
	Unit    string
	Variant string
	Request string
	Item    string
	ID      string
	Class   string
	// Cluster is an exposure's value of the attribute that its experiment's design goes by.
	Cluster string
	// Alias is the other id of an alias's Unit.
	Alias string
	// Notice is nil except in a Loss.
	Notice *Notice
	// Phase and Period are 0 where the sender named none.
	Phase, Period uint32
	// Time and Received are Unix nanoseconds. Time is 0 until it is known.
	Time, Received int64
	// Value is a prediction's score or an outcome's value.
	Value float64
	// Probability is the chance with which an outcome's row was chosen for a label, or 0 if all were.
	Probability float64
	// Teams is nil except in an interleaved list. It then follows Items, with the variant that picked each, or "".
	Items, Teams []string
	// Scores is in the order of the classes' names.
	Scores     []Score
	Attributes []Attribute
}

// Notice says which events a Loss is of, beside its experiment, and why. Any of it may be empty.
type Notice struct {
	// Outcome is the name of the events, if they were outcomes of one name.
	Outcome string
	// Sender names the part of the service that lost them. It is empty for a client.
	Sender string
	Cause  string
}

// Subject returns whichever of an item, a cluster and an alias the event has. With its variant, request and id, that
// tells it from the unit's other events of its name.
func (e *Event) Subject() string { return cmp.Or(e.Item, e.Cluster, e.Alias) }

// HasAnswer is false for a prediction that only names a request, which is enough where there is no model.
func (e *Event) HasAnswer() bool { return e.Flags.Has(HasValue|HasItems) || e.Class != "" }

// Error names the field at fault.
type Error struct {
	Field, Message string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

func fault(field, format string, args ...any) error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...)}
}

// Logs reports whether a decision leaves an event.
func Logs(d *experiments.Decision) bool { return d.Enrolled || d.Reason == experiments.Dropped }

// Of returns the event that a decision leaves. That of an enrolled unit is an exposure, which keeps only the experiment's segments of attrs.
func Of(d *experiments.Decision, unit string, attrs []eligibility.Attribute) Event {
	if !d.Enrolled {
		return Event{Type: TurnedAway, Name: d.Experiment, Unit: unit, Phase: uint32(d.Phase)}
	}
	by, _ := d.Cluster()
	return Event{
		Type: Exposure, Name: d.Experiment, Unit: unit, Cluster: ClusterOf(by, attrs), Variant: d.Variant,
		Phase: uint32(d.Phase), Period: uint32(d.Period), Attributes: Segments(d.Segments(), attrs),
	}
}

// Validate checks an event against the limits, given the present time.
func (e *Event) Validate(now time.Time) error {
	for _, f := range textsOf[e.Type] {
		text, isRequired := f.text.of(e), f.required.has(e.Type)
		if text == "" && !isRequired {
			continue
		}
		if err := CheckText(f.name, text, isRequired); err != nil {
			return err
		}
	}
	switch {
	case e.Type == Outcome && e.Unit == "" && e.Request == "":
		return fault("unit", "is required and cannot be empty, unless a request says whose outcome it is")
	case e.Time > now.Add(maxAhead).UnixNano():
		return fault("time", "%s is more than a day ahead", time.Unix(0, e.Time).UTC().Format(time.RFC3339))
	case !(math.Abs(e.Value) <= MaxMagnitude):
		return fault(e.Type.valueField(), "must be a number no larger than %g in size", MaxMagnitude)
	case e.Type == Prediction && !e.HasAnswer() && e.Request == "":
		return fault("score", "a prediction needs a score, a class or items, unless it only names a request")
	case e.Flags.Has(NoAmount) && e.Value != 1:
		return fault("no_amount", "cannot go with a value")
	case e.Type == Loss && e.Value < 0:
		return fault("value", "a count of lost events cannot be negative")
	case len(e.Items) > maxItems:
		return fault("items", "has more than %d entries", maxItems)
	}
	if err := e.checkTeams(); err != nil {
		return err
	}
	for _, item := range e.Items {
		if err := CheckText("items", item, true); err != nil {
			return err
		}
	}
	return e.checkAttributes()
}

// Mirrored returns an alias as it is stored under its other id, so that each of the two finds it among its own events.
func (e *Event) Mirrored() Event {
	mirrored := *e
	mirrored.Unit, mirrored.Alias = e.Alias, e.Unit
	return mirrored
}

// CheckText checks an id or a name.
func CheckText(field, text string, required bool) error {
	switch {
	case text == "" && required:
		return fault(field, "is required and cannot be empty")
	case len(text) > MaxTextBytes:
		return fault(field, "is longer than %d bytes", MaxTextBytes)
	case text != "" && !utf8.ValidString(text):
		return fault(field, "is not UTF-8")
	}
	return nil
}

// Nanos converts a time that a user gave, refusing what cannot be stored.
func Nanos(t time.Time) (int64, error) {
	if t.Unix() <= 0 || t.Year() > 2200 {
		return 0, fault("time", "%s is not between the years 1970 and 2200", t.Format(time.RFC3339))
	}
	return t.UnixNano(), nil
}
