package event

import (
	"fmt"
	"strconv"
	"strings"
)

// In JSON and in files, a TurnedAway is an outcome with this name, followed by the experiment's key, a slash and the
// phase.
const turnedAwayPrefix = "evenhand/dropped/"

// asOutcome returns a TurnedAway as it is sent.
func (e *Event) asOutcome() *Event {
	outcome := *e
	outcome.Type = Outcome
	outcome.Name = fmt.Sprintf("%s%s/%d", turnedAwayPrefix, e.Name, e.Phase)
	outcome.Phase = 0
	return &outcome
}

// RecogniseTurnedAway makes a TurnedAway of an outcome that stands for one. It leaves any other event as it is.
func (e *Event) RecogniseTurnedAway() {
	if e.Type != Outcome {
		return
	}
	if experiment, phase, found := ParseTurnedAway(e.Name); found {
		*e = Event{
			Type: TurnedAway, Name: experiment, Phase: phase,
			Unit: e.Unit, ID: e.ID, Time: e.Time, Received: e.Received,
		}
	}
}

// ParseTurnedAway reads the name of such an outcome.
func ParseTurnedAway(outcome string) (experiment string, phase uint32, found bool) {
	rest, hasPrefix := strings.CutPrefix(outcome, turnedAwayPrefix)
	if !hasPrefix {
		return "", 0, false
	}
	experiment, digits, _ := strings.Cut(rest, "/")
	number, err := strconv.ParseUint(digits, 10, 32)
	return experiment, uint32(number), err == nil && experiment != ""
}
