// Package conformance draws random snapshots and questions, and answers them with the Go decider. Every other SDK must
// give the same answers.
package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	experimentsInAWorld = 12
	// CasesInAWorld is how many questions are put to each snapshot.
	CasesInAWorld = 500
)

// World is one line of the output.
type World struct {
	Snapshot experiments.Snapshot `json:"snapshot"`
	// Now is the time of every case, in microseconds.
	Now   int64  `json:"now_us"`
	Cases []Case `json:"cases"`
}

// Case is a question and its answer.
type Case struct {
	Experiment string               `json:"experiment"`
	Unit       string               `json:"unit"`
	Attributes json.RawMessage      `json:"attributes"`
	Decision   experiments.Decision `json:"decision"`
	// Logs has the events that the decision leaves.
	Logs []Logged `json:"logs"`
	// MayAsk is set where an SDK may leave the decision to the service.
	MayAsk bool `json:"may_ask,omitempty"`
}

// Logged is an exposure or, with no Variant, a unit that was turned away.
type Logged struct {
	Experiment string            `json:"experiment"`
	Variant    string            `json:"variant"`
	Phase      uint32            `json:"phase"`
	Period     uint32            `json:"period"`
	Cluster    string            `json:"cluster"`
	Segments   map[string]string `json:"segments"`
}

// Write writes so many worlds, each as a line of JSON. The same seed gives the same ones.
func Write(w io.Writer, seed uint64, worlds int) error {
	encoder := json.NewEncoder(w)
	for i := range worlds {
		world, err := drawer{rand.New(rand.NewPCG(seed, uint64(i)))}.world()
		if err == nil {
			err = encoder.Encode(world)
		}
		if err != nil {
			return fmt.Errorf("world %d: %w", i, err)
		}
	}
	return nil
}

type drawer struct{ *rand.Rand }

func pick[T any](d drawer, among ...T) T { return among[d.IntN(len(among))] }

func (d drawer) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d drawer) world() (World, error) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(d.Int64N(1e12)) * time.Microsecond)
	world := World{Snapshot: experiments.Snapshot{Epoch: "drawn", Revision: 1}, Now: now.UnixMicro()}
	entries := world.Snapshot
	for i := range experimentsInAWorld {
		e, err := d.experiment(fmt.Sprint("e", i), i > 1, now)
		if err != nil {
			return world, err
		}
		entries.Experiments = append(entries.Experiments, e.Entry())
	}
	decider, err := experiments.Compile(entries, func() time.Time { return now })
	if err != nil {
		return world, err
	}
	for _, entry := range entries.Experiments {
		world.Snapshot.Experiments = append(world.Snapshot.Experiments, decider.Published(entry))
	}
	for range CasesInAWorld {
		c := Case{Experiment: pick(d, entries.Experiments...).Key, Unit: d.unit(), Attributes: d.attributes()}
		if err := c.answer(decider, entries); err != nil {
			return world, err
		}
		world.Cases = append(world.Cases, c)
	}
	return world, nil
}

// answer reads the attributes as the service does.
func (c *Case) answer(decider *experiments.Decider, all experiments.Snapshot) error {
	var attrs []eligibility.Attribute
	if err := event.ReadAttributes(jx.DecodeBytes(c.Attributes), &attrs); err != nil {
		return err
	}
	c.Decision = decider.Decide(c.Experiment, c.Unit, attrs, "")
	c.MayAsk = c.Decision.NeedsSticky() || hasPattern(all, c.Experiment)
	c.Logs = []Logged{}
	for _, d := range []*experiments.Decision{&c.Decision, c.Decision.Holdout()} {
		if d == nil || !event.Logs(d) {
			continue
		}
		e := event.Of(d, c.Unit, attrs)
		logged := Logged{e.Name, e.Variant, e.Phase, e.Period, e.Cluster, map[string]string{}}
		for _, a := range e.Attributes {
			logged.Segments[a.Name] = a.Value
		}
		c.Logs = append(c.Logs, logged)
	}
	return nil
}
