package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const catchUpTimeout = time.Second

func (s *server) events(c *gin.Context, from *page) error {
	w := borrow()
	defer w.release()
	read, decode := w.read, event.DecodeBatch
	if c.ContentType() == event.RecordsMediaType {
		read, decode = w.readBytes, event.DecodeSent
	}
	body, err := read(c.Request, from.limit(event.MaxBatchBytes))
	if err != nil {
		return err
	}
	idPrefix := ""
	if key := c.GetHeader("Idempotency-Key"); key != "" {
		digest := sha256.Sum256([]byte(key))
		idPrefix = base64.RawURLEncoding.EncodeToString(digest[:12]) + "-"
	}
	view, now, accepted, discarded := s.Catalog.View(), s.Now(), 0, 0
	sent, err := senderClock(c.Request, now)
	if err != nil {
		return err
	}
	// The time on the way differs for each request. Left in, it would decide which copy of an outcome is the latest.
	behind := now.Sub(sent).Round(time.Minute)
	if from != nil && c.Query("last_call") == "true" {
		decode = decodeValidLines
	}
	w.batch.Grow(len(body))
	var storeErr error
	err = decode(body, now.Add(-behind), func(r *event.Received) error {
		if r.Discard {
			discarded++
			return nil
		}
		if err := cmp.Or(from.check(&r.Event), correctClock(&r.Event, behind)); err != nil {
			return err
		}
		experiment, err := view.Admit(&r.Event)
		if err != nil {
			// The sender may have heard of a change before this node has.
			ctx, cancel := context.WithTimeout(c.Request.Context(), catchUpTimeout)
			defer cancel()
			if view, storeErr = s.Catalog.Refresh(ctx); storeErr != nil {
				return storeErr
			}
			if experiment, err = view.Admit(&r.Event); err != nil {
				return err
			}
		}
		if r.Type == event.Exposure {
			r.Attributes = event.Segments(experiment.Segments, r.All)
			if by := catalog.ClusterBy(experiment, &r.Event, now); by != "" && r.Cluster == "" {
				r.Cluster = event.ClusterOf(by, r.All)
				if event.CheckText(by, r.Cluster, true) != nil {
					return &event.Error{Field: event.ClusterField, Message: fmt.Sprintf("is required, since %s goes by %s; give the unit's value of that", r.Name, by)}
				}
			}
		}
		if r.ID == "" && idPrefix != "" {
			r.ID = idPrefix + strconv.Itoa(r.Index)
		}
		// A nanosecond apart, so that the order within a batch decides which label is the latest.
		s.Node.Add(&w.batch, &r.Event, now.UnixNano()+int64(r.Index))
		accepted++
		return nil
	})
	if storeErr != nil {
		return storeErr
	}
	if err != nil {
		return err
	}
	if err := s.Node.Write(&w.batch); err != nil {
		return fmt.Errorf("keep the events: %w", err)
	}
	if from != nil {
		from.allowance.ChargeEvents(now, accepted)
	}
	s.meters.accepted.Add(float64(accepted))
	c.PureJSON(http.StatusOK, struct {
		Accepted  int `json:"accepted"`
		Discarded int `json:"discarded,omitempty"`
	}{accepted, discarded})
	return nil
}
