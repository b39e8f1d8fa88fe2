package report

import "time"

// Loss is events that a report may lack.
type Loss struct {
	// ID is the same for the same loss in every report.
	ID string `json:"id"`
	// Check names the one that suspects the loss. It is empty where the loss is known, under LostEvents.
	Check string `json:"check,omitempty"`
	// Events is how many, or the least that it can be if UnknownSize is set.
	Events      int  `json:"events"`
	UnknownSize bool `json:"unknown_size,omitempty"`
	// From and Until bound when it happened, or when the events came in, as far as that is known.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Message says where, why and what to do.
	Message string `json:"message"`
	// Vanished marks events that were once in the warehouse, so that an earlier report may have had them.
	Vanished bool `json:"vanished,omitempty"`
	// Accepted is set once someone has chosen to decide without them.
	Accepted bool `json:"accepted,omitempty"`
}

// Vanished counts the events that were in the warehouse and are not now, taking an unknown number as more than any, and the larger the longer it lasts.
func (r *Report) Vanished() (events int) {
	const unknown = 1 << 50
	for _, l := range r.Losses {
		if l.Vanished && l.UnknownSize {
			events += unknown + int(l.Until.Sub(l.From).Seconds())
		} else if l.Vanished {
			events += l.Events
		}
	}
	return events
}

// LostEvents names the check that describes them.
const LostEvents = "lost_events"
