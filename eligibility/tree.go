package eligibility

import (
	"slices"
	"strconv"
	"unicode/utf8"
)

// Tree is a compiled rule for SDKs in other languages, which then need no parser. Every "not" has been pushed down to
// the clauses. docs/architecture.md has the form.
type Tree struct {
	// Op is "all" or "any" for a group, and otherwise that of a clause. A reader asks the service when it comes to one
	// that it does not know.
	Op string  `json:"op"`
	Of []*Tree `json:"of,omitempty"`
	// Not is set for a clause that holds where it is false. One that is unknown never holds.
	Not bool `json:"not,omitempty"`
	// Relation is that of a comparison, such as "<=".
	Relation string `json:"relation,omitempty"`
	Left     *Leaf  `json:"left,omitempty"`
	Right    *Leaf  `json:"right,omitempty"`
	// Among has a list that is written in the rule.
	Among []Leaf `json:"among,omitempty"`
}

// Leaf is one side of a clause. It has just one of its fields.
type Leaf struct {
	Attribute *string `json:"attribute,omitempty"`
	Unit      bool    `json:"unit,omitempty"`
	Text      *string `json:"text,omitempty"`
	// Number is in decimal digits, which no JSON reader rounds.
	Number string `json:"number,omitempty"`
	Bool   *bool  `json:"bool,omitempty"`
}

var operationNames = [...]string{
	opAll: "all", opAny: "any", opBool: "bool", opHas: "has", opCompare: "compare",
	opCompareVersions: "compare_versions",
	opInLiterals:      "in", opInVersions: "in_versions", opInAttribute: "in_attribute",
	opContains: "contains", opStartsWith: "starts_with", opEndsWith: "ends_with", opMatches: "matches",
}

// Tree is nil for a rule that matches everyone.
func (r *Rule) Tree() *Tree {
	if r == nil || r.root == nil {
		return nil
	}
	return r.root.tree()
}

func (n *node) tree() *Tree {
	t := &Tree{Op: operationNames[n.op]}
	for _, child := range n.children {
		t.Of = append(t.Of, child.tree())
	}
	if n.isGroup() {
		return t
	}
	t.Not, t.Left, t.Right = n.want == isFalse, n.left.leaf(), n.right.leaf()
	for text, relation := range relations {
		if relation == n.relation {
			t.Relation = text
		}
	}
	for _, item := range n.listed {
		t.Among = append(t.Among, *item.leaf())
	}
	if t.Left.isSpoiltByJSON() || t.Right.isSpoiltByJSON() ||
		slices.ContainsFunc(t.Among, func(l Leaf) bool { return l.isSpoiltByJSON() }) {
		return &Tree{Op: "opaque"}
	}
	return t
}

// isSpoiltByJSON holds for text that an escape such as \xff has made invalid.
func (l *Leaf) isSpoiltByJSON() bool {
	isInvalid := func(text *string) bool { return text != nil && !utf8.ValidString(*text) }
	return l != nil && (isInvalid(l.Text) || isInvalid(l.Attribute))
}

// leaf is nil for the side that a clause lacks.
func (o *operand) leaf() *Leaf {
	switch o.origin {
	case fromAttribute:
		return &Leaf{Attribute: new(o.name)}
	case fromUnit:
		return &Leaf{Unit: true}
	}
	return o.literal.leaf()
}

func (s scalar) leaf() *Leaf {
	switch s.kind {
	case kindText:
		return &Leaf{Text: new(s.text)}
	case kindInt:
		return &Leaf{Number: strconv.FormatInt(s.int(), 10)}
	case kindFloat:
		return &Leaf{Number: strconv.FormatFloat(s.float(), 'e', -1, 64)}
	case kindBool:
		return &Leaf{Bool: new(s.bool())}
	}
	return nil
}
