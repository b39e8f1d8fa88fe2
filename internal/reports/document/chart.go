package document

import (
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Chart is a line chart, in the terms of its data.
type Chart struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	// Guide is a thin line to read the series against, such as the diagonal. ZeroLine puts one along zero instead.
	Guide    [][2]float64
	ZeroLine bool
	// Wide gives the chart a row of its own.
	Wide bool
}

// Axis is one scale of a Chart.
type Axis struct {
	Label string
	// Min and Max are fitted to the data when they are equal.
	Min, Max float64
	// Holds, if set, is fitted in place of the chart's own data, so that several charts can share a scale.
	Holds []float64
	// FromZero makes a fitted axis include zero.
	FromZero bool
	// Dates says that values are days since 1970.
	Dates bool
}

// Series is one line of a chart. Points that are not finite are left out.
type Series struct {
	Name string
	// Style picks the colour, dashes and mark. A variant's is its place in the report.
	Style  int
	Points [][2]float64
	// Band holds x, low and high of an interval around the line.
	Band [][3]float64
	// Scatter draws the marks without a line.
	Scatter bool
	// Tips, if set, describe each point, and give each a mark.
	Tips  []string
	Rings []Ring
}

// Ring singles out a place on a line.
type Ring struct {
	At  [2]float64
	Tip string
}

// SecondsPerDay is the unit of an Axis of Dates.
const SecondsPerDay = 24 * 60 * 60

func dayNumber(t time.Time) float64 { return float64(t.Unix()) / SecondsPerDay }

func dateNumber(date string) float64 {
	day, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return math.NaN()
	}
	return dayNumber(day)
}

// seriesByVariant gives each variant a line, in the style that it has in every chart.
func seriesByVariant(r *report.Report, points func(variant string) [][2]float64) (series []Series) {
	for i, v := range r.Variants {
		series = append(series, Series{Name: v.Key, Style: i, Points: points(v.Key)})
	}
	return series
}

// drawable leaves out the series that have no finite point, and the charts that then have no series.
func drawable(charts ...Chart) (kept []Chart) {
	isFinite := func(point [2]float64) bool {
		return report.Number(point[0]).Defined() && report.Number(point[1]).Defined()
	}
	for _, c := range charts {
		c.Series = slices.DeleteFunc(slices.Clone(c.Series), func(s Series) bool {
			return !slices.ContainsFunc(s.Points, isFinite)
		})
		if len(c.Series) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}
