package grouping

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const quartiles = 4

// number is a value of an attribute, at a place among its values.
type number struct {
	x     float64
	place int
}

func numberOf(text string) (x float64, isNumber bool) {
	text = strings.TrimSpace(text)
	if text == "" || !strings.ContainsRune("+-.0123456789", rune(text[0])) { // which spares most texts an error
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsInf(x, 0)
}

// isCode reports whether a number's digits must be kept as they are, like those of a postcode.
func isCode(digits string) bool {
	return len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9'
}

// addQuartiles groups the numbers, if they are most of the values and too many to list. It returns the values that are
// left.
func (g *Grouping) addQuartiles(values []string, rows, occurring []int) (left []int) {
	if len(occurring) <= known.MaxSegmentValues {
		return occurring
	}
	numbers := make([]number, 0, len(occurring))
	for _, place := range occurring {
		x, isNumber := numberOf(values[place])
		switch {
		case isNumber && isCode(values[place]):
			return occurring
		case isNumber:
			numbers = append(numbers, number{x, place})
		default:
			left = append(left, place)
		}
	}
	if len(numbers) <= max(known.MaxSegmentValues, len(left)) {
		return occurring
	}
	slices.SortFunc(numbers, func(a, b number) int { return cmp.Compare(a.x, b.x) })
	var above *float64
	for _, edge := range append(edgesOf(numbers, rows), math.Inf(1)) {
		taken := 0
		for ; taken < len(numbers) && numbers[taken].x <= edge; taken++ {
			g.Of[numbers[taken].place] = len(g.Groups)
		}
		if taken == 0 {
			continue
		}
		numbers = numbers[taken:]
		span := report.Range{Above: above}
		if len(numbers) > 0 {
			span.UpTo = new(edge)
		}
		g.Groups = append(g.Groups, Group{Group: report.Group{Value: span.String(), Range: &span}})
		above = span.UpTo
	}
	return left
}

// edgesOf returns the ends of the first three quartiles of some sorted numbers. They are rounded to a hundredth of
// their spread, or less, since people read them and copy them into rules.
func edgesOf(sorted []number, rows []int) (edges []float64) {
	all := 0
	for _, n := range sorted {
		all += rows[n.place]
	}
	soFar := 0
	for _, n := range sorted {
		soFar += rows[n.place]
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
