package sources

import (
	"context"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const mostSampled = 10_000

// sample holds an even share of the distinct ids in some events: those whose hashes begin with so many zeros.
type sample struct {
	units, requests ids
}

type ids struct {
	byHash map[uint64]string
	zeros  int
}

func (s *sample) add(e *event.Event) {
	switch {
	case e.Type == event.Exposure:
	case e.Unit == "":
		s.requests.add(e.Request)
	default:
		s.units.add(e.Unit)
	}
	if e.Type == event.Alias {
		s.units.add(e.Alias)
	}
}

func (s *ids) add(id string) {
	hash := xxhash.Sum64String(id)
	if bits.LeadingZeros64(hash) < s.zeros || s.byHash[hash] != "" {
		return
	}
	if s.byHash == nil {
		s.byHash = map[uint64]string{}
	}
	if s.byHash[hash] = strings.Clone(id); len(s.byHash) > mostSampled {
		s.zeros++
		maps.DeleteFunc(s.byHash, func(hash uint64, _ string) bool { return bits.LeadingZeros64(hash) < s.zeros })
	}
}

// Match says how many of some ids were found: units among the exposed, or requests among the predictions.
type Match struct {
	Tried int `json:"tried"`
	Found int `json:"found"`
	// Sampled is set if there were more than those that were tried.
	Sampled bool `json:"sampled,omitempty"`
	// Own is one of the ids, and Exposed an exposed unit's, if there is any. They are set when none was found.
	Own     string `json:"own,omitempty"`
	Exposed string `json:"exposed,omitempty"`
}

func (s *ids) match(found int, exposed string) *Match {
	m := &Match{Tried: len(s.byHash), Found: found, Sampled: s.zeros > 0}
	if found == 0 {
		m.Own, m.Exposed = slices.Min(slices.Collect(maps.Values(s.byHash))), exposed
	}
	return m
}

// match fills in a summary's. An empty experiment means any.
func (s *sample) match(ctx context.Context, r warehouse.Reader, experiment string, into *Summary) error {
	if len(s.units.byHash) > 0 {
		exposed, anyUnit, err := r.Exposed(ctx, experiment, slices.Collect(maps.Keys(s.units.byHash)))
		if err != nil {
			return err
		}
		into.Units = s.units.match(len(exposed), anyUnit)
	}
	if len(s.requests.byHash) == 0 {
		return nil
	}
	found := map[string]bool{}
	err := r.UnitsOf(ctx, experiment, slices.Collect(maps.Values(s.requests.byHash)), func(request, _ string) { found[request] = true })
	into.Requests = s.requests.match(len(found), "")
	return err
}
