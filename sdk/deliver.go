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

	"github.com/evenhand-ab/evenhand/internal/remote"
)

const (
	sendInterval   = 500 * time.Millisecond
	requestTimeout = 10 * time.Second
	// flushPatience is how long Flush retries when its context has no deadline.
	flushPatience = 10 * time.Second
	// maxRefusals is how many events of a batch the service may refuse, one by one, before the rest go too.
	maxRefusals = 100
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
			sleep(ctx, retry.NextBackOff(), nil)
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
		return struct{}{}, err
	}, backoff.WithBackOff(newBackOff(time.Second)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		err = fmt.Errorf("evenhand: %d events are not delivered: %w", c.Stats().Queued, lastFailure)
	}
	return errors.Join(err, c.queue.takeDrops())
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
	for refusals := 0; len(b.lines) > 0; refusals++ {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		_, err := c.service.Do(attempt, http.MethodPost, "/v1/events", b.lines, "Content-Type", "application/x-ndjson")
		cancel()
		if err == nil {
			c.queue.settle(batch{}, b.events)
			return nil
		}
		// Only a refusal that names an event is final: a 400 may also be a body that was cut short.
		refusal, ok := errors.AsType[*remote.Error](err)
		if !ok || refusal.Index == nil && refusal.Status != http.StatusRequestEntityTooLarge {
			return err
		}
		left := batch{}
		if refusal.Index != nil && refusals < maxRefusals {
			left = b.without(*refusal.Index)
		}
		c.queue.settle(left, 0)
		if lost := b.events - left.events; lost > 0 {
			c.lose("", lost, err)
			c.exposed.forget() // an exposure may be among them
		}
		b = left
	}
	return nil
}

func (b batch) without(index int) batch {
	lines := slices.Collect(bytes.Lines(b.lines))
	if index < 0 || index >= len(lines) {
		return batch{}
	}
	return batch{lines: bytes.Join(slices.Delete(lines, index, index+1), nil), events: max(0, b.events-1)}
}
