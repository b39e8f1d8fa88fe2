// Package grouping sorts the values of an attribute into the groups that a report shows. Live events and files both
// go through it.
package grouping

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Listing says how many of an attribute's values get a group of their own.
type Listing uint8

// The listings.
const (
	// Commonest has the largest groups first. It cuts numbers into quartiles, and gathers rare texts in one group.
	Commonest Listing = iota
	// InFull has every text, in order. It still cuts numbers into quartiles.
	InFull
	// EachValue is InFull for numbers too.
	EachValue
)

// MaxInFull bounds a listing in full. It leaves room for more than a year of daily versions.
const MaxInFull = 500

// Grouping is the groups of one attribute.
type Grouping struct {
	Groups []Group
	// Of gives the place of each value's group. That is -1 for a value that no row has.
	Of []int
	// ends has that of each quartile, which come first among the Groups.
	ends []float64
}

// Group is some values of an attribute.
type Group struct {
	report.Group
	// spellings has the texts that it holds, unless it is a quartile or gathers the rest.
	spellings []string
}

// New takes an attribute's values, and how many rows have each. rows may end early.
func New(values []string, rows []int, how Listing) Grouping {
	g, occurring := withoutGroups(values, rows)
	numbers, texts := numbersAmong(values, rows, occurring)
	if how != EachValue && wantsQuartiles(values, numbers, texts) {
		g.addQuartiles(numbers)
		g.placeNumbers(numbers)
		occurring = texts
	}
	g.addTexts(mergeSpellings(values, rows, occurring), values, how)
	return g
}

// newOfSample is New for an attribute with more numbers than its values list. A sample of all its rows' numbers then
// places the quartiles.
func newOfSample(values []string, rows []int, how Listing, sample []float64) Grouping {
	g, occurring := withoutGroups(values, rows)
	sampled := make([]number, len(sample))
	for i, x := range sample {
		sampled[i] = number{x: x, rows: 1}
	}
	g.addQuartiles(sampled)
	numbers, texts := numbersAmong(values, rows, occurring)
	g.placeNumbers(numbers)
	g.addTexts(mergeSpellings(values, rows, texts), values, how)
	return g
}

// withoutGroups also returns the places of the values that some row has.
func withoutGroups(values []string, rows []int) (g Grouping, occurring []int) {
	for value, count := range rows {
		if count > 0 {
			occurring = append(occurring, value)
		}
	}
	return Grouping{Of: slices.Repeat([]int{-1}, len(values))}, occurring
}

// text is the values that differ only in case or outer spaces.
type text struct {
	// values has their places, the commonest first.
	values []int
	rows   int
	shown  string
}

// mergeSpellings returns the texts, the commonest first.
func mergeSpellings(values []string, rows, occurring []int) []*text {
	slices.SortFunc(occurring, func(a, b int) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(values[a], values[b])) })
	var texts []*text
	byKey := map[string]*text{}
	for _, value := range occurring {
		key := known.SegmentKey(values[value])
		if byKey[key] == nil {
			byKey[key] = &text{shown: strings.TrimSpace(values[value])}
			texts = append(texts, byKey[key])
		}
		byKey[key].values = append(byKey[key].values, value)
		byKey[key].rows += rows[value]
	}
	slices.SortFunc(texts, func(a, b *text) int { return cmp.Or(b.rows-a.rows, cmp.Compare(a.shown, b.shown)) })
	return texts
}

func (g *Grouping) addTexts(texts []*text, values []string, how Listing) {
	listed := texts[:min(len(texts), known.MaxSegmentValues)]
	if how != Commonest {
		listed = texts[:min(len(texts), MaxInFull)]
		order := collate.New(language.Und, collate.Numeric) // so that v9 comes before v10
		slices.SortStableFunc(listed, func(a, b *text) int { return inOrder(order, a.shown, b.shown) })
	}
	for _, t := range listed {
		group := Group{Group: report.Group{Value: t.shown}}
		for _, value := range t.values {
			group.spellings = append(group.spellings, values[value])
			g.Of[value] = len(g.Groups)
		}
		g.Groups = append(g.Groups, group)
	}
	if len(listed) == len(texts) {
		return
	}
	for _, t := range texts[len(listed):] {
		for _, value := range t.values {
			g.Of[value] = len(g.Groups)
		}
	}
	g.Groups = append(g.Groups, Group{Group: report.Group{Other: true}})
}

// inOrder reads two numbers as such, since a collator takes a sign or a fraction for text.
func inOrder(order *collate.Collator, a, b string) int {
	x, isX := numberOf(a)
	y, isY := numberOf(b)
	switch {
	case isX && isY:
		return cmp.Compare(x, y)
	case isX:
		return -1
	case isY:
		return 1
	}
	return order.CompareString(a, b)
}
