package inference

import "math"

// EventKind counts the rows of one kind, such as the hits of a rate, whatever their weights.
type EventKind struct {
	Count float64
	// Among is the denominator that they lie in, or 0 where another arm's rows cannot stand in for them.
	Among float64
}

// HitsAndMisses are the two kinds of row in a rate.
func HitsAndMisses(hits, misses, among float64) []EventKind {
	return []EventKind{{hits, among}, {misses, among}}
}

func rarest(kinds []EventKind) int {
	least := float64(math.MaxInt32)
	for _, k := range kinds {
		least = min(least, k.Count)
	}
	return int(least)
}

// eventsBeside is e's own events or, if they are more, those that it would have if both arms were alike.
func (e Estimate) eventsBeside(other Estimate) int {
	if len(e.kinds) == 0 || len(e.kinds) != len(other.kinds) {
		return e.Events
	}
	var expected []EventKind
	for i, k := range e.kinds {
		if o := other.kinds[i]; k.Among > 0 {
			k.Count = (k.Count + o.Count) * k.Among / (k.Among + o.Among)
		}
		expected = append(expected, k)
	}
	return max(e.Events, rarest(expected))
}
