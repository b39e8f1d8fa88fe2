package eligibility

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"golang.org/x/mod/semver"
)

// compiler turns expr's syntax tree into nodes. It recurses only into brackets
// and "not", whose depth vetTokens has bounded.
type compiler struct {
	source
	patterns patternCompiler
}

var groupOperations = map[string]operation{"and": opAll, "&&": opAll, "or": opAny, "||": opAny}

var textOperations = map[string]operation{
	"contains": opContains, "startsWith": opStartsWith, "endsWith": opEndsWith, "matches": opMatches,
}

func isNot(n *ast.UnaryNode) bool { return n.Operator == "not" || n.Operator == "!" }

func (c *compiler) condition(n ast.Node, negated bool) (*node, error) {
	switch n := n.(type) {
	case *ast.UnaryNode:
		if isNot(n) {
			return c.condition(n.Node, !negated)
		}
	case *ast.BinaryNode:
		if op, ok := groupOperations[n.Operator]; ok {
			return c.group(n, op, negated)
		}
		return c.binaryClause(n, negated)
	}
	return c.bareClause(n, negated)
}

// group flattens a chain such as "a or b or c", which parses as a tree as deep
// as the chain is long.
func (c *compiler) group(chain ast.Node, op operation, negated bool) (*node, error) {
	var parts []ast.Node
	for {
		link, ok := chain.(*ast.BinaryNode)
		if !ok {
			break
		}
		if linkOp, ok := groupOperations[link.Operator]; !ok || linkOp != op {
			break
		}
		parts, chain = append(parts, link.Right), link.Left
	}
	parts = append(parts, chain)

	group := &node{op: opAny, children: make([]*node, 0, len(parts))}
	if (op == opAll) != negated {
		group.op = opAll
	}
	for _, part := range slices.Backward(parts) {
		child, err := c.condition(part, negated)
		if err != nil {
			return nil, err
		}
		group.children = append(group.children, child)
	}
	return group, nil
}

// bareClause compiles has(x), a boolean attribute, true or false.
func (c *compiler) bareClause(n ast.Node, negated bool) (*node, error) {
	clause := &node{op: opBool, want: truthOf(!negated)}
	if name, args, _ := callOf(n); name == "has" {
		if len(args) != 1 {
			return nil, c.errorAt(n.Location().From, "has takes one attribute, as in has(country)")
		}
		clause.op, n = opHas, args[0]
	}
	t, err := c.term(n)
	if err != nil {
		return nil, err
	}
	clause.left, clause.text = t.operand, t.text
	switch {
	case clause.op == opHas && (t.isLiteral() || t.isVersion):
		return nil, c.errorAt(t.position, "has takes an attribute, without quotes, as in has(country)")
	case clause.op == opHas:
		clause.text = "has(" + t.text + ")"
	case t.isVersion || (t.origin != fromAttribute && t.literal.kind != kindBool):
		return nil, c.errorAt(t.position, `this is a value, not a condition: compare it with something, as in country == "US"`)
	}
	if negated {
		clause.text = "not " + clause.text
	}
	return clause, nil
}

func (c *compiler) binaryClause(n *ast.BinaryNode, negated bool) (*node, error) {
	left, err := c.term(n.Left)
	if err != nil {
		return nil, err
	}
	right, err := c.term(n.Right)
	if err != nil {
		return nil, err
	}
	var clause *node
	relation, isComparison := relations[n.Operator]
	textOp, isText := textOperations[n.Operator]
	switch {
	case isComparison:
		clause, err = c.comparison(relation, left, right)
	case n.Operator == "in":
		clause, err = c.membership(left, right)
	case n.Operator == "contains" && left.isList():
		clause, err = c.membership(right, left)
	case isText:
		clause, err = c.textClause(textOp, left, right)
	default:
		err = c.errorAt(n.Location().From, "rules have no %q operator", n.Operator)
	}
	if err != nil {
		return nil, err
	}

	clause.want = truthOf(!negated)
	switch {
	case !negated:
		clause.text = left.text + " " + n.Operator + " " + right.text
	case isComparison:
		clause.text = "not (" + left.text + " " + n.Operator + " " + right.text + ")"
	default:
		clause.text = left.text + " not " + n.Operator + " " + right.text
	}
	return clause, nil
}

func (c *compiler) comparison(r relation, left, right term) (*node, error) {
	clause := &node{op: opCompare, relation: r, left: left.operand, right: right.operand}
	if left.isVersion || right.isVersion {
		clause.op = opCompareVersions
	}
	for _, t := range []term{left, right} {
		switch {
		case t.isList():
			return nil, c.errorAt(t.position, `a list cannot be compared: use "in" or "not in"`)
		case clause.op == opCompareVersions:
			if err := c.vetVersion(t); err != nil {
				return nil, err
			}
		case r.orders() && t.literal.kind == kindBool:
			return nil, c.errorAt(t.position, "true and false have no order: use == or !=")
		case r.orders() && looksLikeVersion(t.literal.scalar):
			return nil, c.errorAt(t.position, `as text, "1.10" sorts before "1.9": write semver(x) to compare versions, or leave out the quotes to compare numbers`)
		}
	}
	return clause, nil
}

func looksLikeVersion(s scalar) bool {
	_, ok := new(versionBuffer).read(s)
	return ok && strings.Contains(s.text, ".")
}

func (c *compiler) membership(member, list term) (*node, error) {
	switch {
	case member.isList():
		return nil, c.errorAt(member.position, `look for one value at a time: "a" in groups or "b" in groups`)
	case member.isVersion && list.isList():
		return c.versionMembership(member, list)
	case member.isVersion:
		return nil, c.errorAt(list.position, `expected a list of versions, as in semver(app) in ["2.1.0"]`)
	case list.isList():
		items := list.scalars()
		return &node{op: opInLiterals, left: member.operand, literals: newLiteralSet(items), listed: items}, nil
	case list.origin != fromAttribute || list.isVersion:
		return nil, c.errorAt(list.position, `"in" needs a list, as in ["a", "b"]; to search text, use contains`)
	}
	return &node{op: opInAttribute, left: member.operand, right: list.operand}, nil
}

func (c *compiler) versionMembership(member, list term) (*node, error) {
	versions := make(versionSet, len(list.items))
	for i, item := range list.items {
		if err := c.vetVersion(item); err != nil {
			return nil, err
		}
		versions[i] = "v" + strings.TrimPrefix(item.literal.text, "v")
	}
	semver.Sort(versions)
	return &node{op: opInVersions, left: member.operand, versions: versions, listed: list.scalars()}, nil
}

func (c *compiler) textClause(op operation, left, right term) (*node, error) {
	for i, t := range []term{left, right} {
		// A list attribute may contain a number or a boolean.
		isElement := op == opContains && i == 1 && !t.isList()
		switch {
		case t.isVersion:
			return nil, c.errorAt(t.position, `semver(x) goes with == != < <= > >= and "in"`)
		case t.isLiteral() && t.literal.kind != kindText && !isElement:
			return nil, c.errorAt(t.position, "expected one piece of text, in quotes")
		}
	}
	clause := &node{op: op, left: left.operand, right: right.operand}
	if op != opMatches {
		return clause, nil
	}
	if !right.isLiteral() {
		return nil, c.errorAt(right.position, "matches needs a regular expression in quotes")
	}
	var err error
	if clause.pattern, err = c.patterns.compile(right.literal.text); err != nil {
		return nil, c.errorAt(right.position, "bad regular expression: %v", err)
	}
	return clause, nil
}
