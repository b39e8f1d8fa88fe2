// Package demo runs the whole product on simulated payments.
package demo

import (
	"context"
	cryptorand "crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/sdk"
)

// An experiment runs for days. Any shadow stage has shadowDays before that, and any watch watchedDays after.
const days, shadowDays, watchedDays = 14, 7, 28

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
var scenarios = map[experiments.DesignKind]scenario{
	"":                 {name: "fraud", world: newShop, shadowDays: shadowDays, days: days},
	experiments.Shadow: {name: "fraud", world: newShop, shadowDays: shadowDays},
	experiments.Watch:  {name: "fraud", world: newShop, shadowDays: shadowDays, days: days, watchedDays: watchedDays},

	experiments.Cluster: {name: "pricing", world: func(s *stage) world { return &pricing{stage: s} }, days: days},
	experiments.Switchback: {
		name: "dispatch", world: func(s *stage) world { return &dispatch{stage: s} }, days: days,
	},
	experiments.Interleaving: {name: "search", world: func(s *stage) world { return &search{s} }, days: days},
}

type scenario struct {
	name                          string
	world                         func(*stage) world
	shadowDays, days, watchedDays int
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

// Run starts a service, plays the last weeks through it, and returns it still running, with the report.
// design is empty for a split by unit.
func Run(ctx context.Context, config app.ServiceConfig, design string, progress io.Writer) (*app.Service, *report.Report, error) {
	scenario, found := scenarios[experiments.DesignKind(design)]
	if !found {
		return nil, nil, fmt.Errorf("--design %q is not shadow, cluster, switchback, interleaving or watch", design)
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
	comparison, err := (&player{service: service, token: token, progress: progress}).play(ctx, scenario, simulated)
	if err != nil {
		return nil, nil, errors.Join(err, service.Close())
	}
	return service, comparison, nil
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
