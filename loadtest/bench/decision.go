package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/sdk"
)

func enrolledVariant(d *experiments.Decision) string {
	if !d.Enrolled {
		return ""
	}
	return d.Variant
}

// evenhand has that many experiments running, and asks the first few in turn.
func evenhand(running, asked int) decider {
	var snapshot experiments.Snapshot
	keys := make([]string, 1024)
	for i := range keys {
		if keys[i] = fmt.Sprint("experiment-", i%asked); i < running {
			e := must(experiments.New(experiments.Definition{Key: fmt.Sprint("experiment-", i), Eligibility: rule, Variants: []experiments.Variant{{Key: "control"}, {Key: "treatment"}}}))
			snapshot.Experiments = append(snapshot.Experiments, must(e.Start(time.Time{}, time.Now())).Entry())
		}
	}
	compiled, next := must(experiments.Compile(snapshot, time.Now)), 0
	return func(p *person) string {
		next++
		d := compiled.Decide(keys[next&1023], p.id, []eligibility.Attribute{
			eligibility.String("country", p.country), eligibility.Int("age", p.age), eligibility.String("plan", p.plan),
		}, "")
		return enrolledVariant(&d)
	}
}

func people(first int) []person {
	all := make([]person, population)
	for i := range all {
		all[i] = newPerson(first + i)
	}
	return all
}

// pass decides for everyone, checks the split, and returns nanoseconds a decision.
func pass(decide decider, everyone []person) float64 {
	treated, began := 0, time.Now()
	for i := range everyone {
		if variant := decide(&everyone[i]); len(variant) == len("treatment") {
			treated++
		} else if variant == "" {
			panic("an eligible person was left out")
		}
	}
	elapsed := time.Since(began)
	check(treated > 49*len(everyone)/100 && treated < 51*len(everyone)/100, "%d of %d got the treatment", treated, len(everyone))
	return float64(elapsed) / float64(len(everyone))
}

func allocations(decide decider, everyone []person) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	pass(decide, everyone)
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(len(everyone))
}

func (b *bench) decision() {
	service, ctx := b.serve("decision"), context.Background()
	defer service.stop()
	client := must(sdk.New(ctx, service.url))
	assign := func(p *person) string {
		d := client.Assign(ctx, "e", p.id, sdk.String("country", p.country), sdk.Int("age", p.age), sdk.String("plan", p.plan))
		return enrolledVariant(&d.Decision)
	}
	everyone := people(0)
	names := []string{"LaunchDarkly", "GrowthBook", "plain Go and xxhash", "Evenhand, the decision", "  with 1,000 experiments running", "  asking each of those in turn", "Evenhand SDK, a returning unit"}
	deciders := []decider{launchDarkly(), growthBook(), plainGo, evenhand(1, 1), evenhand(1000, 1), evenhand(1000, 1000), assign}
	var sides []func() float64
	for _, decide := range deciders {
		for _, outsider := range []person{{"a", "FR", "pro", 30}, {"b", "US", "pro", 17}, {"c", "US", "free", 30}} {
			check(decide(&outsider) == "", "%v is not eligible", outsider)
		}
		sides = append(sides, func() float64 { return pass(decide, everyone) })
	}
	// settled lets the SDK and the service finish with one pass's exposures before the next is timed.
	settled := func(nanos float64) float64 {
		do(client.Flush(ctx))
		service.awaitShipped()
		runtime.GC()
		return nanos
	}
	settled(pass(assign, everyone))
	settled(pass(assign, everyone))
	nanos := interleave(3**rounds, append(sides, func() float64 {
		var cores sync.WaitGroup
		began := time.Now()
		for range 2 {
			cores.Go(func() { pass(assign, everyone) })
		}
		cores.Wait()
		return float64(time.Since(began)) / (2 * population)
	})...)
	peer := min(nanos[0], nanos[1])
	for i, name := range names {
		row(name, "%6.0f ns  %5.1f× the fastest peer  %4.1f allocations", nanos[i], peer/nanos[i], allocations(deciders[i], everyone))
	}
	row("1,000 experiments against one", "%.2f× the time, or %.2f× asking each in turn", nanos[4]/nanos[3], nanos[5]/nanos[3])
	row("Evenhand SDK on two cores", "%.2f× the rate of one", nanos[6]/nanos[7])

	seen := 1
	fresh := interleave(*rounds, func() float64 {
		seen++
		return settled(pass(assign, people(seen*population)))
	})[0]
	row("Evenhand SDK, a new unit", "%6.0f ns  %5.1f× the fastest peer  %4.1f allocations", fresh, peer/fresh, allocations(assign, people(population)))
	do(client.Close(ctx))
	check(service.units() == (seen+1)*population, "the report must count every unit")
}
