package metrics

// eventKind counts the rows of one kind, such as the hits of a rate.
type eventKind struct {
	count float64
	// among is the denominator that they lie in, or 0 where another arm's rows cannot stand in for them.
	among float64
}

// hitsAndMisses are the two kinds of row in a rate.
func hitsAndMisses(hits, misses, among float64) []eventKind {
	return []eventKind{{hits, among}, {misses, among}}
}

// withEvents sets what kinds of row e rests on.
func (e Estimate) withEvents(kinds ...eventKind) Estimate {
	rarest := kinds[0].count
	for _, k := range kinds {
		rarest = min(rarest, k.count)
	}
	e.kinds, e.Events = kinds, int(rarest)
	return e
}

// eventsBeside is e's own events or, if they are more, those that it would have if both arms were alike.
func (e Estimate) eventsBeside(other Estimate) int {
	if len(e.kinds) == 0 || len(e.kinds) != len(other.kinds) {
		return e.Events
	}
	var expected []eventKind
	for i, k := range e.kinds {
		if o := other.kinds[i]; k.among > 0 {
			k.count = (k.count + o.count) * k.among / (k.among + o.among)
		}
		expected = append(expected, k)
	}
	return max(e.Events, e.withEvents(expected...).Events)
}
