package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

const leaseTime = 30 * time.Second

var errLeaseLost = errors.New("the lease could not be renewed")

// WithLease waits its turn and runs work, which is cancelled if the lease is lost.
func WithLease(ctx context.Context, s Store, name string, work func(context.Context) error) error {
	holder := rand.Text()
	for {
		held, err := s.Lease(ctx, name, holder, leaseTime)
		if err != nil {
			return fmt.Errorf("take the lease: %w", err)
		}
		if held {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
	working, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		for {
			select {
			case <-working.Done():
				return
			case <-time.After(leaseTime / 3):
				if held, _ := s.Lease(working, name, holder, leaseTime); !held {
					stop(errLeaseLost)
				}
			}
		}
	}()
	defer func() {
		stop(nil)
		<-renewing
		releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = s.Lease(releasing, name, holder, 0) // otherwise it runs out by itself
	}()
	if err := work(working); err != nil {
		if errors.Is(context.Cause(working), errLeaseLost) {
			return errLeaseLost
		}
		return err
	}
	return nil
}
