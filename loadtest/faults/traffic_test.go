//go:build long

package faults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const (
	plainKey, stickyKey = "plain", "sticky"
	// resendEvery is how often a sender acts as if it had missed the answer, and sends to the other node too.
	resendEvery = 25
	retryPause  = 5 * time.Millisecond
	askPause    = 2 * time.Millisecond
)

// traffic plays the applications, and remembers what they were told.
type traffic struct {
	cluster *cluster
	size    size
	client  *http.Client

	faultsOver                 atomic.Bool
	batches, questions, cutOff atomic.Int64

	mu     sync.Mutex
	totals totals
	// decided holds the variant of each unit, by experiment.
	decided map[string]map[string]string
}

func newTraffic(c *cluster, s size) *traffic {
	return &traffic{
		cluster: c, size: s, decided: map[string]map[string]string{plainKey: {}, stickyKey: {}},
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders + askers + 1}},
	}
}

func (l *traffic) acknowledged() totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals
}

func (l *traffic) finished() bool {
	return l.faultsOver.Load() && l.acknowledged().units()*eventsPerUnit >= l.size.events
}

func (l *traffic) sendEvents(ctx context.Context) error {
	pace := time.NewTicker(l.size.spread * senders * unitsPerBatch * eventsPerUnit / time.Duration(l.size.events))
	defer pace.Stop()
	for ; !l.finished(); <-pace.C {
		number := int(l.batches.Add(1) - 1)
		b, node := newBatch(number), number/2
		_, err := l.insist(ctx, node, "/v1/events", b.events, b.idempotencyKey)
		if err == nil && number%resendEvery == 0 {
			_, err = l.insist(ctx, node+1, "/v1/events", b.events, b.idempotencyKey)
		}
		if err != nil {
			return err
		}
		l.mu.Lock()
		l.totals.add(b.totals)
		l.mu.Unlock()
	}
	return nil
}

func (l *traffic) askForDecisions(ctx context.Context) error {
	for ; !l.finished(); time.Sleep(askPause) {
		number := int(l.questions.Add(1))
		key, unit := []string{plainKey, stickyKey}[number%2], fmt.Sprint("asked-", number)
		reply, err := l.insist(ctx, number/2, "/v1/assign", testkit.M{"experiment": key, "unit": unit}, "")
		if err != nil {
			return err
		}
		var d experiments.Decision
		if err := json.Unmarshal(reply, &d); err != nil || !d.Enrolled {
			return fmt.Errorf("%s was not enrolled in %s: %s", unit, key, reply)
		}
		l.mu.Lock()
		l.decided[key][unit] = d.Variant
		l.mu.Unlock()
	}
	return nil
}

// insist tries the nodes in turn until one answers. Only a killed node may fail to.
func (l *traffic) insist(ctx context.Context, node int, path string, body any, idempotencyKey string) ([]byte, error) {
	for ; ctx.Err() == nil; node++ {
		p := l.process(node)
		if p.killed.Load() {
			time.Sleep(retryPause)
			continue
		}
		p.requests.Add(1)
		reply, err := l.post(ctx, p, path, body, idempotencyKey)
		p.requests.Add(-1)
		if err == nil {
			return reply, nil
		}
		if !p.killed.Load() {
			return nil, fmt.Errorf("%s failed on a live node: %w", path, err)
		}
		l.cutOff.Add(1)
	}
	return nil, ctx.Err()
}

func (l *traffic) process(node int) *process {
	return l.cluster.nodes[node%len(l.cluster.nodes)].current.Load()
}

func (l *traffic) post(ctx context.Context, p *process, path string, body any, idempotencyKey string) ([]byte, error) {
	content, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.Base+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // or the transport would retry by itself, and hide a failure
	request.Header.Set("Content-Type", "application/json")
	if idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", idempotencyKey)
	}
	response, err := l.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}
