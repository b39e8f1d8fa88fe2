package demo

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/sdk"
)

// player plays one scenario through a service.
type player struct {
	service  *app.Service
	token    string
	progress io.Writer

	*stage
	world world
	// hours counts those that have been played.
	hours int
}

// play returns the last day's report.
func (p *player) play(ctx context.Context, s scenario, simulated *clock) (last *report.Report, err error) {
	key := freeKey(p.service.Catalog.View(), "demo-"+s.name)
	p.stage = &stage{key: key, clock: simulated, random: rand.New(rand.NewPCG(1, 2))}
	p.world = s.world(p.stage)
	definition, err := readDefinition(s.name)
	if err != nil {
		return nil, err
	}
	definition.Key = key
	fmt.Fprintln(p.progress, "All traffic in this demo is simulated.", p.world.prepare(&definition))
	allDays := s.shadowDays + s.days + s.watchedDays
	simulated.nanos.Store(time.Now().Truncate(24*time.Hour).AddDate(0, 0, -allDays).UnixNano())
	defer simulated.nanos.Store(0)

	if s.shadowDays > 0 {
		fmt.Fprintln(p.progress, "First the new model scores in the shadow, and nobody is served it.")
		last, err = p.playPhase(ctx, inTheShadow(definition), s.shadowDays)
	}
	if err != nil || s.days == 0 {
		return last, err
	}
	if last != nil {
		fmt.Fprintf(p.progress, "The shadow stage's verdict is %s %s. Now both models are served.\n",
			last.Verdict.Decision, last.Verdict.Variant)
	}
	last, err = p.playPhase(ctx, definition, s.days)
	if err != nil || s.watchedDays == 0 {
		return last, err
	}
	fmt.Fprintf(p.progress, "The experiment's verdict is %s %s. It is rolled out and watched. On day %d of that, "+
		"a release breaks two of its inputs for card payments.\n",
		last.Verdict.Decision, last.Verdict.Variant, healthyDays+1)
	return p.playWatch(ctx, s.watchedDays)
}

func (p *player) playWatch(ctx context.Context, days int) (*report.Report, error) {
	rollOut := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.StopAndWatch("treatment", experiments.Watching{}, time.Time{}, now)
	}
	request := catalog.Request{Key: p.key, Author: "demo"}
	if _, err := p.service.Catalog.Change(ctx, request, "rollout", rollOut); err != nil {
		return nil, err
	}
	return p.playDays(ctx, days)
}

// inTheShadow makes a short shadow test of a definition, without its business guardrails.
func inTheShadow(d experiments.Definition) experiments.Definition {
	d.Design = &experiments.Design{Kind: experiments.Shadow}
	d.Decision = experiments.Policy{Primary: d.Decision.Primary, MinDays: new(3)}
	return d
}

func (p *player) playPhase(ctx context.Context, d experiments.Definition, days int) (*report.Report, error) {
	if err := p.open(ctx, d); err != nil {
		return nil, err
	}
	return p.playDays(ctx, days)
}

// playDays returns the last one's report.
func (p *player) playDays(ctx context.Context, days int) (_ *report.Report, err error) {
	// The other end is this very process, whose certificate need not name its loopback address.
	trusting := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	p.client, err = sdk.New(ctx, p.service.URL,
		sdk.WithClock(p.clock.now), sdk.WithToken(p.token), sdk.WithHTTPClient(trusting))
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(p.progress, "Sending %d days of traffic through the SDK to experiment %s.\n", days, p.key)
	for until := p.hours + days*24; p.hours < until && err == nil; p.hours++ {
		p.world.runHour(ctx, p.hours)
		err = p.client.Flush(ctx)
	}
	if err := errors.Join(err, p.client.Close(ctx)); err != nil {
		return nil, err
	}
	fmt.Fprintf(p.progress, "Joining %s events in ClickHouse, for a report on each day.\n\n",
		report.Count(p.client.Stats().Sent))
	if err := p.service.Daily(daily.Webhook{}).Once(ctx); err != nil {
		return nil, err
	}
	return p.service.Reporter.Archive.Stored(ctx, p.key, archive.Latest)
}

// open starts the experiment or, after a first phase, restarts it.
func (p *player) open(ctx context.Context, d experiments.Definition) (err error) {
	c, request := p.service.Catalog, catalog.Request{Key: p.key, Author: "demo"}
	action, step := "restart", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.Restart(d, now)
	}
	if p.hours == 0 {
		action, step = "start", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return e.Start(now, now)
		}
		_, _, err = c.Put(ctx, request, d)
	}
	if err == nil {
		_, err = c.Change(ctx, request, action, step)
	}
	return err
}
