// Command calibration simulates many experiments through the product's own join
// and analysis, and prints how often its intervals and verdicts are wrong.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
)

var (
	showFailures = flag.Bool("failures", false, "describe each life that counts against a promise, on standard error")
	onlyNamed    = flag.String("only", "", "in the truth- studies, run only rows or hazards whose name has this")
	onlySeed     = flag.Uint64("seed", 0, "in the truth- studies, run only this seed, and give each day's verdict")
)

func main() {
	runs := flag.Int("runs", 0, "simulated experiments for each row (default: the study's full size)")
	flag.Parse()
	for _, key := range flag.Args() {
		if !slices.ContainsFunc(studies, func(s study) bool { return s.key == key }) {
			fmt.Fprintf(os.Stderr, "there is no study %q; docs/calibration.md names them\n", key)
			os.Exit(2)
		}
	}
	// A report leaves little alive, so Go's own pacing would collect garbage most of the time.
	debug.SetGCPercent(1600)
	debug.SetMemoryLimit(2 << 30)
	broken := 0
	for _, s := range studies {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.key) {
			broken += s.print(max(cmp.Or(*runs, s.fullSize()), int(*onlySeed)))
		}
	}
	if broken > 0 {
		fmt.Fprintf(os.Stderr, "rows that break their promise: %d\n", broken)
		os.Exit(1)
	}
}

// print runs the study, and returns how many of its rows break their promise.
func (s study) print(runs int) (broken int) {
	fmt.Printf("\n%s (%d runs)\n\n| | measured | promised | %s |\n|---|---|---|---|\n", s.title, runs, s.beside)
	for _, r := range s.run(runs) {
		if r.runs > 0 {
			r.name += fmt.Sprintf(" (%d)", r.runs)
		}
		promise := ""
		if !math.IsNaN(r.promised) {
			promise = fmt.Sprint(r.bound) + percent(r.promised)
		}
		if !r.keepsPromise(runs) {
			promise += ": BROKEN"
			broken++
		}
		fmt.Printf("| %s | %s | %s | %s |\n", r.name, percent(r.measured), promise, percent(r.beside))
	}
	return broken
}

func percent(share float64) string {
	if math.IsNaN(share) {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
