package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	product "github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

const day = 24 * time.Hour

// clocked is a service in this process, whose clock is set by hand. It begins a hundred days ago.
type clocked struct {
	*app.Service
	*warehouse
	client *remote.Client
	data   string
	start  time.Time
	now    atomic.Pointer[time.Time]
}

func (b *bench) clocked(definition string) *clocked {
	c := &clocked{data: must(os.MkdirTemp(b.dir, "clocked")), start: time.Now().Add(-100 * day).Truncate(day)}
	c.after(0)
	c.Service = must(app.Start(context.Background(), app.ServiceConfig{
		Listen: "127.0.0.1:0", NoDaily: true, Storage: app.Storage{Data: c.data, Now: func() time.Time { return *c.now.Load() }},
	}))
	c.client = must(remote.New(c.URL, "", http.DefaultClient))
	c.call(http.MethodPut, "", definition)
	c.call(http.MethodPost, "/start", "")
	do(c.Warehouse.Ready(context.Background()))
	c.warehouse = attach(c.data)
	return c
}

func (c *clocked) after(d time.Duration) { c.now.Store(new(c.start.Add(d))) }

func (c *clocked) call(method, route, body string) []byte {
	return must(c.client.Do(context.Background(), method, "/v1/experiments/fraud"+route, []byte(body))).Body
}

// settle follows the insert of a load.
func (c *clocked) settle(load product.Load) {
	c.enterInLedger(c.data, load, *c.now.Load())
	c.awaitMerges()
}

func (c *clocked) close() {
	c.warehouse.close()
	do(c.Close())
}

// cpu returns the seconds that some work takes here and in the engine.
func (c *clocked) cpu(work func()) float64 {
	before := cpuSeconds(os.Getpid()) + cpuSeconds(c.pid)
	work()
	return cpuSeconds(os.Getpid()) + cpuSeconds(c.pid) - before
}

// reports returns a side that gives the CPU seconds of one report, from so many.
func (c *clocked) reports(times, units int) func() float64 {
	return func() float64 {
		return c.cpu(func() {
			for range times {
				r := must(report.Parse(c.call(http.MethodPost, "/reports", "")))
				check(r.Units() == units && len(r.Losses) == 0, "the report must be whole, and has %d units", r.Units())
			}
		}) / float64(times)
	}
}

// history sets a small report beside the same one after 90 days of purchases, by a million units that include its own.
func (b *bench) history() {
	const units, earlier = 1000, 20_000_000
	var sides []func() float64
	for _, origin := range []product.Origin{"", product.FromNode, product.FromImport} {
		c := b.clocked(fraudDefinition)
		defer c.close()
		if origin != "" {
			c.fillPast(origin, earlier)
		}
		load := c.insert(traffic{units: units, from: c.start, span: day})
		c.exec("OPTIMIZE TABLE evenhand.events FINAL") // the worst case: old and new rows lie in the same parts
		c.after(2 * day)
		c.settle(load)
		sides = append(sides, c.reports(10, units))
	}
	seconds := interleave(*rounds, sides...)
	row("a report on 1,000 units", "%.3f s of CPU", seconds[0])
	for i, how := range []string{"sent", "imported"} {
		row("  after 20 million outcomes were "+how, "%.3f s of CPU  %.2f×", seconds[i+1], seconds[i+1]/seconds[0])
	}
}

// fillPast adds purchases that end just before the week in which a report looks for repeats. A node has a load for
// each of their days, and an import one for all, which came in at the start.
func (c *clocked) fillPast(origin product.Origin, purchases int) {
	const days = 90
	loads := days
	if origin == product.FromImport {
		loads = 1
	}
	first := c.start.Add(-(days + 7) * day)
	span := days * day / time.Duration(loads)
	each := purchases / loads
	for n := range loads {
		from := first.Add(time.Duration(n) * span)
		received, stored := "at", from.Add(span)
		if origin == product.FromImport {
			received, stored = fmt.Sprintf("toDateTime64(%d, 9)", c.start.Unix()), c.start
		}
		values := fmt.Sprintf(`'outcome', 'purchase', concat('user-', toString((number + %d) %% 1000000)),
			concat('old-', toString(number + %[1]d)), fromUnixTimestamp64Nano(toInt64(%d + number * %d)) AS at, %s, 1, 1`,
			n*each, from.UnixNano(), span/time.Duration(each), received)
		load := newLoad(origin)
		c.fill(load, "type, name, unit, id, time, received, flags, value", values, each)
		c.enterInLedger(c.data, load, stored)
	}
}

const someUnits = 100_000

func (b *bench) catchUp() {
	const days = 28
	var last, all []float64
	for range min(*rounds, 3) {
		c := b.clocked(fraudDefinition)
		load := c.insert(traffic{units: someUnits, from: c.start, span: days*day - time.Minute})
		c.after(days * day)
		c.settle(load)
		all = append(all, c.cpu(func() { do(c.Daily(daily.Webhook{}).Once(context.Background())) }))
		check(len(must(c.Reporter.Archive.Names(context.Background(), "fraud", 1))) == days, "each day must have its report")
		last = append(last, c.reports(2, someUnits)())
		c.close()
	}
	one, each := quantile(last, 0.5), quantile(all, 0.5)
	row("the report of day 28, on 100,000 units", "%.2f s of CPU", one)
	row("catching up all 28", "%.2f s of CPU  %.1f×", each, each/one)
}

// rounds has the same units come back in every round of a search. With no window, a label may still come for any round.
func (b *bench) rounds() {
	b.roundsWith("a day's window", `,"window":"1d"`)
	b.roundsWith("no window", "")
}

func (b *bench) roundsWith(name, window string) {
	search := `{"variants":[{"key":"control"}],"model":{"label":{"outcome":"label"` + window + `}},"decision":{"primary":"auc"},
		"tuning":{"space":{"x":{"min":0,"max":1}},"method":"random","arms":3,"days":5,"rounds":8}}`
	var sides []func() float64
	for _, reached := range []int{1, 6} {
		c := b.clocked(search)
		defer c.close()
		for round := range reached {
			if round > 0 {
				c.call(http.MethodPost, "/advance", "")
			}
			t := traffic{units: someUnits, phase: round, from: *c.now.Load(), span: 5*day - time.Minute}
			for _, v := range c.Catalog.View().Find("fraud").Variants {
				t.variants = append(t.variants, v.Key)
			}
			load := c.insert(t)
			c.after(time.Duration(round+1) * 7 * day)
			c.settle(load)
			c.reports(1, someUnits)()
		}
		sides = append(sides, c.reports(2, someUnits))
	}
	seconds := interleave(*rounds, sides...)
	row("round 1 of a search, labels with "+name, "%.2f s of CPU", seconds[0])
	row("  in round 6", "%.2f s of CPU  %.1f×", seconds[1], seconds[1]/seconds[0])
}
