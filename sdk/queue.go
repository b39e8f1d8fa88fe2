package sdk

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	batchBytes = 512 << 10
	// bytesPerEvent bounds the queue's memory when events are large, as long rankings are.
	bytesPerEvent = 1 << 10
	warnInterval  = 10 * time.Second
)

var (
	errFull   = errors.New("the queue was full")
	errClosed = errors.New("the client is closed")
)

// batch is some events, either as records or as lines of NDJSON.
type batch struct {
	records, lines []byte
	// events leaves out the notices of loss, which have batches of their own.
	events int
	// hasFailed is set once a post of the records has. That request may still be reading them.
	hasFailed bool
}

// spareRecords has the memory of batches that were delivered. New memory would cost a sixth of an exposure's time.
var spareRecords = sync.Pool{New: func() any { return new([]byte) }}

// recycle gives up the memory of a batch that has been delivered.
func (b batch) recycle() {
	if !b.hasFailed && cap(b.records) >= batchBytes {
		spareRecords.Put(new(b.records[:0]))
	}
}

func (b batch) size() int { return len(b.records) + len(b.lines) }

func (b batch) asLines() batch {
	_ = event.EachSent(b.records, func(r *event.Received) error { // this client wrote them
		b.lines = r.AppendJSON(b.lines, nil)
		return nil
	})
	b.records = nil
	return b
}

// queue holds events until the service has acknowledged them.
type queue struct {
	// full signals that a batch is ready before its time.
	full  chan struct{}
	limit int

	mu     sync.Mutex
	open   batch
	sealed []batch
	bytes  int
	closed bool
	stats  Stats
	// losses are not yet reported to the service, and unflushed not yet to the caller.
	losses    losses
	unflushed int
	lastCause error
	warned    time.Time
}

func newQueue(limit int) *queue {
	return &queue{limit: limit, full: make(chan struct{}, 1), losses: losses{}}
}

func (q *queue) push(e *event.Event, ids *event.IDs) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return errClosed
	case q.stats.Queued >= q.limit || q.bytes >= max(batchBytes, q.limit*bytesPerEvent):
		return errFull
	}
	before := len(q.open.records)
	q.open.records = e.AppendSent(q.open.records, ids)
	size := len(q.open.records)
	q.bytes += size - before
	q.open.events++
	q.stats.Queued++
	if size >= batchBytes || q.open.events >= (q.limit+1)/2 {
		q.sealed = append(q.sealed, q.open)
		q.open = batch{records: slices.Grow(*spareRecords.Get().(*[]byte), size+bytesPerEvent)}
		select {
		case q.full <- struct{}{}:
		default:
		}
	}
	return nil
}

// lose counts a dropped event, and reports whether it is time to warn.
func (q *queue) lose(e *event.Event, now time.Time, cause error) (warn bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.losses.add(e, now, causeOf(cause))
	q.stats.Dropped++
	q.unflushed, q.lastCause = q.unflushed+1, cause
	if warn = now.Sub(q.warned) >= warnInterval; warn {
		q.warned = now
	}
	return warn
}

// seal closes the open batch, adds the notices of loss, and returns how many batches wait.
func (q *queue) seal(ids *event.IDs) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open.events > 0 {
		q.sealed, q.open = append(q.sealed, q.open), batch{}
	}
	if notices := (batch{lines: q.losses.appendNotices(nil, ids)}); len(notices.lines) > 0 {
		q.sealed, q.bytes = append(q.sealed, notices), q.bytes+len(notices.lines)
		clear(q.losses)
	}
	return len(q.sealed)
}

// oldest returns the batch to send next. Only the sender may call it and settle.
func (q *queue) oldest() (batch, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.sealed) == 0 {
		return batch{}, false
	}
	return q.sealed[0], true
}

// settle replaces the oldest batch by what is left of it. sent of the others reached the service.
func (q *queue) settle(left batch, sent int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bytes -= q.sealed[0].size() - left.size()
	q.stats.Queued -= q.sealed[0].events - left.events
	q.stats.Sent += sent
	q.sealed[0] = left
	if left.size() == 0 {
		q.sealed[0], q.sealed = batch{}, q.sealed[1:]
	}
}

// abandoned returns the notices that would tell of everything still queued, were it never sent.
func (q *queue) abandoned(ids *event.IDs, now time.Time) (notices []byte) {
	q.seal(ids)
	q.mu.Lock()
	defer q.mu.Unlock()
	undelivered := losses{}
	for _, b := range q.sealed {
		if b.events == 0 {
			notices = append(notices, b.lines...)
			continue
		}
		eachQueued(b.asLines().lines, func(e *event.Event) {
			undelivered.add(e, time.Unix(0, min(e.Time, now.UnixNano())), "it was closed while the service was away")
		})
	}
	return undelivered.appendNotices(notices, ids)
}

// takeDrops returns an error for the events dropped since it was last called.
func (q *queue) takeDrops() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unflushed == 0 {
		return nil
	}
	err := fmt.Errorf("evenhand: %d events were dropped, the last because: %w", q.unflushed, q.lastCause)
	q.unflushed = 0
	return err
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

func (q *queue) isClosed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}

func (q *queue) snapshot() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.stats
}
