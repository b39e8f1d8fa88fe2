package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
)

const (
	longPoll = 30 * time.Second
	// pollGap bounds the rate of polls when something in between answers them at once.
	pollGap = 100 * time.Millisecond
)

// snapshotMark identifies the snapshot that a client holds.
type snapshotMark struct {
	etag, epoch string
	revision    int64
}

// follow long-polls for changes until ctx ends. The last snapshot stays in use while the service is away.
func (c *Client) follow(ctx context.Context, held snapshotMark) {
	retry := newBackOff(600 * time.Millisecond)
	for failing := false; ctx.Err() == nil; {
		err := c.fetch(ctx, &held, longPoll)
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("evenhand: cannot reach the service; deciding from the last snapshot", "error", err)
		}
		if failing = err != nil; failing {
			sleep(ctx, remote.AskedWait(err)+retry.NextBackOff(), nil)
		} else {
			retry.Reset()
			sleep(ctx, pollGap, nil)
		}
	}
}

func (c *Client) fetch(ctx context.Context, held *snapshotMark, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait+requestTimeout)
	defer cancel()
	reply, err := c.service.Do(ctx, http.MethodGet, "/v1/snapshot?wait="+wait.String(), nil, "If-None-Match", held.etag)
	if err != nil || reply.Status == http.StatusNotModified {
		return err
	}
	var snapshot experiments.Snapshot
	if err := json.Unmarshal(reply.Body, &snapshot); err != nil || snapshot.Epoch == "" {
		return errors.Join(errors.New("the reply is not an Evenhand snapshot"), err)
	}
	if snapshot.Epoch == held.epoch && snapshot.Revision <= held.revision {
		return nil // from a node or a cache that is behind
	}
	decider, err := experiments.Compile(snapshot, c.now)
	if err != nil {
		c.log.Error("evenhand: serving the control in experiments that this SDK cannot read; upgrade it", "error", err)
	}
	c.decider.Store(decider)
	if snapshot.Epoch != held.epoch {
		c.exposed.forget() // phases are numbered afresh
		c.enrolled.Purge()
	}
	*held = snapshotMark{reply.ETag, snapshot.Epoch, snapshot.Revision}
	return nil
}
