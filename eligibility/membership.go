package eligibility

import "slices"

// includes answers `x in v` for an attribute v. Membership is unknown if x can
// be compared with no element; an empty list has no type to disagree with.
func (v *value) includes(x *scalar) truth {
	if v.kind != kindList || x.kind == kindMissing || x.kind == kindList {
		return unknown
	}
	if v.list.len() == 0 {
		return isFalse
	}
	result := unknown
	for i := range v.list.len() {
		item := v.list.at(i)
		switch equal.between(x, &item) {
		case isTrue:
			return isTrue
		case isFalse:
			result = isFalse
		}
	}
	return result
}

// literalSet is a list written in a rule, indexed by type. It gives the same
// answers as value.includes, in constant time.
type literalSet struct {
	shortTexts set[uint64] // see packShort
	longTexts  set[string]
	numbers    set[numberKey]
	// numericTexts are the texts that read as numbers. They equal a number, but
	// not other text: "1.0" is 1 and is not "1".
	numericTexts set[numberKey]
	// instants are the texts that read as times, which equal the same time in any zone.
	instants set[instant]
	bools    set[bool]
	empty    bool
}

type numberKey struct {
	bits uint64
	kind kind
}

func keyOf(number scalar) numberKey {
	number = number.canonical()
	return numberKey{number.bits, number.kind}
}

// packShort turns text of up to seven bytes, such as a country code, into an
// integer that no other text gives. Integers compare without a call.
func packShort(text string) (packed uint64, ok bool) {
	if len(text) > 7 {
		return 0, false
	}
	packed = 1 // marks the length
	for i := range len(text) {
		packed = packed<<8 | uint64(text[i])
	}
	return packed, true
}

func newLiteralSet(items []scalar) *literalSet {
	s := &literalSet{empty: len(items) == 0}
	for _, item := range items {
		switch item.kind {
		case kindText:
			if packed, ok := packShort(item.text); ok {
				s.shortTexts.add(packed)
			} else {
				s.longTexts.add(item.text)
			}
			if number := parseNumber(item.text); number.isNumber() {
				s.numericTexts.add(keyOf(number))
			}
			if at, ok := parseInstant(item.text); ok {
				s.instants.add(at)
			}
		case kindBool:
			s.bools.add(item.bool())
		default:
			s.numbers.add(keyOf(item))
		}
	}
	return s
}

func (s *literalSet) includes(x *scalar) truth {
	var canCompare bool
	switch x.kind {
	case kindText:
		if packed, short := packShort(x.text); (short && s.shortTexts.has(packed)) || (!short && s.longTexts.has(x.text)) {
			return isTrue
		}
		if s.instants.used() {
			if at, ok := parseInstant(x.text); ok {
				return truthOf(s.instants.has(at))
			}
		}
		if s.numbers.used() {
			if number := parseNumber(x.text); number.isNumber() {
				return truthOf(s.numbers.has(keyOf(number)))
			}
		}
		canCompare = s.shortTexts.used() || s.longTexts.used()
	case kindInt, kindFloat:
		if key := keyOf(*x); s.numbers.has(key) || s.numericTexts.has(key) {
			return isTrue
		}
		canCompare = s.numbers.used() || s.numericTexts.used()
	case kindBool:
		if s.bools.has(x.bool()) {
			return isTrue
		}
		canCompare = s.bools.used()
	default:
		return unknown
	}
	if canCompare || s.empty {
		return isFalse
	}
	return unknown
}

// maxScanned is about where hashing starts to beat a scan.
const maxScanned = 8

// set is a slice while it is small and a map after that.
type set[T comparable] struct {
	few  []T
	many map[T]struct{}
}

func (s *set[T]) add(member T) {
	if s.many == nil && len(s.few) < maxScanned {
		s.few = append(s.few, member)
		return
	}
	if s.many == nil {
		s.many = make(map[T]struct{})
		for _, m := range s.few {
			s.many[m] = struct{}{}
		}
		s.few = nil
	}
	s.many[member] = struct{}{}
}

func (s *set[T]) used() bool { return s.few != nil || s.many != nil }

func (s *set[T]) has(member T) bool {
	if s.many == nil {
		return slices.Contains(s.few, member)
	}
	_, ok := s.many[member]
	return ok
}
