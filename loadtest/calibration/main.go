// Command calibration simulates many experiments through the product's own join
// and analysis, and prints how often its intervals and verdicts are wrong.
package main

import (
	"flag"
	"fmt"
	"math"
	"slices"
)

func main() {
	runs := flag.Int("runs", 2000, "simulated experiments for each row")
	flag.Parse()
	for _, s := range studies {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.key) {
			continue
		}
		fmt.Printf("\n%s (%d runs)\n\n| | measured | promised | %s |\n|---|---|---|---|\n", s.title, *runs, s.naive)
		for _, r := range s.run(*runs) {
			promised := percent(r.promised)
			if r.atMost {
				promised = "at most " + promised
			}
			fmt.Printf("| %s | %s | %s | %s |\n", r.name, percent(r.measured), promised, percent(r.naive))
		}
	}
}

func percent(share float64) string {
	if math.IsNaN(share) {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
