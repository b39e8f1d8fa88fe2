package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// drawing is a chart with every position in percent from the top left, so that it fills any width while its text
// keeps its size.
type drawing struct {
	XTicks, YTicks []tick
	Guide          string
	Lines          []drawnSeries
}

type drawnSeries struct {
	Name, Shape, Points, Band string
	Class                     int
	Marks, Rings              []mark
}

type mark struct {
	X, Y float64
	Tip  string
}

const (
	// lineStyles is how many classes the style sheet has. Shapes are one fewer, so a pair repeats late.
	lineStyles = 8
	// mostMarks is the longest line that has a mark on every point; a longer one gets marksOnCurve.
	mostMarks    = 12
	marksOnCurve = 4
)

var shapes = [lineStyles - 1]string{
	"M-3-3h6v6h-6z", "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "M0-4.5l4.3 7.5h-8.6z", "M0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
	"M0 4.5l4.3-7.5h-8.6z", "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z", "M4.5 0l-7.5 4.3v-8.6z",
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !report.Number(x).Defined() })
}

func rounded(percent float64) float64 { return math.Round(percent*100) / 100 }

// drawChart lays a chart out for its template.
func drawChart(c document.Chart) drawing {
	var xs, ys []float64
	for _, s := range c.Series {
		for _, p := range s.Points {
			xs, ys = append(xs, p[0]), append(ys, p[1])
		}
		for _, b := range s.Band {
			ys = append(ys, b[1], b[2])
		}
	}
	p := plane{x: fitAxis(c.X, xs), y: fitAxis(c.Y, ys)}
	d := drawing{XTicks: p.x.ticks(), YTicks: p.y.ticks(), Guide: p.path(c.Guide)}
	if c.ZeroLine {
		d.Guide = p.path([][2]float64{{p.x.Min, 0}, {p.x.Max, 0}})
	}
	for i := range d.YTicks {
		d.YTicks[i].At = rounded(100 - d.YTicks[i].At)
	}
	for _, s := range c.Series {
		line := s.Points
		if s.Scatter {
			line = nil
		}
		d.Lines = append(d.Lines, drawnSeries{
			Name: s.Name, Class: s.Style % lineStyles, Shape: shapes[s.Style%len(shapes)],
			Points: p.path(line), Band: p.path(outlineOf(s.Band)), Marks: p.marks(s), Rings: p.rings(s),
		})
	}
	return d
}

// outlineOf goes out along the low edge of a band and back along the high one.
func outlineOf(band [][3]float64) (points [][2]float64) {
	for _, b := range band {
		points = append(points, [2]float64{b[0], b[1]})
	}
	for _, b := range slices.Backward(band) {
		points = append(points, [2]float64{b[0], b[2]})
	}
	return points
}

type plane struct{ x, y fittedAxis }

func (p plane) place(point [2]float64) (x, y float64) {
	return p.x.percent(point[0]), rounded(100 - p.y.percent(point[1]))
}

func (p plane) path(points [][2]float64) string {
	var b strings.Builder
	for _, point := range points {
		if finite(point[:]...) {
			x, y := p.place(point)
			fmt.Fprintf(&b, "%g,%g ", x, y)
		}
	}
	return b.String()
}

func (p plane) marks(s document.Series) (marks []mark) {
	every := 1
	if s.Tips == nil && len(s.Points) > mostMarks {
		every = len(s.Points) / marksOnCurve
	}
	// Each style starts at another point, so that the marks of lines that coincide stay apart.
	for i := every * (1 + 3*s.Style%lineStyles) / (lineStyles + 1); i < len(s.Points); i += every {
		var m mark
		if m.X, m.Y = p.place(s.Points[i]); s.Tips != nil {
			m.Tip = s.Tips[i]
		}
		if finite(s.Points[i][:]...) && min(m.X, m.Y) >= 0 && max(m.X, m.Y) <= 100 {
			marks = append(marks, m)
		}
	}
	return marks
}

func (p plane) rings(s document.Series) (rings []mark) {
	for _, ring := range s.Rings {
		if x, y := p.place(ring.At); finite(x, y) {
			rings = append(rings, mark{x, y, ring.Tip})
		}
	}
	return rings
}
