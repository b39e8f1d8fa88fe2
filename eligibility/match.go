package eligibility

import (
	"regexp"
	"strings"
)

type operation uint8

const (
	opAll operation = iota
	opAny
	opBool
	opHas
	opCompare
	opCompareVersions
	opInLiterals
	opInVersions
	opInAttribute
	opContains
	opStartsWith
	opEndsWith
	opMatches
)

// node is a group of conditions (opAll, opAny) or a clause. Every "not" has been
// pushed down to the clauses by De Morgan's laws, which hold in three-valued
// logic, so a group need not tell false from unknown and can stop at either.
type node struct {
	op          operation
	want        truth // what a clause must be to hold: isFalse under "not"
	relation    relation
	left, right operand
	children    []*node
	literals    *literalSet
	versions    versionSet
	listed      []scalar // the literals or versions as they are written, for Tree
	pattern     *regexp.Regexp
	text        string // for Explain
}

type origin uint8

const (
	fromLiteral origin = iota
	fromAttribute
	fromUnit
)

// operand is one side of a clause.
type operand struct {
	origin  origin
	name    string
	literal value
}

// subject is the unit that a rule is asked about.
type subject struct {
	unit  value
	attrs []Attribute
}

var missing value

func (s *subject) read(o *operand) *value {
	switch o.origin {
	case fromLiteral:
		return &o.literal
	case fromUnit:
		return &s.unit
	}
	for i := range s.attrs {
		if s.attrs[i].name == o.name {
			return &s.attrs[i].value
		}
	}
	return &missing
}

func (s *subject) hasNested(parent string) bool {
	for i := range s.attrs {
		if s.attrs[i].isNestedIn(parent) {
			return true
		}
	}
	return false
}

func (a *Attribute) isNestedIn(parent string) bool {
	rest, ok := strings.CutPrefix(a.name, parent)
	return ok && strings.HasPrefix(rest, ".") && a.value.kind != kindMissing
}

func (n *node) isGroup() bool { return n.op == opAll || n.op == opAny }

// holds reports whether n is true, as opposed to false or unknown.
func (n *node) holds(s *subject) bool {
	if !n.isGroup() {
		return n.test(s) == n.want
	}
	decisive := n.op == opAny
	for _, child := range n.children {
		// Testing a clause from here saves a call, which shows at this scale.
		var held bool
		if child.isGroup() {
			held = child.holds(s)
		} else {
			held = child.test(s) == child.want
		}
		if held == decisive {
			return decisive
		}
	}
	return !decisive
}

// test evaluates a clause, before any "not".
func (n *node) test(s *subject) truth {
	left := s.read(&n.left)
	if n.op == opInLiterals {
		return n.literals.includes(&left.scalar)
	}
	right := s.read(&n.right)
	if n.op == opCompare {
		return n.relation.between(&left.scalar, &right.scalar)
	}
	return n.testUncommon(s, left, right)
}

// testUncommon is apart from test to keep the usual path's stack frame small.
func (n *node) testUncommon(s *subject, left, right *value) truth {
	switch n.op {
	case opCompareVersions:
		return n.relation.betweenVersions(left.scalar, right.scalar)
	case opInVersions:
		return n.versions.includes(left.scalar)
	case opInAttribute:
		return right.includes(&left.scalar)
	case opBool:
		if left.kind != kindBool {
			return unknown
		}
		return truthOf(left.bool())
	case opHas:
		return truthOf(left.kind != kindMissing || s.hasNested(n.left.name))
	case opContains:
		if left.kind == kindList {
			return left.includes(&right.scalar)
		}
	}
	if left.kind != kindText || right.kind != kindText {
		return unknown
	}
	return truthOf(n.testText(left.text, right.text))
}

func (n *node) testText(left, right string) bool {
	switch n.op {
	case opContains:
		return strings.Contains(left, right)
	case opStartsWith:
		return strings.HasPrefix(left, right)
	case opEndsWith:
		return strings.HasSuffix(left, right)
	}
	return n.op == opMatches && matchPattern(n.pattern, left)
}
