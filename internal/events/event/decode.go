package event

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// Received is an event as it came over the wire.
type Received struct {
	Event
	// Index is the event's place in its batch, from 0.
	Index int
	// All holds every attribute that was sent, until the experiment's segments are picked.
	All []eligibility.Attribute
	// Discard is set for an event that says enrolled: false, and for an alias of an id with itself.
	Discard bool

	scores map[string]float64
}

// BatchError says which event of a batch was refused.
type BatchError struct {
	Index int
	Cause *Error
}

func (e *BatchError) Error() string { return fmt.Sprintf("event %d: %v", e.Index, e.Cause) }

// DecodeBatch reads one event, a JSON array or NDJSON, and calls each for every
// event. The event is reused between calls, and its texts point into body. Any error is a *BatchError.
func DecodeBatch(body []byte, now time.Time, each func(*Received) error) error {
	var r Received
	one := func(d *jx.Decoder) error {
		r = Received{Index: r.Index, All: r.All[:0]}
		if err := r.decode(d, now); err != nil {
			return err
		}
		if err := each(&r); err != nil {
			return err
		}
		r.Index++
		return nil
	}
	d := NewDecoder(body)
	var err error
	if d.Next() == jx.Array {
		err = d.Arr(one)
	} else {
		for err = one(d); err == nil && d.Next() != jx.Invalid; {
			err = one(d)
		}
	}
	if err == nil {
		err = RequireEnd(d)
	}
	if err != nil {
		return &BatchError{Index: r.Index, Cause: AsError(err)}
	}
	return nil
}

// NewDecoder reads JSON text. Whoever read the bytes has dropped any byte order mark.
func NewDecoder(body []byte) *jx.Decoder { return jx.DecodeBytes(body) }

// AsError returns the field error within err, or describes a syntax error.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Message: "malformed JSON: " + err.Error()}
}

func (r *Received) decode(d *jx.Decoder, now time.Time) error {
	if d.Next() != jx.Object {
		return fault("", "expected an event, which is a JSON object")
	}
	// The type may come last, so remember for each type a field that it would refuse.
	var misfit [len(typeNames)][]byte
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		rule, known := fieldNamed[string(key)]
		switch {
		case !known:
			return UnknownField(key)
		case d.Next() == jx.Null && string(key) == "value":
			return fault("value", "is null; leave it out to mean 1, or send no event if it is unknown")
		case d.Next() == jx.Null:
			return d.Null()
		}
		for t := range misfit {
			if !rule.in.has(Type(t)) {
				misfit[t] = key
			}
		}
		if rule.text != 0 {
			return InField(key, ReadID(d, rule.text.in(&r.Event)))
		}
		return InField(key, rule.read(r, d))
	})
	switch {
	case err != nil:
		return err
	case r.Type == 0:
		return fault("type", "is required: %s", Sendable)
	case misfit[r.Type] != nil:
		return fault(string(misfit[r.Type]), "does not belong in an event of type %s", r.Type)
	case r.Discard:
		return nil
	case r.Type == Alias:
		r.Discard = r.Unit == r.Alias
	case !r.Flags.Has(HasValue) && (inOutcome | inLoss).has(r.Type):
		r.Value, r.Flags = 1, r.Flags|HasValue.If(r.Class == "" || r.Type == Loss) // a class is no label for a numeric task
	}
	if r.Type != Exposure {
		r.Attributes = Typed(r.All)
	}
	if r.scores != nil {
		if err := r.SetScores(r.scores); err != nil {
			return err
		}
	}
	if r.Type == Loss {
		r.Time = min(r.Time, now.UnixNano()) // a fast clock may be the very cause
	}
	if err := r.Validate(now); err != nil {
		return err
	}
	r.RecogniseTurnedAway()
	return nil
}

func readType(r *Received, d *jx.Decoder) error {
	name, err := d.StrBytes()
	if r.Type = ParseType(string(name)); err != nil || r.Type == 0 {
		return fault("", "must be %s", Sendable)
	}
	return nil
}

func readTime(r *Received, d *jx.Decoder) error {
	var t time.Time
	text, err := d.StrBytes()
	if err != nil || t.UnmarshalText(text) != nil {
		return fault("", "must be RFC 3339 text with an offset, such as 2026-03-15T09:30:00Z")
	}
	r.Time, err = Nanos(t)
	return err
}

func readAttributes(r *Received, d *jx.Decoder) error { return ReadAttributes(d, &r.All) }

func readPhase(r *Received, d *jx.Decoder) error  { return readWhole(d, &r.Phase) }
func readPeriod(r *Received, d *jx.Decoder) error { return readWhole(d, &r.Period) }

func readWhole(d *jx.Decoder, into *uint32) (err error) {
	if *into, err = d.UInt32(); err != nil {
		return fault("", "must be a whole number")
	}
	return nil
}

func readValue(r *Received, d *jx.Decoder) error {
	r.Flags |= HasValue
	if d.Next() == jx.Bool {
		yes, err := d.Bool()
		if r.Value = 0; yes {
			r.Value = 1
		}
		return err
	}
	return readFloat(d, &r.Value)
}

func readItems(r *Received, d *jx.Decoder) (err error) {
	r.Flags |= HasItems
	r.Items, err = ReadItems(d)
	return err
}

// ReadItems reads a ranking.
func ReadItems(d *jx.Decoder) (items []string, err error) {
	if d.Next() != jx.Array {
		return nil, fault("", "must be a list of item ids")
	}
	err = d.Arr(func(d *jx.Decoder) error {
		if len(items) == maxItems {
			return fault("", "has more than %d entries", maxItems)
		}
		items = append(items, "")
		return ReadID(d, &items[len(items)-1])
	})
	return items, err
}

func readFlag(whenTrue, always Flags) func(*Received, *jx.Decoder) error {
	return func(r *Received, d *jx.Decoder) error {
		var yes bool
		err := ReadBool(d, &yes)
		r.Flags |= always | whenTrue.If(yes)
		return err
	}
}

func readEnrolled(r *Received, d *jx.Decoder) error {
	var enrolled bool
	err := ReadBool(d, &enrolled)
	r.Discard = !enrolled
	return err
}
