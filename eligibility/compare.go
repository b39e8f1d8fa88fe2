package eligibility

import "cmp"

// truth is a result in three-valued logic.
type truth uint8

const (
	unknown truth = iota
	isFalse
	isTrue
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// relation is a comparison operator, as the set of orders that satisfy it.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

var relations = map[string]relation{
	"==": equal, "!=": less | greater,
	"<": less, "<=": less | equal,
	">": greater, ">=": greater | equal,
}

// admits takes an order of -1, 0 or 1.
func (r relation) admits(order int) truth { return truthOf(r&(1<<uint(order+1)) != 0) }

// orders reports whether r asks more than whether two values are equal.
func (r relation) orders() bool { return r != equal && r != less|greater }

// between takes pointers because copying two scalars costs more than comparing them.
func (r relation) between(a, b *scalar) truth {
	switch {
	case a.kind == kindText && b.kind == kindText:
		if mayBeInstant(a.text) {
			if order, ok := compareInstants(a.text, b.text); ok {
				return r.admits(order)
			}
		}
		if !r.orders() {
			return truthOf((a.text == b.text) == (r == equal))
		}
		// Not strings.Compare, whose arguments escape to the heap.
		return r.admits(cmp.Compare(a.text, b.text))
	case a.kind == kindInt && b.kind == kindInt:
		return r.admits(cmp.Compare(a.int(), b.int()))
	case a.kind == kindBool && b.kind == kindBool && !r.orders():
		return r.admits(cmp.Compare(a.bits, b.bits))
	}
	return r.betweenNumbers(*a, *b)
}

// betweenNumbers takes numeric text for a number. At most one side may be text.
func (r relation) betweenNumbers(a, b scalar) truth {
	if a.kind == kindText {
		a = parseNumber(a.text)
	} else if b.kind == kindText {
		b = parseNumber(b.text)
	}
	if !a.isNumber() || !b.isNumber() {
		return unknown
	}
	return r.admits(compareNumbers(a, b))
}
