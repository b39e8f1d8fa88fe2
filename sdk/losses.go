package sdk

import (
	"errors"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// lossKind is what dropped events must share to be counted in one notice.
type lossKind struct{ experiment, outcome, cause string }

// maxLossKinds bounds memory when names come from users. Further kinds count as a loss that may touch anything.
const maxLossKinds = 1000

// losses counts dropped events until the service is told of them.
type losses map[lossKind]*event.Event

// add counts e, which was lost at the given time. An event with no valid name would have been in no report,
// and a profile in none's verdict. An alias has no name, and may touch any.
func (l losses) add(e *event.Event, at time.Time, cause string) {
	if event.CheckText("name", e.Name, e.Type != event.Alias || e.Unit == "" || e.Alias == "") != nil {
		return
	}
	kind := lossKind{experiment: e.Name, cause: cause}
	if e.Type == event.Outcome {
		kind = lossKind{outcome: e.Name, cause: cause}
	}
	if l[kind] == nil && len(l) >= maxLossKinds {
		kind = lossKind{cause: cause}
	}
	if l[kind] == nil {
		kind.experiment, kind.outcome = strings.Clone(kind.experiment), strings.Clone(kind.outcome)
		l[kind] = &event.Event{
			Type: event.Loss, Flags: event.HasValue, Name: kind.experiment, Time: at.UnixNano(),
			Notice: &event.Notice{Outcome: kind.outcome, Cause: cause},
		}
	}
	l[kind].Value++
}

func (l losses) appendNotices(lines []byte, ids *event.IDs) []byte {
	for _, notice := range l {
		lines = notice.AppendJSON(lines, ids)
	}
	return lines
}

// causeOf words an error for a report, without any of the event's values.
func causeOf(err error) string {
	if invalid, ok := errors.AsType[*event.Error](err); ok {
		return strings.TrimSpace("they had an invalid " + invalid.Field)
	}
	if refusal, ok := errors.AsType[*remote.Error](err); ok && refusal.Field != "" {
		return "the service refused their " + refusal.Field
	} else if ok {
		return "the service refused them"
	}
	return err.Error()
}

// eachQueued reads back lines that this client wrote, whatever its clock has done since.
func eachQueued(lines []byte, each func(*event.Event)) {
	_ = event.DecodeBatch(lines, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC), func(r *event.Received) error {
		each(&r.Event)
		return nil
	})
}

func (c *Client) drop(e *event.Event, cause error) {
	if c.queue.lose(e, c.now(), cause) {
		c.log.Warn("evenhand: dropping events", "cause", cause)
	}
}
