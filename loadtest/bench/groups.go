package main

import (
	"fmt"
	"strings"
	"time"
)

// twentyAttributes is a prediction's map of them: 12 texts with 2 to 13 values, four whole numbers and four amounts
// that seldom repeat.
func twentyAttributes() string {
	var pairs []string
	for i := range 20 {
		drawn := fmt.Sprintf("cityHash64(number, %d)", 10+i)
		value := fmt.Sprintf(`concat('"value-', toString(%s %% %d), '"')`, drawn, 2+i)
		switch {
		case i >= 16:
			value = fmt.Sprintf("toString(%s %% 100000000 / 1000)", drawn)
		case i >= 12:
			value = fmt.Sprintf("toString(%s %% 90)", drawn)
		}
		pairs = append(pairs, fmt.Sprintf("'attribute%d', %s", i, value))
	}
	return "map(" + strings.Join(pairs, ", ") + ")"
}

// groups sets a search of 20 attributes, and a breakdown by one, beside the plain report on a million predictions.
func (b *bench) groups() {
	l := b.loadTraffic(traffic{units: 200_000, attributes: twentyAttributes(), from: time.Now().Add(-time.Minute)})
	defer l.close()
	by := func(name string) func() float64 {
		return func() float64 { return l.timeReportWith("--by", name) }
	}
	seconds := interleave(*rounds, l.timeReport, by("attribute5"), by("*"))
	row(fmt.Sprintf("the whole report, %d predictions", 5*l.units), "%5.1f s", seconds[0])
	row("  by one attribute", "%5.1f s  %.2f×", seconds[1], seconds[1]/seconds[0])
	row("  by all 20", "%5.1f s  %.2f×  %.0f MiB", seconds[2], seconds[2]/seconds[0], l.peakMiB)
}
