// Package demo runs the whole product on simulated payments.
package demo

import (
	"context"
	"crypto/tls"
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
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/metrics"
	"github.com/evenhand-ab/evenhand/sdk"
)

const (
	days             = 14
	trainingPayments = 20_000
)

//go:embed experiment.yaml
var definitionYAML []byte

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
func Run(ctx context.Context, config app.ServiceConfig, progress io.Writer) (*app.Service, *report.Report, error) {
	simulated := new(clock)
	config.Now = simulated.now
	service, err := app.Start(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	comparison, err := play(ctx, service, access.FirstToken(config.AdminTokens), simulated, progress)
	if err != nil {
		return nil, nil, errors.Join(err, service.Close())
	}
	return service, comparison, nil
}

func play(ctx context.Context, service *app.Service, token string, simulated *clock, progress io.Writer) (*report.Report, error) {
	fmt.Fprintf(progress, "All traffic in this demo is simulated. Training two fraud models on %s made-up payments.\n", report.Count(trainingPayments))
	s := &shop{key: freeKey(service.Catalog.View()), clock: simulated, random: rand.New(rand.NewPCG(1, 2)), inTransit: map[int][]sdk.Outcome{}}
	history, heldOut := pastPayments(s.random), pastPayments(s.random)
	s.models = map[string]*network{"control": train(history, 0, s.random), "treatment": train(history, 8, s.random)}

	simulated.nanos.Store(time.Now().Truncate(24*time.Hour).AddDate(0, 0, -days).UnixNano())
	defer simulated.nanos.Store(0)
	e, err := launch(ctx, service.Catalog, s, heldOut)
	if err != nil {
		return nil, err
	}
	// The other end is this very process, whose certificate need not name its loopback address.
	trusting := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	if s.client, err = sdk.New(ctx, service.URL, sdk.WithClock(simulated.now), sdk.WithToken(token), sdk.WithHTTPClient(trusting)); err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Sending %d days of payments through the SDK to experiment %s.\n", days, s.key)
	for hour := 0; hour < days*24 && err == nil; hour++ {
		err = s.runHour(ctx, hour)
	}
	if err := errors.Join(err, s.client.Close(ctx)); err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Joining %s events in ClickHouse, for a report on each day.\n\n", report.Count(s.client.Stats().Sent))
	if err := service.Daily(daily.Webhook{}).Once(ctx); err != nil {
		return nil, err
	}
	return service.Reporter.Stored(ctx, e.Key, reporting.Latest)
}

// freeKey gives each run in one data folder an experiment, and so customers, of its own.
func freeKey(view *catalog.View) string {
	key := "demo-fraud"
	for run := 2; view.Find(key) != nil; run++ {
		key = fmt.Sprintf("demo-fraud-%d", run)
	}
	return key
}

func pastPayments(random *rand.Rand) []payment {
	payments := make([]payment, trainingPayments)
	for i := range payments {
		payments[i] = newCustomer(random, "", i).pay(random)
	}
	return payments
}

func offlineAUC(model *network, payments []payment) float64 {
	var scored metrics.Scores
	for _, p := range payments {
		scored.Scores, scored.Labels = append(scored.Scores, model.score(p)), append(scored.Labels, p.fraud)
	}
	return scored.Sweep().AUC().Value
}

func launch(ctx context.Context, c *catalog.Catalog, s *shop, heldOut []payment) (e experiments.Experiment, err error) {
	documents, err := strict.Documents(definitionYAML)
	if err != nil {
		return e, err
	}
	definition, err := strict.Definition(documents[0])
	if err != nil {
		return e, err
	}
	for i, v := range definition.Variants {
		definition.Variants[i].Offline = map[string]float64{"auc": offlineAUC(s.models[v.Key], heldOut)}
	}
	request := catalog.Request{Key: s.key, Author: "demo"}
	if e, _, err = c.Put(ctx, request, definition); err != nil {
		return e, err
	}
	return c.Change(ctx, request, "start", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.Start(now, now)
	})
}
