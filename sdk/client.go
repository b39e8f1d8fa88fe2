// Package sdk is the Go client. It decides in process from the service's
// snapshot, and sends exposures, predictions and outcomes in the background.
//
// A Client is safe for concurrent use. Assign, Predicted, Record and Track never
// panic, and wait for the network only in a sticky experiment.
package sdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Client talks to one service.
type Client struct {
	settings
	service *remote.Client
	decider atomic.Pointer[experiments.Decider]
	exposed *exposureCache
	queue   *queue
	ids     *event.IDs
	sending chan struct{} // held while sending

	leftovers leftovers

	enrolled  *lru.Cache[stickyKey, enrolment]
	restUntil atomic.Int64

	stop    context.CancelFunc
	workers sync.WaitGroup
}

type settings struct {
	token         string
	http          *http.Client
	log           *slog.Logger
	now           func() time.Time
	queueSize     int
	lazy          bool
	stickyTimeout time.Duration
}

// Option changes a default of New.
type Option func(*settings)

// WithToken sends the service's SDK token.
func WithToken(token string) Option { return func(s *settings) { s.token = token } }

// WithHTTPClient replaces the HTTP client. A timeout, if it has one, should be over 40 seconds.
func WithHTTPClient(client *http.Client) Option { return func(s *settings) { s.http = client } }

// WithLogger replaces slog.Default().
func WithLogger(log *slog.Logger) Option { return func(s *settings) { s.log = log } }

// WithQueueSize sets how many events may wait to be sent; default 200,000. Further ones are dropped and counted.
func WithQueueSize(events int) Option { return func(s *settings) { s.queueSize = events } }

// WithStickyTimeout sets how long Assign waits for the service in a sticky
// experiment before it goes by the hash; default 100 ms.
func WithStickyTimeout(d time.Duration) Option { return func(s *settings) { s.stickyTimeout = d } }

// WithClock replaces time.Now, for simulations and tests.
func WithClock(now func() time.Time) Option { return func(s *settings) { s.now = now } }

// WithOfflineStart lets New succeed while the service is away. Every experiment
// is unknown until the first snapshot arrives.
func WithOfflineStart() Option { return func(s *settings) { s.lazy = true } }

// New fetches the snapshot from the service at url, and follows its changes
// until Close. ctx bounds only that first fetch.
func New(ctx context.Context, url string, options ...Option) (*Client, error) {
	c := &Client{
		settings: settings{log: slog.Default(), now: time.Now, queueSize: 200_000, stickyTimeout: 100 * time.Millisecond},
		exposed:  new(exposureCache), ids: event.NewIDs(), sending: make(chan struct{}, 1), leftovers: leftoversOf(url),
	}
	c.http = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: 90 * time.Second,
		// Without pings, every request after a timeout would go down the same silent connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second},
	}}
	for _, option := range options {
		option(&c.settings)
	}
	if c.queueSize < 1 {
		return nil, errors.New("evenhand: the queue size must be at least 1")
	}
	var err error
	if c.service, err = remote.New(url, c.token, c.http); err != nil {
		return nil, fmt.Errorf("evenhand: %w", err)
	}
	c.enrolled, _ = lru.New[stickyKey, enrolment](stickyCacheSize) // it fails only on a size under 1
	c.queue = newQueue(c.queueSize)
	c.decider.Store(new(experiments.Decider))
	c.exposed.renew(c.now())
	var held snapshotMark
	if err := c.fetch(ctx, &held, 0); err != nil && !c.lazy {
		return nil, fmt.Errorf("evenhand: fetch the snapshot: %w", err)
	}
	var running context.Context
	running, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.workers.Go(func() { c.follow(running, held) })
	c.workers.Go(func() { c.deliver(running) })
	c.workers.Go(func() {
		for !c.sendLeftovers(running) && running.Err() == nil {
			sleep(running, requestTimeout, nil)
		}
	})
	return c, nil
}

// Stats counts a client's events.
type Stats struct {
	Queued, Sent int
	// Dropped events were invalid, met a full queue, or came after Close.
	Dropped int
}

// Stats returns the counts so far.
func (c *Client) Stats() Stats { return c.queue.snapshot() }

// Close delivers what is queued, like Flush, and stops the client. It goes on
// deciding from its last snapshot, but drops further events. It leaves a count of
// undelivered ones on the disk, which the next client on this machine reports.
func (c *Client) Close(ctx context.Context) error {
	c.queue.close()
	c.stop()
	c.workers.Wait()
	defer c.http.CloseIdleConnections()
	err := c.Flush(ctx)
	if c.Stats().Queued == 0 {
		c.sendLeftovers(ctx) // a program may run for only a moment
	}
	return err
}
