// Package eligibility decides who may enter an experiment, from a rule such as
//
//	country in ["US", "CA"] and age >= 18 and semver(app) >= "2.1.0"
//
// Logic is three-valued, as in SQL: a clause about a missing or wrongly typed
// attribute is unknown, also under "not", and only a rule that is true matches.
// docs/rules.md describes the language.
package eligibility

import (
	"slices"
	"strings"
)

const (
	maxRuleBytes = 1 << 20
	maxDepth     = 64
)

// Rule is a compiled rule, safe for concurrent use. A nil Rule matches everyone.
type Rule struct {
	root *node // nil matches everyone
}

// Compile prepares text for matching. Blank text gives a rule that matches
// everyone. Any error is an [*Error].
func Compile(text string) (*Rule, error) {
	if len(text) > maxRuleBytes {
		return nil, &Error{Line: 1, Column: 1, Message: "the rule is longer than 1 MiB"}
	}
	if strings.TrimSpace(text) == "" {
		return &Rule{}, nil
	}
	c := compiler{source: source(text)}
	tree, err := c.parse()
	if err != nil {
		return nil, err
	}
	root, err := c.condition(tree, false)
	if err != nil {
		return nil, err
	}
	return &Rule{root: root}, nil
}

// Match reports whether the rule is true for a unit. If a name repeats in
// attrs, the first wins. Match allocates nothing and keeps no argument.
func (r *Rule) Match(unit string, attrs []Attribute) bool {
	if r == nil || r.root == nil {
		return true
	}
	// Field by field: a composite literal is built aside and then copied.
	var s subject
	s.unit.kind, s.unit.text, s.attrs = kindText, unit, attrs
	return r.root.holds(&s)
}

// Reads returns the names that the rule reads, each once. "unit" stands for the unit's id.
func (r *Rule) Reads() []string {
	if r == nil || r.root == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(r.root.appendNames(nil))))
}

// CanTest reports whether attrs have an attribute, and with a type that some condition on it can be true or false of.
func (r *Rule) CanTest(name string, attrs []Attribute) bool {
	s := subject{attrs: attrs}
	isThere := s.read(&operand{origin: fromAttribute, name: name}).kind != kindMissing || s.hasNested(name)
	return isThere && r != nil && r.root != nil && r.root.canTest(name, &s)
}

func (n *node) canTest(name string, s *subject) bool {
	if n.isGroup() {
		return slices.ContainsFunc(n.children, func(child *node) bool { return child.canTest(name, s) })
	}
	return slices.Contains(n.appendNames(nil), name) && n.test(s) != unknown
}

func (n *node) appendNames(names []string) []string {
	for _, o := range []*operand{&n.left, &n.right} {
		if o.origin != fromLiteral {
			names = append(names, o.name)
		}
	}
	for _, child := range n.children {
		names = child.appendNames(names)
	}
	return names
}
