package demo

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/sdk"
)

// pricing has cities that differ far more in size and in fares than its treatment changes them.
type pricing struct {
	*stage
	riders []rider
}

type rider struct {
	id, city string
	fare     float64
}

const cities, ridesAnHour, fareLift = 40, 200, 0.1

func (p *pricing) prepare(*experiments.Definition) string {
	for city := range cities {
		fare := 14 * math.Exp(0.25*p.random.NormFloat64())
		for range int(200 * math.Exp(0.5*p.random.NormFloat64())) {
			p.riders = append(p.riders, rider{fmt.Sprintf("%s-u%d", p.key, len(p.riders)), fmt.Sprintf("city-%02d", city+1), fare})
		}
	}
	return fmt.Sprintf("The treatment raises fares by %.0f%%, in cities whose own fares differ by more than that.", 100*fareLift)
}

func (p *pricing) runHour(ctx context.Context, hour int) {
	const week = 7 * 24
	for range ridesAnHour {
		if hour == 0 { // the week before the start, which the report adjusts for
			for earlier := range week {
				p.ride(p.riders[p.random.IntN(len(p.riders))], 1, p.clock.now().Add(-time.Duration(2+earlier)*time.Hour))
			}
		}
		p.clock.advance(time.Hour / ridesAnHour)
		r, factor := p.riders[p.random.IntN(len(p.riders))], 1.0
		if p.client.Assign(ctx, p.key, r.id, sdk.String("city", r.city)).Variant == "treatment" {
			factor += fareLift
		}
		p.ride(r, factor, p.clock.now())
	}
}

func (p *pricing) ride(r rider, factor float64, at time.Time) {
	p.client.Track(sdk.Outcome{Name: "fare", Unit: r.id, Value: math.Round(100*r.fare*factor*math.Exp(0.3*p.random.NormFloat64())) / 100, Time: at})
}

// dispatch has waits that follow the region, the hour and the weather, and an effect that takes a while to set in.
type dispatch struct {
	*stage
	weather [len(regions)]float64
	// effect is how much of it each region has now, from 0 to 1.
	effect [len(regions)]float64
}

var regions = [...]string{"north", "east", "south", "west"}

const ordersAnHour, minutesSaved = 200, 1.0

func (d *dispatch) prepare(*experiments.Definition) string {
	return fmt.Sprintf("The treatment cuts waits by %g minute, once couriers have settled into it.", minutesSaved)
}

func (d *dispatch) runHour(ctx context.Context, hour int) {
	for region := range regions {
		d.weather[region] = 0.8*d.weather[region] + 0.9*d.random.NormFloat64()
	}
	for range ordersAnHour {
		d.clock.advance(time.Hour / ordersAnHour)
		customer := d.random.IntN(20_000)
		region, unit, target := customer%len(regions), fmt.Sprintf("%s-u%d", d.key, customer), 0.0
		if d.client.Assign(ctx, d.key, unit, sdk.String("region", regions[region])).Variant == "treatment" {
			target = 1
		}
		d.effect[region] += (target - d.effect[region]) / 5
		usual := 24 + 2*float64(region) + 5*math.Sin(float64(hour)*math.Pi/12) + d.weather[region]
		d.client.Track(sdk.Outcome{Name: "waited", Unit: unit, Value: math.Round(max(1, usual-minutesSaved*d.effect[region]+4*d.random.NormFloat64()))})
	}
}
