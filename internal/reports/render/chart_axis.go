package render

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

// fittedAxis is an axis whose Min is under its Max.
type fittedAxis document.Axis

type tick struct {
	At    float64
	Label string
}

const mostSteps = 5

// fitAxis takes the chart's own values along the axis.
func fitAxis(axis document.Axis, values []float64) fittedAxis {
	a := fittedAxis(axis)
	if a.Min < a.Max {
		return a
	}
	if len(a.Holds) > 0 {
		values = a.Holds
	}
	a.Min, a.Max = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if finite(x) {
			a.Min, a.Max = min(a.Min, x), max(a.Max, x)
		}
	}
	if a.FromZero {
		a.Min, a.Max = min(a.Min, 0), max(a.Max, 0)
	}
	if !(a.Min < a.Max) || !finite(a.Max-a.Min) {
		if !finite(a.Max - a.Min) {
			a.Min = 0
		}
		a.Max = a.Min + max(1, math.Abs(a.Min)/1e6)
	}
	if step := a.step(); !a.Dates {
		a.Min, a.Max = math.Floor(a.Min/step)*step, math.Ceil(a.Max/step)*step
	}
	return a
}

// step is a round distance between ticks.
func (a fittedAxis) step() float64 {
	least := (a.Max - a.Min) / mostSteps
	if a.Dates {
		return math.Ceil((a.Max - a.Min) / (mostSteps - 1))
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= least*(1-1e-9) {
			return multiple * power
		}
	}
	return 10 * power
}

// percent is bounded, since browsers drop a line that goes very far outside.
func (a fittedAxis) percent(x float64) float64 {
	return rounded(max(-1e4, min(100*(x-a.Min)/(a.Max-a.Min), 1e4)))
}

func (a fittedAxis) ticks() (ticks []tick) {
	step := a.step()
	first := math.Ceil(a.Min/step-1e-9) * step
	if a.Dates {
		first = a.Max - math.Floor((a.Max-a.Min)/step)*step // so that the latest day is named
	}
	for i := range mostSteps + 1 {
		if x := first + float64(i)*step; a.percent(x) <= 100 {
			ticks = append(ticks, tick{a.percent(x), a.label(x, step)})
		}
	}
	return ticks
}

func (a fittedAxis) label(x, step float64) string {
	switch {
	case a.Dates:
		return time.Unix(int64(x)*document.SecondsPerDay, 0).UTC().Format("Jan 2")
	case math.Abs(x) < step/2:
		return "0"
	case step >= 1000 && step < 1e15:
		return humanize.SIWithDigits(x, 3, "")
	case step < 1e-4 || step >= 1e15:
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	return strconv.FormatFloat(x, 'f', max(0, int(-math.Floor(math.Log10(step)+1e-9))), 64)
}
