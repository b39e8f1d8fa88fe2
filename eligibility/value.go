package eligibility

import (
	"math"
	"strconv"
	"strings"
)

type kind uint8

const (
	kindMissing kind = iota
	kindText
	kindInt
	kindFloat
	kindBool
	kindList
)

// scalar is a tagged union rather than an interface, so that making one never
// allocates. Its zero value is missing.
type scalar struct {
	text string
	bits uint64 // of the int64, float64 or bool
	kind kind
}

func textScalar(v string) scalar { return scalar{kind: kindText, text: v} }

func intScalar(v int64) scalar { return scalar{kind: kindInt, bits: uint64(v)} }

func floatScalar(v float64) scalar {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return scalar{}
	}
	return scalar{kind: kindFloat, bits: math.Float64bits(v)}
}

func boolScalar(v bool) scalar {
	if v {
		return scalar{kind: kindBool, bits: 1}
	}
	return scalar{kind: kindBool}
}

func (s scalar) int() int64     { return int64(s.bits) }
func (s scalar) float() float64 { return math.Float64frombits(s.bits) }
func (s scalar) bool() bool     { return s.bits != 0 }
func (s scalar) isNumber() bool { return s.kind == kindInt || s.kind == kindFloat }

func (s scalar) native() any {
	switch s.kind {
	case kindText:
		// A copy, or any caller that might explain a decision would have its
		// attributes moved to the heap.
		return strings.Clone(s.text)
	case kindInt:
		return s.int()
	case kindFloat:
		return s.float()
	case kindBool:
		return s.bool()
	}
	return nil
}

func (s scalar) appendText(dst []byte) []byte {
	switch s = s.canonical(); s.kind {
	case kindText:
		return append(dst, s.text...)
	case kindInt:
		return strconv.AppendInt(dst, s.int(), 10)
	case kindFloat:
		// The same switch to exponents as JSON encoders make.
		if size := math.Abs(s.float()); size < 1e-6 || size >= 1e21 {
			return strconv.AppendFloat(dst, s.float(), 'e', -1, 64)
		}
		return strconv.AppendFloat(dst, s.float(), 'f', -1, 64)
	case kindBool:
		return strconv.AppendBool(dst, s.bool())
	}
	return dst
}

// value is a scalar or, if its kind is kindList, a list of them.
type value struct {
	scalar
	list *list
}

func (v *value) native() any {
	if v.kind != kindList {
		return v.scalar.native()
	}
	items := make([]any, v.list.len())
	for i := range items {
		items[i] = v.list.at(i).native()
	}
	return items
}

// list holds one of its two slices. A caller's []string is kept as it is, to
// avoid a copy on every decision.
type list struct {
	texts []string
	mixed []scalar
}

func (l *list) len() int { return len(l.texts) + len(l.mixed) }

func (l *list) at(i int) scalar {
	if l.mixed != nil {
		return l.mixed[i]
	}
	return textScalar(l.texts[i])
}
