// Package demo runs the whole product on simulated payments.
package demo

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/tls"
	"embed"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/sdk"
)

const days = 14

//go:embed *.yaml
var definitions embed.FS

// world is a simulated application. It uses the SDK as a real one would.
type world interface {
	// prepare says what is simulated, and may add to the definition.
	prepare(d *experiments.Definition) (about string)
	runHour(ctx context.Context, hour int)
}

// stage is what every world has.
type stage struct {
	key    string
	client *sdk.Client
	clock  *clock
	random *rand.Rand
}

// scenarios go by design. Each has its definition in the file of its name.
var scenarios = map[string]struct {
	name  string
	world func(*stage) world
}{
	"":                               {"fraud", func(s *stage) world { return &shop{stage: s, inTransit: map[int][]sdk.Outcome{}} }},
	string(experiments.Cluster):      {"pricing", func(s *stage) world { return &pricing{stage: s} }},
	string(experiments.Switchback):   {"dispatch", func(s *stage) world { return &dispatch{stage: s} }},
	string(experiments.Interleaving): {"search", func(s *stage) world { return &search{s} }},
}

// clock shows simulated time while it is set, and the real time otherwise.
type clock struct{ nanos atomic.Int64 }

func (c *clock) now() time.Time {
	if nanos := c.nanos.Load(); nanos != 0 {
		return time.Unix(0, nanos)
	}
	return time.Now()
}

func (c *clock) advance(d time.Duration) { c.nanos.Add(int64(d)) }

// Run starts a service, plays the last 14 days through it, and returns it still running, with the report.
// design is empty for a split by unit.
func Run(ctx context.Context, config app.ServiceConfig, design string, progress io.Writer) (*app.Service, *report.Report, error) {
	if _, found := scenarios[design]; !found {
		return nil, nil, fmt.Errorf("--design %q is not cluster, switchback or interleaving", design)
	}
	simulated := new(clock)
	config.Now = simulated.now
	token := cryptorand.Text()
	if access.FirstToken(config.Access.AdminTokens)+config.Access.Users != "" {
		config.Access.SDKTokens = append(config.Access.SDKTokens, token)
	}
	service, err := app.Start(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	comparison, err := play(ctx, service, token, design, simulated, progress)
	if err != nil {
		return nil, nil, errors.Join(err, service.Close())
	}
	return service, comparison, nil
}

func play(ctx context.Context, service *app.Service, token, design string, simulated *clock, progress io.Writer) (*report.Report, error) {
	scenario := scenarios[design]
	s := &stage{key: freeKey(service.Catalog.View(), "demo-"+scenario.name), clock: simulated, random: rand.New(rand.NewPCG(1, 2))}
	definition, err := readDefinition(scenario.name)
	if err != nil {
		return nil, err
	}
	w := scenario.world(s)
	fmt.Fprintln(progress, "All traffic in this demo is simulated.", w.prepare(&definition))
	simulated.nanos.Store(time.Now().Truncate(24*time.Hour).AddDate(0, 0, -days).UnixNano())
	defer simulated.nanos.Store(0)
	e, err := launch(ctx, service.Catalog, s.key, definition)
	if err != nil {
		return nil, err
	}
	// The other end is this very process, whose certificate need not name its loopback address.
	trusting := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	if s.client, err = sdk.New(ctx, service.URL, sdk.WithClock(simulated.now), sdk.WithToken(token), sdk.WithHTTPClient(trusting)); err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Sending %d days of it through the SDK to experiment %s.\n", days, s.key)
	for hour := 0; hour < days*24 && err == nil; hour++ {
		w.runHour(ctx, hour)
		err = s.client.Flush(ctx)
	}
	if err := errors.Join(err, s.client.Close(ctx)); err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Joining %s events in ClickHouse, for a report on each day.\n\n", report.Count(s.client.Stats().Sent))
	if err := service.Daily(daily.Webhook{}).Once(ctx); err != nil {
		return nil, err
	}
	return service.Reporter.Archive.Stored(ctx, e.Key, archive.Latest)
}

// freeKey gives each run in one data folder an experiment, and so customers, of its own.
func freeKey(view *catalog.View, first string) string {
	key := first
	for run := 2; view.Find(key) != nil; run++ {
		key = fmt.Sprintf("%s-%d", first, run)
	}
	return key
}

func readDefinition(name string) (d experiments.Definition, err error) {
	text, err := definitions.ReadFile(name + ".yaml")
	if err != nil {
		return d, err
	}
	documents, err := strict.Documents(text)
	if err != nil {
		return d, err
	}
	return strict.Definition(documents[0])
}

func launch(ctx context.Context, c *catalog.Catalog, key string, d experiments.Definition) (e experiments.Experiment, err error) {
	request := catalog.Request{Key: key, Author: "demo"}
	if e, _, err = c.Put(ctx, request, d); err != nil {
		return e, err
	}
	return c.Change(ctx, request, "start", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.Start(now, now)
	})
}
