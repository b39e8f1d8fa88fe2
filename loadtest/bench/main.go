// Command bench measures Evenhand side by side with peers and floors, checks the
// answers, and prints ratios. It runs on Linux, on loopback only, and stops by itself.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
)

var (
	rounds  = flag.Int("rounds", 5, "how often the sides of a comparison take turns")
	turn    = flag.Duration("turn", 2*time.Second, "how long one side is under HTTP load in a round")
	units   = flag.Int("units", 2_000_000, "units in the report, each with five predictions and labels")
	rows    = flag.Int("rows", 10_000_000, "rows in a sync")
	python  = flag.String("python", "python3", "the Python that runs the pandas report, and the Python client")
	profile = flag.String("profile", "", "write the CPU profile of this process to a file")
	soak    = flag.Duration("soak", 10*time.Minute, "how long the memory run lasts")
)

var comparisons = []struct {
	name string
	// long ones run only when named.
	long bool
	run  func(*bench)
}{
	{"decision", false, (*bench).decision},
	{"python", false, (*bench).pythonDecision},
	{"node", false, (*bench).nodeDecision},
	{"designs", false, (*bench).designs},
	{"http", false, (*bench).http},
	{"ingest", false, (*bench).ingest},
	{"report", false, (*bench).report},
	{"links", false, (*bench).links},
	{"groups", false, (*bench).groups},
	{"history", false, (*bench).history},
	{"catch-up", false, (*bench).catchUp},
	{"rounds", false, (*bench).rounds},
	{"disk", false, (*bench).disk},
	{"import", false, (*bench).importFile},
	{"growth", false, (*bench).growth},
	{"list", false, (*bench).list},
	{"compare", false, (*bench).compareWithPandas},
	{"files", true, (*bench).fileFeatures},
	{"live", true, (*bench).liveFeatures},
	{"many", true, (*bench).manyExperiments},
	{"scale", true, (*bench).scale},
	{"sync", true, (*bench).sync},
	{"memory", true, (*bench).memory},
}

func main() {
	engine.RunIfChild()
	serveBareIfChild()
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	b := newBench()
	defer b.close()
	if *profile != "" {
		do(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	for _, c := range comparisons {
		if slices.Contains(flag.Args(), c.name) || slices.Contains(flag.Args(), "all") || flag.NArg() == 0 && !c.long {
			fmt.Printf("\n%s\n", c.name)
			c.run(b)
		}
	}
}

// must and check panic, which ends the run with its deferred clean-up done.
func must[T any](value T, err error) T {
	check(err == nil, "%v", err)
	return value
}

func do(err error) { check(err == nil, "%v", err) }

func check(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

// interleave lets the sides take turns, so that a slow spell of the machine falls on all, and returns each one's median.
func interleave(rounds int, sides ...func() float64) []float64 {
	samples := make([][]float64, len(sides))
	for range rounds {
		for i, side := range sides {
			samples[i] = append(samples[i], side())
		}
	}
	medians := make([]float64, len(sides))
	for i := range samples {
		medians[i] = quantile(samples[i], 0.5)
	}
	return medians
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)-1)+0.5)]
}

func row(name, format string, args ...any) {
	fmt.Printf("  %-44s "+format+"\n", append([]any{name}, args...)...)
}
