//go:build long

package faults_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// syncedUnits have two batches of orders among them.
const syncedUnits, syncedOrders = 1000, 210_000

// shop is a source that is rewritten between syncs. Each version corrects every order, and deletes or restores some.
type shop struct {
	*cluster
	t      *testing.T
	folder string

	// versions has the totals of each that a report may still show.
	versions map[totals]int
	latest   int
	reports  map[string]int
}

func TestKilledSyncsLeaveNoMixture(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	rounds := 3
	if *full {
		rounds = 200
	}
	s := &shop{cluster: startCluster(t), t: t, folder: t.TempDir(), versions: map[totals]int{}, reports: map[string]int{}}
	s.dropper.healed.Store(true)
	s.open()
	took := s.syncWhole()

	random, kills := rand.New(rand.NewPCG(*seed, 2)), map[string]int{}
	for round := range rounds {
		s.rewrite()
		// Every other round has two syncs, of which one waits for the other.
		syncs := []*exec.Cmd{s.startSync(0)}
		if round%2 == 1 {
			syncs = append(syncs, s.startSync(1))
		}
		s.awaitLease()
		var victim *part
		if round%4 == 2 {
			victim = &s.parts[2*random.IntN(3)] // Redis or a shard
		}
		// Kills are spread over more than a sync takes alone, so that some come as it publishes and cleans up.
		wait := time.Duration(random.Float64() * 1.5 * float64(took))
		var reading sync.WaitGroup
		var during testkit.Reply
		reading.Go(func() {
			time.Sleep(wait / 2)
			during = s.nodes[round%2].current.Load().Do(http.MethodPost, reportPath(eventsKey), nil)
		})
		time.Sleep(wait)
		if victim != nil {
			victim.kill()
			victim.revive()
			kills[victim.kind]++
		} else {
			require.NoError(t, syncs[0].Process.Kill())
			kills["sync"]++
		}
		s.endLease()
		published := false
		for _, cmd := range syncs {
			published = cmd.Wait() == nil || published
		}
		reading.Wait()
		if during.Status == http.StatusOK {
			r, err := report.Parse([]byte(during.Body))
			require.NoError(t, err)
			s.check(r, false)
		} else {
			require.NotNil(t, victim, "only the death of a server may stop a report: %s", during.Body)
			s.reports[refused]++
		}
		s.check(settledReport(t, s.nodes[0].current.Load(), eventsKey), published)
		s.endLease()
	}
	s.syncWhole()
	t.Logf("seed %d; kills: %v; reports: %v", *seed, kills, s.reports)
}

func (s *shop) write(name, content string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o600))
}

func (s *shop) open() {
	s.write("sources.yaml", `sources: [{name: units, kind: files, path: units.csv, type: exposure, experiment: `+eventsKey+`},
  {name: orders, kind: files, path: orders.csv, type: outcome, outcome: purchase}]`)
	units := "unit,variant,time\n"
	for unit := range syncedUnits {
		units += fmt.Sprintf("u%d,%s,%s\n", unit, variants[unit%2], time.Now().Format(time.RFC3339Nano))
	}
	s.write("units.csv", units)
	settledReport(s.t, s.nodes[0].current.Load(), eventsKey) // the analyzer refuses a database that no node has reached yet
	testkit.MustRun(s.t, "analyzer", s.syncArgs(0, "units")...)
}

func (s *shop) rewrite() {
	s.latest++
	var (
		orders strings.Builder
		sums   totals
		now    = time.Now().Format(time.RFC3339Nano)
	)
	orders.WriteString("unit,time,value\n")
	for order := range syncedOrders {
		if value := s.latest*100 + order%97; (order+s.latest)%(s.latest%5+20) != 0 {
			fmt.Fprintf(&orders, "u%d,%s,%d\n", order%syncedUnits, now, value)
			sum := &sums[order%2]
			sum.Units, sum.Orders, sum.Revenue = syncedUnits/2, sum.Orders+1, sum.Revenue+value
		}
	}
	s.write("orders.csv", orders.String())
	s.versions[sums] = s.latest
}

func (s *shop) syncArgs(node int, source string) []string {
	storage := s.nodes[node].args[2:] // all but the node's own folder
	return append([]string{"sync", source, "--sources", filepath.Join(s.folder, "sources.yaml"), "--data", s.folder}, storage...)
}

func (s *shop) startSync(node int) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), testkit.Binary(s.t, "analyzer"), s.syncArgs(node, "orders")...)
	require.NoError(s.t, cmd.Start())
	return cmd
}

const ordersLease = "evenhand:lease:source/orders"

func (s *shop) awaitLease() {
	testkit.Eventually(s.t, func() bool { return s.redis.Client.Exists(s.t.Context(), ordersLease).Val() == 1 })
}

// endLease makes it run out at once, even if a sync that is alive holds it.
func (s *shop) endLease() {
	testkit.Eventually(s.t, func() bool { return s.redis.Client.Del(s.t.Context(), ordersLease).Err() == nil })
}

// syncWhole also checks that an undisturbed sync clears up after the others.
func (s *shop) syncWhole() time.Duration {
	s.rewrite()
	s.endPins(s.t)
	cmd := s.startSync(0)
	s.awaitLease()
	began := time.Now()
	require.NoError(s.t, cmd.Wait())
	took := time.Since(began)
	s.check(settledReport(s.t, s.nodes[1].current.Load(), eventsKey), true)
	loads := s.numberOf(s.t, "SELECT uniqExact(load) FROM evenhand.events WHERE origin = 'source'")
	require.EqualValues(s.t, 2, loads, "one of each source")
	return took
}

// check holds a report to one whole version, no older than any that was seen before.
func (s *shop) check(r *report.Report, mustBeLatest bool) {
	version, whole := s.versions[reported(r)]
	require.True(s.t, whole, "%+v is none of the versions %+v", reported(r), s.versions)
	require.Empty(s.t, r.Losses)
	maps.DeleteFunc(s.versions, func(_ totals, other int) bool { return other < version })
	if version == s.latest {
		s.reports["new"]++
	} else {
		require.False(s.t, mustBeLatest, "a sync succeeded, and the report has version %d of %d", version, s.latest)
		s.reports["old"]++
	}
}
