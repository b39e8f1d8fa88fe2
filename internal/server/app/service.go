package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/control/sticky"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/spool"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/api"
	"github.com/evenhand-ab/evenhand/internal/server/console"
)

const (
	// spoolPatience covers an analyzer that is shipping the spool as the service starts.
	spoolPatience   = 5 * time.Second
	requestsTimeout = 10 * time.Second
	lastShipTimeout = 15 * time.Second
	// stopTimeout bounds the whole of a stop, since a driver may wait on a frozen server whatever its context says.
	stopTimeout = 35 * time.Second
	// DefaultStickyTimeout leaves room for one synced write.
	DefaultStickyTimeout = 50 * time.Millisecond
)

// ServiceConfig is what assign serve is given.
type ServiceConfig struct {
	Storage
	Listen          string
	Access          access.Config
	TLSCert, TLSKey string
	Webhook         daily.Webhook
	NoDaily         bool
	// SpoolLimit is in bytes; 0 for the default.
	SpoolLimit int64
	// StickyTimeout is how long a decision waits for the store; 0 for the default.
	StickyTimeout time.Duration
}

// Service is a running assign node.
type Service struct {
	*Backend
	// URL is where the service can be reached from this machine.
	URL    string
	Node   *ingest.Node
	Router *gin.Engine

	server  *http.Server
	failed  chan error
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start returns once the service is answering.
func Start(ctx context.Context, c ServiceConfig) (*Service, error) {
	gate, err := access.New(c.Access)
	if err = errors.Join(err, c.Webhook.Check()); err != nil {
		return nil, err
	}
	listener, url, err := listen(ctx, c, gate)
	if err != nil {
		return nil, err
	}
	s := &Service{URL: url, failed: make(chan error, 1)}
	c.serving = true
	if s.Backend, err = Open(ctx, c.Storage); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if s.Node, err = s.claimSpool(ctx, c.SpoolLimit); err != nil {
		return nil, errors.Join(err, listener.Close(), s.Backend.Close())
	}
	s.Reporter.Ship = s.Node.Ship

	var running context.Context
	running, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.Router = api.New(api.Config{
		Catalog: s.Catalog, Node: s.Node, Reporter: s.Reporter, Gate: gate, Now: s.Now, Log: s.Log, Stopping: running.Done(), Engine: s.Engine, Syncer: s.Syncer,
		Sticky: &sticky.Keeper{Store: s.Store, Timeout: cmp.Or(c.StickyTimeout, DefaultStickyTimeout)},
	})
	console.Mount(s.Router, console.Config{
		Catalog: s.Catalog, Reporter: s.Reporter, Store: s.Store, Syncer: s.Syncer, Gate: gate, Now: s.Now, Log: s.Log,
	})
	s.server = &http.Server{
		Handler:           s.Router,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	s.workers.Go(func() {
		for _, f := range store.ExamineSettings(running, s.Store) {
			if f.Level == checkup.Fault {
				s.Log.Warn(f.Message, "subject", f.Subject)
			}
		}
	})
	declaring, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := s.Syncer.Declare(declaring); err != nil { // a node starts without its store, and each sync declares its source too
		s.Log.Warn("reports do not know of the sources yet", "error", err)
	}
	s.workers.Go(func() { s.Node.Run(running) })
	s.workers.Go(func() { s.Catalog.Follow(running) })
	s.workers.Go(func() { gate.Follow(running, s.Log) })
	if !c.shared() && !c.NoDaily {
		s.workers.Go(func() { s.Daily(c.Webhook).Run(running) })
	}
	s.workers.Go(func() { s.failed <- s.server.Serve(listener) })
	return s, nil
}

func (s *Service) claimSpool(ctx context.Context, limit int64) (*ingest.Node, error) {
	node, err := backoff.Retry(ctx, func() (*ingest.Node, error) {
		node, err := s.openNode(ctx, limit)
		if err != nil && !errors.Is(err, spool.ErrLocked) {
			return nil, backoff.Permanent(err)
		}
		return node, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(spoolPatience))
	if errors.Is(err, spool.ErrLocked) {
		return nil, fmt.Errorf("another service is using %s; give each its own --data", s.Data)
	}
	return node, err
}

// Wait serves until ctx ends, and then closes the service.
func (s *Service) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		s.Log.Info("shutting down")
		return s.closeInTime()
	case err := <-s.failed:
		return errors.Join(fmt.Errorf("serve: %w", err), s.closeInTime())
	}
}

// closeInTime may leave Close running, so the process must then exit. That is as safe as a kill.
func (s *Service) closeInTime() error {
	closed := make(chan error, 1)
	go func() { closed <- s.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(stopTimeout):
		return fmt.Errorf("ClickHouse or the store has not answered for %s; unshipped events stay in the spool", stopTimeout)
	}
}

// Close finishes the requests under way, ships what it can, and releases the storage.
func (s *Service) Close() error {
	s.stop()
	requests, cancel := context.WithTimeout(context.Background(), requestsTimeout)
	defer cancel()
	if err := s.server.Shutdown(requests); err != nil {
		s.Log.Warn("cutting off requests that did not finish", "error", errors.Join(err, s.server.Close()))
	}
	s.workers.Wait()
	shipping, cancel := context.WithTimeout(context.Background(), lastShipTimeout)
	defer cancel()
	return errors.Join(s.Node.Close(shipping), s.Backend.Close())
}
