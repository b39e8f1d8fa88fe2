package main

import (
	"context"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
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

// settle follows an insert.
func (c *clocked) settle() {
	c.enterInLedger(c.data, *c.now.Load())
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
	for _, outcomes := range []int{0, earlier} {
		c := b.clocked(fraudDefinition)
		defer c.close()
		c.exec(`INSERT INTO evenhand.events (type, name, unit, id, time, received, flags, value, batch)
			SELECT 'outcome', 'purchase', concat('user-', toString(number %% 1000000)), concat('old-', toString(number)), fromUnixTimestamp64Nano(toInt64(%d + number * %d)) AS at, at, 1, 1, %s
			FROM numbers(%d) SETTINGS min_insert_block_size_rows = 4000000, min_insert_block_size_bytes = 500000000`,
			c.start.Add(-90*day).UnixNano(), 90*day/earlier, inBatches, outcomes)
		c.insert(traffic{units: units, from: c.start, span: day})
		c.exec("OPTIMIZE TABLE evenhand.events FINAL") // the worst case: old and new rows lie mixed
		c.after(2 * day)
		c.settle()
		sides = append(sides, c.reports(5, units))
	}
	seconds := interleave(*rounds, sides...)
	row("a report on 1,000 units", "%.3f s of CPU", seconds[0])
	row("  after 20 million outcomes of its name", "%.3f s of CPU  %.1f×", seconds[1], seconds[1]/seconds[0])
}

const someUnits = 100_000

func (b *bench) catchUp() {
	const days = 28
	var last, all []float64
	for range min(*rounds, 3) {
		c := b.clocked(fraudDefinition)
		c.insert(traffic{units: someUnits, from: c.start, span: days*day - time.Minute})
		c.after(days * day)
		c.settle()
		all = append(all, c.cpu(func() { do(c.Daily(daily.Webhook{}).Once(context.Background())) }))
		check(len(must(c.Reporter.Names(context.Background(), "fraud", 1))) == days, "each day must have its report")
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
			c.insert(t)
			c.after(time.Duration(round+1) * 7 * day)
			c.settle()
			c.reports(1, someUnits)()
		}
		sides = append(sides, c.reports(2, someUnits))
	}
	seconds := interleave(*rounds, sides...)
	row("round 1 of a search, labels with "+name, "%.2f s of CPU", seconds[0])
	row("  in round 6", "%.2f s of CPU  %.1f×", seconds[1], seconds[1]/seconds[0])
}
