package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	sendInterval   = 500 * time.Millisecond
	requestTimeout = 10 * time.Second
	// flushPatience is how long Flush retries when its context has no deadline.
	flushPatience = 10 * time.Second
)

func newBackOff(longest time.Duration) *backoff.ExponentialBackOff {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = 50*time.Millisecond, longest
	return b
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}

// deliver sends in the background until ctx ends.
func (c *Client) deliver(ctx context.Context) {
	retry := newBackOff(5 * time.Second)
	for failing := false; ctx.Err() == nil; {
		c.exposed.renew(c.now())
		// While the service is away, the open batch fills up instead of many small ones.
		if !failing {
			sleep(ctx, sendInterval, c.queue.full)
			c.queue.seal(c.ids)
		}
		err := c.send(ctx, math.MaxInt)
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("evenhand: cannot send events; they wait in the queue", "error", err)
		}
		if failing = err != nil; failing {
			sleep(ctx, remote.AskedWait(err)+retry.NextBackOff(), nil)
		} else {
			retry.Reset()
		}
	}
}

// Flush returns once the service has every event queued so far on its disk. It
// retries until ctx ends, or for ten seconds if ctx has no deadline. It also
// returns an error if any event was dropped since the last Flush.
func (c *Client) Flush(ctx context.Context) error {
	c.exposed.renew(c.now())
	patience := flushPatience
	if _, bounded := ctx.Deadline(); bounded {
		patience = 0 // no limit of its own
	}
	var lastFailure error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := c.send(ctx, c.queue.seal(c.ids))
		if lastFailure == nil || ctx.Err() == nil {
			lastFailure = err
		}
		if wait := remote.AskedWait(err); wait > 0 {
			err = &backoff.RetryAfterError{Duration: wait}
		}
		return struct{}{}, err
	}, backoff.WithBackOff(newBackOff(time.Second)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		err = fmt.Errorf("evenhand: %d events are not delivered: %w", c.Stats().Queued, lastFailure)
	}
	return errors.Join(err, c.queue.takeDrops(), c.leaveWord())
}

// leaveWord keeps, for the next client, a count of what a closed one has not delivered.
func (c *Client) leaveWord() error {
	if !c.queue.isClosed() {
		return nil
	}
	if err := c.leftovers.keep(c.queue.abandoned(c.ids, c.now())); err != nil {
		return fmt.Errorf("evenhand: no report will know of this loss: %w", err)
	}
	return nil
}

// send posts up to the given number of batches, oldest first. Every event has an id, so a repeat counts once.
func (c *Client) send(ctx context.Context, batches int) error {
	if batches == 0 {
		return nil
	}
	select {
	case c.sending <- struct{}{}:
		defer func() { <-c.sending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for range batches {
		b, waiting := c.queue.oldest()
		if !waiting {
			break
		}
		if err := c.post(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// post settles the oldest batch, unless it returns an error that is worth a retry.
func (c *Client) post(ctx context.Context, b batch) error {
	if len(b.records) == 0 {
		return c.postAsLines(ctx, b)
	}
	accepted, err := c.postBody(ctx, event.RecordsMediaType, b.records)
	if err == nil && accepted == b.events {
		c.queue.settle(batch{}, accepted)
		b.recycle()
		return nil
	}
	b.hasFailed = true
	c.queue.settle(b, 0)
	refusal, refused := errors.AsType[*remote.Error](err)
	switch {
	case err == nil:
		return fmt.Errorf("the reply acknowledges %d of %d events", accepted, b.events)
	case !refused || refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests:
		return err
	}
	// The fault may lie with one event, with the size, or with something on the way that passes only JSON. Lines
	// get past all three.
	b = b.asLines()
	c.queue.settle(b, 0)
	return c.postAsLines(ctx, b)
}

// postAsLines is post for a batch of NDJSON. It drops only the events that the service refuses.
func (c *Client) postAsLines(ctx context.Context, b batch) error {
	for most := math.MaxInt; len(b.lines) > 0; {
		head, count := firstLines(b.lines, most)
		accepted, err := c.postLines(ctx, head)
		refusal, refused := errors.AsType[*remote.Error](err)
		switch {
		case err == nil && accepted == count:
			sent := min(count, b.events)
			b, most = batch{lines: b.lines[len(head):], events: b.events - sent}, 2*count
			c.queue.settle(b, sent)
		case err == nil:
			return fmt.Errorf("the reply acknowledges %d of %d events", accepted, count)
		case refused && refusal.Index != nil && *refusal.Index >= 0 && *refusal.Index < count:
			// Going on in small steps keeps many bad events from costing a whole batch each.
			b, most = c.dropLine(b, *refusal.Index, err), 16
		case refused && refusal.Status == http.StatusRequestEntityTooLarge && count > 1:
			most = count / 2 // a proxy's limit
		case refused && refusal.Status == http.StatusRequestEntityTooLarge:
			b = c.dropLine(b, 0, err)
		default:
			return err
		}
	}
	return nil
}

func (c *Client) postLines(ctx context.Context, lines []byte) (accepted int, err error) {
	return c.postBody(ctx, "application/x-ndjson", lines)
}

// postBody makes one attempt at sending events.
func (c *Client) postBody(ctx context.Context, mediaType string, body []byte) (accepted int, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var reply struct{ Accepted int }
	err = c.service.JSON(ctx, http.MethodPost, "/v1/events", body, &reply, "Content-Type", mediaType)
	return reply.Accepted, err
}

func (c *Client) dropLine(b batch, index int, cause error) batch {
	before, _ := firstLines(b.lines, index)
	through, _ := firstLines(b.lines, index+1)
	if b.events > 0 {
		b.events--
		eachQueued(through[len(before):], func(e *event.Event) {
			if c.drop(e, cause); e.Type == event.Exposure {
				c.exposed.forget()
			}
		})
	}
	b.lines = slices.Concat(before, b.lines[len(through):])
	c.queue.settle(b, 0)
	return b
}

// firstLines returns up to the given number of lines, and how many that is.
func firstLines(text []byte, most int) (head []byte, count int) {
	for line := range bytes.Lines(text) {
		if count == most {
			break
		}
		head, count = text[:len(head)+len(line)], count+1
	}
	return head, count
}
