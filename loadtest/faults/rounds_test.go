//go:build long

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// TestEveryReportIsExactWarnsOrIsRefused has rounds of one interruption or two, and mostly one damage.
// Two damages may destroy events and the evidence of them together, which the manual lists as a limit.
func TestEveryReportIsExactWarnsOrIsRefused(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	faults := 12
	if *full {
		faults = 300
	}
	c := startCluster(t)
	c.dropper.healed.Store(true)
	random, happened, reports := rand.New(rand.NewPCG(*seed, 1)), map[string]int{}, map[string]int{}
	var waiting []accident
	for number, count := 0, 0; count < faults; number++ {
		r := &round{cluster: c, t: t, random: random, key: fmt.Sprint("round-", number), reports: reports, load: newTraffic(c, size{})}
		r.accidents = []accident{pick(r, interruptions)}
		harmless := number%6 == 5
		if len(waiting) == 0 {
			waiting = slices.Clone(damages)
			random.Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })
		}
		if harmless {
			r.accidents = append(r.accidents, pick(r, interruptions))
		} else {
			r.accidents, waiting = slices.Insert(r.accidents, random.IntN(2), waiting[0]), waiting[1:]
		}
		r.run(harmless)
		for _, a := range r.accidents {
			happened[a.name]++
			count++
		}
	}
	t.Logf("seed %d; faults: %v", *seed, happened)
	t.Logf("reports: %v", reports)
	require.Positive(t, reports[warned])
	require.Positive(t, reports[exact])
}

// round has an experiment and an outcome of its own, so that an earlier loss cannot excuse a later one.
type round struct {
	*cluster
	t         *testing.T
	random    *rand.Rand
	load      *traffic
	key       string
	accidents []accident
	reports   map[string]int

	units, revenue int
	// goneNode has lost its folder, and is to be forgotten.
	goneNode string
}

const exact, warned, refused = "exact", "warned", "refused"

func (r *round) String() string {
	names := []string{r.key}
	for _, a := range r.accidents {
		names = append(names, a.name)
	}
	return strings.Join(names, ", ")
}

func (r *round) run(harmless bool) {
	began := time.Now()
	definition := testkit.Definition(r.t, fmt.Sprintf(`"metrics":[{"name":"revenue","kind":"sum","outcome":%q}]`, r.key))
	r.insist(r.anyNode(), http.MethodPut, "/v1/experiments/"+r.key, definition)
	r.insist(r.anyNode(), http.MethodPost, "/v1/experiments/"+r.key+"/start", nil)
	r.send(r.anyNode())
	for _, a := range r.accidents {
		a.happen(r)
		r.send(r.anyNode())
	}
	if r.goneNode != "" {
		r.look()
		testkit.MustRun(r.t, "analyzer", append([]string{"forget-node", r.goneNode}, r.nodes[0].args...)...)
	}
	if last := r.settle(); harmless {
		// Notices have no name, so the loss of an earlier round's may count against this one.
		require.Empty(r.t, slices.DeleteFunc(last.Losses, func(l report.Loss) bool { return l.Vanished && l.From.Before(began) }), r)
		require.Equal(r.t, r.units, last.Units(), r)
	}
}

func (r *round) anyNode() testkit.Client { return r.load.process(r.random.IntN(2)).Client }

// insist asks again after a 503.
func (r *round) insist(node testkit.Client, method, path string, body any) {
	var reply testkit.Reply
	testkit.Eventually(r.t, func() bool {
		reply = node.Do(method, path, body)
		return reply.Status != http.StatusServiceUnavailable
	})
	require.Less(r.t, reply.Status, 300, "%v: %s", r, reply.Body)
}

func (r *round) send(node testkit.Client) { r.sendDated(node, time.Time{}) }

func (r *round) sendDated(node testkit.Client, at time.Time) {
	var events []testkit.M
	for range unitsPerBatch {
		unit, price := fmt.Sprint(r.key, "-", r.units), 1+r.random.IntN(1000)
		events = append(events,
			testkit.M{"type": "exposure", "id": 1, "experiment": r.key, "unit": unit, "variant": variants[r.units%2]},
			testkit.M{"type": "outcome", "id": 1, "name": r.key, "unit": unit, "value": price})
		r.units, r.revenue = r.units+1, r.revenue+price
	}
	for _, e := range events {
		if !at.IsZero() {
			e["time"] = at
		}
	}
	r.insist(node, http.MethodPost, "/v1/events", events)
}

// look asks for a report and judges it. One that waits for a dead node is given up on, and counts as refused.
func (r *round) look() *report.Report {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Second)
	defer cancel()
	p := r.load.process(r.random.IntN(2))
	if p.killed.Load() {
		p = r.load.process(0)
	}
	reply, err := r.load.post(ctx, p, reportPath(r.key), testkit.M{}, "")
	if err != nil {
		r.reports[refused]++
		return nil
	}
	made, err := report.Parse(reply)
	require.NoError(r.t, err)
	revenue := 0.0
	for _, v := range made.Metric("revenue").Values {
		if v.Units > 0 {
			revenue += float64(v.Value) * float64(v.Units)
		}
	}
	if made.Units() == r.units && int(revenue+0.5) == r.revenue {
		r.reports[exact]++
		return made
	}
	r.reports[warned]++
	require.LessOrEqual(r.t, made.Units(), r.units, r)
	skewed := slices.ContainsFunc(r.accidents, func(a accident) bool { return strings.HasSuffix(a.name, "skewed") })
	notes := func(check string) bool { return made.Check(check).Note }
	covered := made.Check(lostEvents).Count >= max(1, r.units-made.Units()) || slices.ContainsFunc(made.Losses, func(l report.Loss) bool { return l.UnknownSize })
	require.True(r.t, covered || skewed && (notes("wrong_clocks") || notes("stray_events")),
		"%v: a report that owns to less has %d of %d units, and a revenue of %.0f for %d", r, made.Units(), r.units, revenue, r.revenue)
	return made
}

// settle waits until a report can be made with every live node caught up.
func (r *round) settle() (last *report.Report) {
	testkit.Eventually(r.t, func() bool {
		if last = r.look(); last == nil {
			time.Sleep(reportPause)
		}
		return last != nil && !slices.ContainsFunc(last.Losses, func(l report.Loss) bool { return strings.HasPrefix(l.ID, "node/") })
	})
	return last
}
