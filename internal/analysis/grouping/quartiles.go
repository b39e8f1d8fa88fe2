package grouping

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const quartiles = 4

// number is a value of an attribute, at a place among its values.
type number struct {
	x           float64
	place, rows int
}

func numberOf(text string) (x float64, isNumber bool) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] > '9' { // which spares most texts an error
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsInf(x, 0)
}

// isCode reports whether a number's digits must be kept as they are, like those of a postcode.
func isCode(digits string) bool {
	return len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9'
}

// numbersAmong parts some values into numbers, and the places of all others.
func numbersAmong(values []string, rows, places []int) (numbers []number, texts []int) {
	for _, place := range places {
		if x, isNumber := numberOf(values[place]); isNumber {
			numbers = append(numbers, number{x, place, rows[place]})
		} else {
			texts = append(texts, place)
		}
	}
	return numbers, texts
}

// wantsQuartiles reports whether the numbers are most of the values, and too many to list.
func wantsQuartiles(values []string, numbers []number, texts []int) bool {
	hasCodes := slices.ContainsFunc(numbers, func(n number) bool { return isCode(values[n.place]) })
	return len(numbers) > max(known.MaxSegmentValues, len(texts)) && !hasCodes
}

// addQuartiles makes the first groups. Under ties there are fewer than four.
func (g *Grouping) addQuartiles(numbers []number) {
	if len(numbers) == 0 {
		return
	}
	slices.SortFunc(numbers, func(a, b number) int { return cmp.Compare(a.x, b.x) })
	var above *float64
	for _, edge := range append(edgesOf(numbers), math.Inf(1)) {
		taken := sort.Search(len(numbers), func(i int) bool { return numbers[i].x > edge })
		if taken == 0 {
			continue
		}
		numbers = numbers[taken:]
		span, end := report.Range{Above: above}, math.Inf(1)
		if len(numbers) > 0 {
			span.UpTo, end = new(edge), edge
		}
		g.Groups = append(g.Groups, Group{Group: report.Group{Value: span.String(), Range: &span}})
		g.ends = append(g.ends, end)
		above = span.UpTo
	}
}

func (g *Grouping) placeNumbers(numbers []number) {
	for _, n := range numbers {
		g.Of[n.place] = g.ofNumber(n.x)
	}
}

// ofNumber returns the place of a number's quartile, or -1 if there are none.
func (g *Grouping) ofNumber(x float64) int {
	return slices.IndexFunc(g.ends, func(end float64) bool { return x <= end })
}

// edgesOf returns the ends of the first three quartiles of some sorted numbers. They are rounded to a hundredth of
// their spread, or less, since people read them and copy them into rules.
func edgesOf(sorted []number) (edges []float64) {
	all := 0
	for _, n := range sorted {
		all += n.rows
	}
	soFar := 0
	for _, n := range sorted {
		soFar += n.rows
		for len(edges) < quartiles-1 && quartiles*soFar >= (len(edges)+1)*all {
			edges = append(edges, n.x)
		}
	}
	spread := edges[len(edges)-1] - edges[0]
	if spread == 0 {
		return edges
	}
	decimals := max(0, 2-int(math.Floor(math.Log10(spread))))
	for i, edge := range edges {
		edges[i], _ = strconv.ParseFloat(strconv.FormatFloat(edge, 'f', decimals, 64), 64)
	}
	return edges
}
