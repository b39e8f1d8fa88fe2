package api

import (
	"bytes"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// maxPageBytes is what a browser will still send for a page that is closing.
const maxPageBytes = 64 << 10

// page is a caller of the role browser, which is to say anyone. It is nil for every other caller.
type page struct{ allowance access.Allowance }

// openToPages guards a route that the role browser may call too, and tells its handler when that role does.
func (s *server) openToPages(handler func(*gin.Context, *page) error) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error {
		caller, err := s.Gate.AdmitPage(c.Writer, c.Request)
		if err != nil || caller.Role != access.Browser {
			if err := refusalOf(c, caller, err, access.Decide); err != nil {
				return err
			}
			return handler(c, nil)
		}
		from := &page{s.Gate.Allowances.Of(c.ClientIP())}
		if !from.allowance.TakeRequest(s.Now()) {
			s.rarely.Do(func() {
				s.Log.Warn("an address is over --browser-rate; if it is a proxy of yours, name it with --browser-proxy",
					"address", c.ClientIP())
			})
			c.Header("Retry-After", "1")
			return refuse(http.StatusTooManyRequests, "", "this address has sent too much; try again")
		}
		return handler(c, from)
	})
}

func (s *server) preflight(c *gin.Context) error {
	if err := s.Gate.AnswerPreflight(c.Writer, c.Request); err != nil {
		return refuse(http.StatusForbidden, "", "%v", err)
	}
	return nil
}

// limit returns the most bytes that the caller may send to a route that takes so many from others.
func (p *page) limit(others int64) int64 {
	if p != nil {
		return maxPageBytes
	}
	return others
}

// check refuses what only a trusted sender may say. A notice of loss, for one, would hold up every verdict.
func (p *page) check(e *event.Event) error {
	if p == nil || e.Type == event.Alias || e.Type == event.Outcome && e.Probability == 0 {
		return nil
	}
	if e.Type == event.Outcome {
		return &event.Error{Field: "probability", Message: "cannot be sent by the role browser"}
	}
	return &event.Error{Field: "type", Message: "the role browser may send only outcomes and aliases"}
}

// senderClock returns what the sender's clock read as it sent the request. A device's may be wrong by days.
func senderClock(r *http.Request, now time.Time) (time.Time, error) {
	text := r.URL.Query().Get("sent_at")
	if text == "" {
		return now, nil
	}
	sent, err := time.Parse(time.RFC3339, text)
	if err == nil {
		_, err = event.Nanos(sent)
	}
	if err != nil {
		return now, refuse(http.StatusBadRequest, "sent_at", "sent_at: must be a time such as 2026-03-15T09:30:00Z")
	}
	return sent, nil
}

// decodeValidLines passes over the events that are refused. A page that is closing cannot hear of one, and so cannot
// send the others again.
func decodeValidLines(body []byte, now time.Time, each func(*event.Received) error) error {
	index := 0
	for line := range bytes.Lines(body) {
		_ = event.DecodeBatch(line, now, func(r *event.Received) error {
			r.Index = index
			index++
			return each(r)
		})
	}
	return nil
}

// correctClock gives an event the time that our clock would have.
func correctClock(e *event.Event, behind time.Duration) (err error) {
	if behind != 0 && e.Time != 0 && !e.Flags.Has(event.DateOnly) {
		e.Time, err = event.Nanos(time.Unix(0, e.Time).Add(behind))
	}
	return err
}
