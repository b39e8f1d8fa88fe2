package api

import (
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/segment"
)

// maxSegmentBytes is twice what RudderStack's own service takes, and more than that of Segment's.
const maxSegmentBytes = 8 << 20

// takeWriteKey lets the token be the user name of Basic auth, where these clients put their write key.
func takeWriteKey(c *gin.Context) {
	if key, _, given := c.Request.BasicAuth(); given {
		c.Request.Header.Set("Authorization", "Bearer "+key)
	}
}

// batch takes what Segment's and RudderStack's clients send.
func (s *server) batch(c *gin.Context) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, maxSegmentBytes)
	if err != nil {
		return err
	}
	now, events := s.Now(), int64(0)
	tally, err := segment.Decode(body, now, func(e *event.Event) {
		s.Node.Add(&w.batch, e, now.UnixNano()+events)
		events++
	})
	if err != nil {
		return err
	}
	if err := s.Node.Write(&w.batch); err != nil {
		return fmt.Errorf("keep the events: %w", err)
	}
	s.meters.accepted.Add(float64(events))
	if s.meters.skipped.Add(float64(tally.Skipped)); tally.Skipped > 0 {
		s.rarely.Do(func() { s.Log.Warn("skipped messages of a batch", "count", tally.Skipped, "first", tally.FirstError) })
	}
	c.PureJSON(http.StatusOK, tally)
	return nil
}
