package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
)

func compileDesign(design *experiments.Design) *experiments.Decider {
	e := must(experiments.New(experiments.Definition{
		Key: "e", Eligibility: rule, Variants: []experiments.Variant{{Key: "control"}, {Key: "treatment"}}, Design: design, Decision: experiments.Policy{PlannedUnits: new(100)},
	}))
	return must(experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{must(e.Start(time.Time{}, time.Now())).Entry()}}, time.Now))
}

// designs sets each design's decision beside an ordinary one with the same rule and attributes.
func (b *bench) designs() {
	everyone := people(0)
	attrs := func(p *person) [4]eligibility.Attribute {
		// There are enough cities for an even split.
		return [...]eligibility.Attribute{eligibility.String("country", p.country), eligibility.Int("age", p.age), eligibility.String("plan", p.plan), eligibility.String("city", p.id[4:16])}
	}
	deciding := func(design *experiments.Design) decider {
		compiled := compileDesign(design)
		return func(p *person) string {
			own := attrs(p)
			d := compiled.Decide("e", p.id, own[:], "")
			return enrolledVariant(&d)
		}
	}
	blender, random, lists := compileDesign(&experiments.Design{Kind: experiments.Interleaving, Outcome: "click"}), rand.New(rand.NewPCG(1, 1)), make([]map[string][]string, 64)
	for i := range lists {
		lists[i] = map[string][]string{}
		for _, variant := range []string{"control", "treatment"} {
			for _, item := range random.Perm(150)[:100] {
				lists[i][variant] = append(lists[i][variant], fmt.Sprintf("sku-%08d", item))
			}
		}
	}
	next := 0
	names := []string{"an ordinary decision", "a cluster's", "a switchback's", "blending two lists of 100"}
	deciders := []decider{
		deciding(nil), deciding(&experiments.Design{Kind: experiments.Cluster, By: "city"}),
		deciding(&experiments.Design{Kind: experiments.Switchback, By: "city", Block: experiments.Duration(time.Hour)}),
		func(p *person) string {
			own := attrs(p)
			next++
			blend := must(blender.Interleave("e", p.id, experiments.Rankings{Request: "r", ByVariant: lists[next%len(lists)]}, own[:]))
			return cmp.Or(blend.Team(0), blend.Team(1), blend.Team(2))
		},
	}
	var sides []func() float64
	for _, decide := range deciders {
		sides = append(sides, func() float64 { return pass(decide, everyone) })
	}
	nanos := interleave(3**rounds, sides...)
	for i, name := range names {
		row(name, "%6.0f ns  %5.2f× the first  %4.1f allocations", nanos[i], nanos[i]/nanos[0], allocations(deciders[i], everyone))
	}
}
