// Package scene writes an experiment's events by hand, and checks the report that they give.
// A script is played either by package memory, which needs no database, or by a testkit.Stage, which is a service.
package scene

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// M is a JSON object.
type M = map[string]any

// Day is 24 hours.
const Day = 24 * time.Hour

// Start is when every scene's experiment starts. A scene gives other times as durations after it.
var Start = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

// Script collects the events of one experiment. Its units' ids begin with the key, so scripts can share a service.
type Script struct {
	Key string
	// Events have not been sent yet.
	Events []M
}

// UnitID returns the id that the script gives a unit.
func (s *Script) UnitID(unit any) string { return fmt.Sprint(s.Key, "-", unit) }

// Take returns the events that have not been sent, and forgets them.
func (s *Script) Take() []M {
	events := s.Events
	s.Events = nil
	return events
}

// add lets the fields in more replace any others.
func (s *Script) add(unit any, at time.Duration, event M, more []M) {
	event["unit"] = s.UnitID(unit)
	event["time"] = Start.Add(at)
	for _, fields := range more {
		maps.Copy(event, fields)
	}
	s.Events = append(s.Events, event)
}

// Expose adds an exposure, by default to the control.
func (s *Script) Expose(unit any, at time.Duration, more ...M) {
	s.add(unit, at, M{"type": "exposure", "experiment": s.Key, "variant": "control"}, more)
}

// Predict adds a prediction, by default the control's.
func (s *Script) Predict(unit any, at time.Duration, request any, score float64, more ...M) {
	prediction := M{"type": "prediction", "experiment": s.Key, "variant": "control", "request": request, "score": score}
	s.add(unit, at, prediction, more)
}

// Outcome adds an outcome. Its request may be nil.
func (s *Script) Outcome(name string, unit any, at time.Duration, request any, value float64, more ...M) {
	s.add(unit, at, M{"type": "outcome", "name": name, "request": request, "value": value}, more)
}

// Link adds an alias between two units.
func (s *Script) Link(unit, alias any, at time.Duration) {
	s.add(unit, at, M{"type": "alias", "alias": s.UnitID(alias)}, nil)
}

// Score adds a prediction by the model of the unit's Arm, and its label.
func (s *Script) Score(unit int, at time.Duration, request any, score, label float64) {
	s.Predict(unit, at, request, score, Arm(unit))
	s.Outcome("label", unit, at, request, label)
}

// Buyers adds new units that each buy for one amount. The fields in more go to their exposures.
func (s *Script) Buyers(count int, variant string, at time.Duration, amount float64, more ...M) {
	for range count {
		unit := fmt.Sprint(at, "-", len(s.Events))
		s.Expose(unit, at, append(more, M{"variant": variant})...)
		s.Outcome("purchase", unit, at, nil, amount)
	}
}

// Spenders adds 400 units to each arm. They spend 5 or 15, and the treatment's spend that times a factor.
func (s *Script) Spenders(at time.Duration, factor float64) {
	for _, amount := range []float64{5, 15} {
		s.Buyers(200, "control", at, amount)
		s.Buyers(200, "treatment", at, amount*factor)
	}
}

// Spend enrols 500 units a day, who spend 9 or 11 and, if treated, gain more.
// By hand, four days give a standard error of sqrt(2/1000) = 0.0447. The final
// look needs 2.05 of those, the sequence 3.2 at all of alpha, and 3.9 at a fifth.
func (s *Script) Spend(fromDay, toDay int, gain float64) {
	for unit := 500 * fromDay; unit < 500*toDay; unit++ {
		at := time.Duration(unit/500)*Day + time.Hour
		s.Expose(unit, at, Arm(unit))
		s.Outcome("purchase", unit, at, nil, float64(9+unit/2%2*2)+gain*float64(unit%2))
	}
}

// TwoAndAHalfErrors is a gain for Spend that passes the final look after four days, and not the sequence.
const TwoAndAHalfErrors = 0.112

// Treated puts an exposure or a prediction in the treatment.
var Treated = M{"variant": "treatment"}

// Arm puts even units in the control, and odd ones in the treatment.
func Arm(unit int) M { return M{"variant": []string{"control", "treatment"}[unit%2]} }

// ShopOn has 1,200 units buy on a day, and exposes them on day 0.
// Under the treatment a unit clicks more and spends 10% less. The decider says who is served what.
func (s *Script) ShopOn(day int, decider *experiments.Decider, random *rand.Rand) {
	at := time.Duration(day)*Day + time.Hour
	for unit := 100; unit < 1300; unit++ {
		variant := decider.Decide(s.Key, s.UnitID(unit), nil, "").Variant
		if day == 0 {
			s.Expose(unit, at, M{"variant": variant})
		}
		spent := 8 + 4*random.Float64()
		clickChance := 0.2
		if variant == "treatment" {
			spent *= 0.9
			clickChance = 0.8
		}
		s.Outcome("purchase", unit, at, nil, spent)
		if random.Float64() < clickChance {
			s.Outcome("click", unit, at, nil, 1)
		}
	}
}
