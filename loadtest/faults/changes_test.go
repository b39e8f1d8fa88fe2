//go:build long

package faults_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// Only the buyers from keptBuyers on are ever erased, and only the first import has their orders.
const buyers, keptBuyers, ordersInAFile = 1000, 600, 10_000

// books is what a report should have. The test keeps it apart from the product.
type books struct {
	// sets has the sum of each set of orders, by name.
	sets   map[string]totals
	erased map[int]bool
}

func (b books) with(edits ...*edit) totals {
	after := books{sets: maps.Clone(b.sets), erased: maps.Clone(b.erased)}
	for _, e := range edits {
		e.apply(after)
	}
	var all totals
	for buyer := range buyers {
		if sum := &all[buyer%2]; !after.erased[buyer] {
			sum.Units++
			sum.Orders++
			sum.Revenue += buyer + 1
		}
	}
	for _, set := range after.sets {
		for i := range all {
			all[i].Orders += set[i].Orders
			all[i].Revenue += set[i].Revenue
		}
	}
	return all
}

// edit is a command that changes the stored events, and what it does to the books.
type edit struct {
	kind  string
	args  []string
	apply func(books)
}

// editor runs edits, and kills them.
type editor struct {
	*cluster
	t      *testing.T
	random *rand.Rand
	books  books
	// made counts the edits, so that each has values and names of its own.
	made int
	// took is about how long an undisturbed edit of each kind runs.
	took           map[string]time.Duration
	kills, reports map[string]int
}

func TestKilledImportsAndCorrectionsLeaveNoMixture(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	e := &editor{
		cluster: startCluster(t), t: t, random: rand.New(rand.NewPCG(*seed, 3)),
		books: books{sets: map[string]totals{}, erased: map[int]bool{}},
		took:  map[string]time.Duration{}, kills: map[string]int{}, reports: map[string]int{},
	}
	e.dropper.healed.Store(true)
	e.open()
	kinds := []func() *edit{e.importing, e.replacing, e.retractingAnImport, e.retractingOutcomes, e.erasing}
	for round := 0; round < len(kinds) || *full && e.faults() < 200; round++ {
		edits := []*edit{kinds[round%len(kinds)]()}
		// Two at once are of different kinds, or the same command twice, which must then act once.
		switch other := e.random.IntN(2 * len(kinds)); {
		case other >= len(kinds):
		case other != round%len(kinds):
			edits = append(edits, kinds[other]())
		case edits[0].kind != "import":
			edits = append(edits, edits[0])
		}
		done := e.disturb(edits, nil)
		for again := 0; *full && len(done) == 0 && again < 3; again++ { // so that a kill meets what another has left
			done = e.disturb(edits, done)
		}
		e.finish(edits...)
	}
	e.requireOnlyCountedRows()
	t.Logf("seed %d; kills: %v; reports: %v", *seed, e.kills, e.reports)
}

func (e *editor) faults() (count int) {
	for _, kills := range e.kills {
		count += kills
	}
	return count
}

func (e *editor) open() {
	e.report() // the analyzer refuses a database that no node has reached yet
	units, orders := "unit,variant,time\n", "unit,value,time\n"
	for buyer := range buyers {
		units += fmt.Sprintf("u%d,%s,%s\n", buyer, variants[buyer%2], stamp())
		orders += fmt.Sprintf("u%d,%d,%s\n", buyer, buyer+1, stamp())
	}
	e.run(&edit{args: []string{
		"import", testkit.File(e.t, "units.csv", units), "--type=exposure", "--experiment=" + eventsKey,
	}})
	e.run(&edit{kind: "import", args: importOf(testkit.File(e.t, "orders.csv", orders))})
	e.finish(e.replacing())
}

func stamp() string { return time.Now().Format(time.RFC3339Nano) }

func importOf(files ...string) []string {
	return slices.Concat([]string{"import", "--type=outcome", "--name=purchase"}, files)
}

// order is one of a set.
type order struct {
	unit, id string
	value    int
}

// newOrders returns a set whose values are like no earlier one's.
func (e *editor) newOrders(set string, count int) (orders []order, sums totals) {
	e.made++
	for n := range count {
		buyer := n % keptBuyers
		o := order{unit: fmt.Sprint("u", buyer), id: fmt.Sprint(set, "-", n), value: e.made*100 + n%97}
		orders = append(orders, o)
		sums[buyer%2].Orders++
		sums[buyer%2].Revenue += o.value
	}
	return orders, sums
}

// importingAs has two files, each of which is a batch of its own.
func (e *editor) importingAs(kind, set string, flags ...string) *edit {
	orders, sums := e.newOrders(set, 2*ordersInAFile)
	var files []string
	for part := range slices.Chunk(orders, ordersInAFile) {
		var rows strings.Builder
		rows.WriteString("unit,id,value,time\n")
		for _, o := range part {
			fmt.Fprintf(&rows, "%s,%s,%d,%s\n", o.unit, o.id, o.value, stamp())
		}
		files = append(files, testkit.File(e.t, "orders.csv", rows.String()))
	}
	return &edit{kind: kind, args: append(importOf(files...), flags...), apply: func(b books) { b.sets[set] = sums }}
}

func (e *editor) importing() *edit { return e.importingAs("import", fmt.Sprint("imported", e.made)) }

func (e *editor) replacing() *edit { return e.importingAs("replacement", "replaced", "--replace") }

func (e *editor) retractingAnImport() *edit {
	isImported := func(set string) bool { return strings.HasPrefix(set, "imported") }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(e.books.sets)), isImported) {
		e.finish(e.importing())
	}
	sets := slices.Sorted(maps.Keys(e.books.sets))
	set := sets[slices.IndexFunc(sets, isImported)]
	batch := fmt.Sprintf("%012x", e.numberOf(e.t, "SELECT any(load) FROM evenhand.events WHERE id = '"+set+"-0'"))
	return &edit{
		kind: "retraction", args: []string{"retract", "--batch", batch},
		apply: func(b books) { delete(b.sets, set) },
	}
}

func (e *editor) retractingOutcomes() *edit {
	set := fmt.Sprint("sent", e.made)
	orders, sums := e.newOrders(set, 2000)
	var events []testkit.M
	for _, o := range orders {
		events = append(events,
			testkit.M{"type": "outcome", "name": "purchase", "unit": o.unit, "id": o.id, "value": o.value})
	}
	from := stamp()
	e.nodes[0].current.Load().Send(events...)
	e.books.sets[set] = sums
	args := []string{"retract", "--outcome=purchase", "--received-from", from, "--received-to", stamp()}
	return &edit{kind: "retraction of outcomes", args: args, apply: func(b books) { delete(b.sets, set) }}
}

func (e *editor) erasing() *edit {
	buyer := keptBuyers + len(e.books.erased)
	return &edit{
		kind: "erasure", args: []string{"erase", fmt.Sprint("u", buyer)},
		apply: func(b books) { b.erased[buyer] = true },
	}
}

func (e *editor) command(node int, of *edit) *exec.Cmd {
	storage := e.nodes[node].args[2:] // all but the node's own folder
	args := slices.Concat(of.args, []string{"--data", e.t.TempDir()}, storage)
	return exec.CommandContext(e.t.Context(), testkit.Binary(e.t, "analyzer"), args...)
}

func (e *editor) run(one *edit) {
	began := time.Now()
	output, err := e.command(0, one).CombinedOutput()
	require.NoError(e.t, err, "%s: %s", one.kind, output)
	e.took[one.kind] = max(e.took[one.kind]/2, time.Since(began))
}

// finish runs edits undisturbed, whether or not they have already taken effect.
func (e *editor) finish(edits ...*edit) {
	for _, one := range edits {
		e.run(one)
		one.apply(e.books)
	}
	e.check(e.report(), nil, nil)
}

// disturb starts edits at once, and kills a server, or some of them. done has those that were seen to have
// taken effect, and it returns them anew.
func (e *editor) disturb(edits, done []*edit) []*edit {
	var commands []*exec.Cmd
	for node, one := range edits {
		commands = append(commands, e.command(node, one))
		require.NoError(e.t, commands[node].Start())
	}
	var victim *part
	if e.random.IntN(6) == 0 {
		victim = &e.parts[2*e.random.IntN(3)] // Redis or a shard
	}
	span := time.Duration(len(edits)) * cmp.Or(e.took[edits[0].kind], e.took["replacement"])
	wait := time.Duration(e.random.Float64() * float64(span))
	var reading sync.WaitGroup
	var during testkit.Reply
	reading.Go(func() {
		time.Sleep(wait / 2)
		during = e.nodes[1].current.Load().Do(http.MethodPost, reportPath(eventsKey), nil)
	})
	time.Sleep(wait)
	if victim != nil {
		victim.kill()
		victim.revive()
	} else {
		for _, cmd := range commands[:1+e.random.IntN(len(commands))] {
			_ = cmd.Process.Kill() // it may have ended
		}
	}
	reading.Wait()
	e.endPins(e.t)
	succeeded := e.await(commands, edits, victim)

	if during.Status == http.StatusOK {
		r, err := report.Parse([]byte(during.Body))
		require.NoError(e.t, err)
		done = e.check(r, edits, done)
	} else {
		require.NotNil(e.t, victim, "only the death of a server may stop a report: %s", during.Body)
		e.reports[refused]++
	}
	done = e.check(e.report(), edits, slices.Concat(done, succeeded))
	e.endPins(e.t)
	return done
}

// await returns the edits whose commands succeeded. It counts a kill only if that came while one was running.
func (e *editor) await(commands []*exec.Cmd, edits []*edit, victim *part) (succeeded []*edit) {
	for i, cmd := range commands {
		if cmd.Wait() == nil {
			succeeded = append(succeeded, edits[i])
		} else if !cmd.ProcessState.Exited() {
			e.kills[edits[i].kind]++
		}
	}
	if victim != nil && len(succeeded) < len(edits) {
		e.kills[victim.kind]++
	}
	return succeeded
}

func (e *editor) report() *report.Report {
	return settledReport(e.t, e.nodes[0].current.Load(), eventsKey)
}

// check holds a report to the books, with each of some edits whole or not at all, and all that are done. It returns
// those that the report has.
func (e *editor) check(r *report.Report, edits, done []*edit) []*edit {
	require.Empty(e.t, r.Losses)
	for choice := range 1 << len(edits) {
		chosen := slices.Clone(done)
		for i, one := range edits {
			if choice>>i&1 == 1 {
				chosen = append(chosen, one)
			}
		}
		if reported(r) != e.books.with(chosen...) {
			continue
		}
		isLeftOut := func(one *edit) bool { return !slices.Contains(chosen, one) }
		if slices.ContainsFunc(edits, isLeftOut) {
			e.reports["without an edit"]++
		} else if edits != nil {
			e.reports["with every edit"]++
		}
		return chosen
	}
	require.Failf(e.t, "a mixture", "%+v lies between %+v and %+v",
		reported(r), e.books.with(done...), e.books.with(edits...))
	return nil
}

// requireOnlyCountedRows checks that an undisturbed edit clears up after all the others.
func (e *editor) requireOnlyCountedRows() {
	e.finish(e.erasing())
	want := e.books.with()
	stored := e.numberOf(e.t, "SELECT count() FROM evenhand.events WHERE type = 'outcome'")
	require.EqualValues(e.t, want[0].Orders+want[1].Orders, stored)
}
