package event

import (
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// RecordsMediaType is that of a request whose events are spool records, each after its length as a u32. They cost
// the sender and the service far less than JSON does.
const RecordsMediaType = "application/vnd.evenhand.records"

const lengthBytes = 4

// AppendSent appends a valid event to such a request. An event with no ID takes the next of ids.
func (e *Event) AppendSent(dst []byte, ids *IDs) []byte {
	id := e.ID
	if id == "" {
		var room [32]byte
		id = view(ids.Append(room[:0]))
	}
	start := len(dst)
	dst = e.appendRecord(le.AppendUint32(dst, 0), id)
	le.PutUint32(dst[start:], uint32(len(dst)-start-lengthBytes))
	return dst
}

// EachSent is the inverse of AppendSent, and checks only that the records are whole. The event is reused between
// calls, and its texts point into body. Any error is a *BatchError.
func EachSent(body []byte, each func(*Received) error) error {
	var r Received
	for ; len(body) > 0; r.Index++ {
		rest, err := r.takeSent(body)
		if err == nil {
			err = each(&r)
		}
		if err != nil {
			return &BatchError{Index: r.Index, Cause: AsError(err)}
		}
		body = rest
	}
	return nil
}

func (r *Received) takeSent(body []byte) (rest []byte, err error) {
	if len(body) <= lengthBytes || int64(le.Uint32(body)) > int64(len(body)-lengthBytes) {
		return nil, fault("", "the record is cut short")
	}
	end := lengthBytes + int(le.Uint32(body))
	if err := r.readRecord(body[lengthBytes:end]); err != nil {
		return nil, fault("", "%v", err)
	}
	return body[end:], nil
}

// DecodeSent is DecodeBatch for records. It takes none that JSON could not have given.
func DecodeSent(body []byte, now time.Time, each func(*Received) error) error {
	return EachSent(body, func(r *Received) error {
		if err := r.checkSent(now); err != nil {
			return err
		}
		r.Discard = r.Type == Alias && r.Unit == r.Alias
		r.All = r.All[:0]
		if r.Type == Exposure {
			for _, segment := range r.Attributes {
				r.All = append(r.All, eligibility.String(segment.Name, segment.Value))
			}
		}
		r.RecogniseTurnedAway()
		return each(r)
	})
}

// sendableFlags are those that each type may have.
var sendableFlags = [len(typeNames)]Flags{
	Exposure:   DateOnly,
	Prediction: DateOnly | HasValue | HasPositive | Positive | Shadow | Censored | HasItems | Fallback,
	Outcome:    DateOnly | HasValue | NoAmount,
	Alias:      DateOnly,
	Profile:    DateOnly,
}

// checkSent makes the checks that reading JSON makes on its way, and those of Validate.
func (e *Event) checkSent(now time.Time) error {
	switch {
	case e.Type == Loss || e.Notice != nil:
		return fault("type", "a notice of loss must be sent as JSON")
	case e.hasStrayPart():
		return fault("", "the record has a part that does not belong in an event of type %s", e.Type)
	case e.Time != 0 && e.Time < int64(time.Second):
		return fault("time", "is before 1970")
	case e.Type == TurnedAway && !e.readsBackAsTurnedAway():
		return fault("experiment", "is not an experiment's key")
	}
	if e.Probability != 0 {
		if err := CheckProbability(e.Probability); err != nil {
			return err
		}
	}
	if err := e.checkSentScores(); err != nil {
		return err
	}
	for _, a := range e.Attributes {
		if e.Type != Exposure && !isTyped(a.Value) {
			return fault("attributes", "%.60q is not text, a number, true, false or a list", a.Name)
		}
	}
	return e.Validate(now)
}

// hasStrayPart reports whether the event holds something that its type has no field for.
func (e *Event) hasStrayPart() bool {
	for _, text := range strayTextsOf[e.Type] {
		if text.of(e) != "" {
			return true
		}
	}
	unsetValue := 0.0
	if e.Type == Outcome {
		unsetValue = 1
	}
	return e.Flags&^sendableFlags[e.Type] != 0 ||
		!e.Flags.Has(HasValue) && (e.Value != unsetValue || e.Type == Outcome && e.Class == "") ||
		!e.Flags.Has(HasPositive) && e.Flags.Has(Positive) ||
		!e.Flags.Has(HasItems) && e.Items != nil ||
		e.Type != Prediction && (e.Teams != nil || e.Scores != nil) ||
		e.Type != Outcome && e.Probability != 0 ||
		!inExperiment.has(e.Type) && e.Period != 0 ||
		!(inExperiment|inTurnedAway).has(e.Type) && e.Phase != 0 ||
		(inAlias|inTurnedAway).has(e.Type) && e.Attributes != nil
}

// strayTextsOf lists, for each type, the texts that it has no field for.
var strayTextsOf = func() (stray [len(typeNames)][]text) {
	for t := range stray {
		isOwn := map[text]bool{idText: true, nameText: Type(t) == TurnedAway}
		for _, f := range textsOf[t] {
			isOwn[f.text] = true
		}
		for candidate := nameText; candidate < lostOutcomeText; candidate++ {
			if !isOwn[candidate] {
				stray[t] = append(stray[t], candidate)
			}
		}
	}
	return stray
}()

func (e *Event) readsBackAsTurnedAway() bool {
	name := e.asOutcome().Name
	experiment, _, found := ParseTurnedAway(name)
	return found && experiment == e.Name && CheckText("", name, true) == nil && CheckText("", e.ID, false) == nil
}

// checkSentScores also puts them in order.
func (e *Event) checkSentScores() error {
	if e.Scores == nil {
		return nil
	}
	byClass := make(map[string]float64, len(e.Scores))
	for _, score := range e.Scores {
		byClass[score.Class] = score.Value
	}
	return e.SetScores(byClass)
}

// isTyped reports whether text is JSON that an attribute may hold.
func isTyped(text string) bool {
	d := jx.DecodeStr(text)
	kind := d.Next()
	return kind != jx.Object && kind != jx.Null && utf8.ValidString(text) && d.Validate() == nil
}
