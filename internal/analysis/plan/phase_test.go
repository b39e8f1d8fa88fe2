package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The truth is the Decider, asked on every day of a random life whether each unit is enrolled.
func TestServedTimeIsWhenTheDeciderEnrols(t *testing.T) {
	const days = 12
	on := func(day int) time.Time { return time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC) }
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := experiments.Definition{Key: "e", Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}}, Traffic: new(random.Float64()), Sticky: seed%3 == 0}
		e := must(must(experiments.New(d)).Start(on(0), on(0)))
		var deciders []*experiments.Decider
		for day := range days {
			switch action := random.IntN(8); {
			case action < 3:
				d.Traffic = new(random.Float64())
				e = must(e.Edit(d, on(day)))
			case action == 3 && e.Status == experiments.Running:
				e = must(e.Pause(on(day)))
			case action < 6 && e.Status == experiments.Paused:
				e = must(e.Start(time.Time{}, on(day)))
			case action == 6 && d.Sticky:
				d.Sticky = false
				e = must(e.Edit(d, on(day)))
			}
			deciders = append(deciders, must(experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}, func() time.Time { return on(day) })))
		}
		phase, service := must(NewPhase(e, 1, on(days))), new(ServedTimes)
		for unit := range 30 {
			id, variant, exposed, served := fmt.Sprint(unit), "", int64(0), 0.0
			for day := random.IntN(days); day < days; day++ {
				decision := deciders[day].Decide("e", id, nil, variant)
				if variant == "" && decision.Enrolled {
					variant, exposed = decision.Variant, on(day).UnixNano()
					phase.FindServedTimes(service, uint64(bucketing.NewUnit(id)), exposed)
				}
				if variant != "" {
					require.Equal(t, decision.Enrolled, service.Covers(ServedTime, on(day).UnixNano()), "seed %d, unit %d, day %d", seed, unit, day)
				}
				if decision.Enrolled {
					served++
				}
			}
			if variant != "" {
				require.InDelta(t, served, service.Days(ServedTime, TimeRange{exposed, on(days).UnixNano()}), 1e-9, "seed %d, unit %d", seed, unit)
			}
		}
	}
}

// The truth is the first of the daily reports whose count of days reaches max_days.
func TestTheFinalLookIsOnTheFirstDayWithMaxDaysCounted(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		hours := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Hour }
		e := must(experiments.New(experiments.Definition{
			Key: "e", Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}}, Timezone: []string{"UTC", "America/Havana", "Asia/Kolkata", "Europe/Berlin"}[seed%4],
			Metrics:  []experiments.Metric{{Name: "m", Kind: experiments.Sum, Outcome: "o", Window: experiments.Duration(hours(3) * 20)}},
			Decision: experiments.Policy{Primary: "m", MaxDays: new(7 + random.IntN(21))},
		}))
		began := time.Date(2026, 2, 20, 0, 0, 0, 0, time.UTC).Add(hours(800))
		paused := began.Add(hours(150))
		e = must(must(must(e.Start(began, began)).Pause(paused)).Start(time.Time{}, paused.Add(hours(100))))
		zone := must(time.LoadLocation(e.Timezone))
		end := EndOfDay(began, zone)
		for must(NewPhase(e, 1, end)).Days("m") < float64(*e.Decision.MaxDays) {
			end = EndOfDay(end, zone)
		}
		require.Equal(t, []any{"ahead", "taken", end.UTC()},
			[]any{string(FinalLookOf(e, 1, end.Add(-1)).Status), string(FinalLookOf(e, 1, end).Status), FinalLookOf(e, 1, end.AddDate(0, 1, 0)).AsOf}, "seed %d", seed)
	}
}
