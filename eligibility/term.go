package eligibility

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// term is an operand with what only the compiler needs to know about it.
type term struct {
	operand
	position  int
	text      string // as Explain shows it
	isVersion bool   // wrapped in semver()
	items     []term // of a list
}

func (t *term) isLiteral() bool { return t.origin == fromLiteral }
func (t *term) isList() bool    { return t.literal.kind == kindList }

// scalars returns the items of a list.
func (t *term) scalars() []scalar {
	items := make([]scalar, len(t.items))
	for i := range items {
		items[i] = t.items[i].literal.scalar
	}
	return items
}

func (c *compiler) term(n ast.Node) (term, error) {
	position := n.Location().From
	if s, ok := literalOf(n); ok {
		text := string(s.appendText(nil))
		if s.kind == kindText {
			text = strconv.Quote(abbreviate(text))
		}
		return term{operand: operand{literal: value{scalar: s}}, position: position, text: text}, nil
	}
	if name, args, ok := callOf(n); ok {
		return c.call(name, args, position)
	}
	switch n := n.(type) {
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode:
		return c.reference(n)
	case *ast.ArrayNode:
		return c.list(n)
	case *ast.NilNode:
		return term{}, c.errorAt(position, "nil is not a value: %s", hintNull)
	case *ast.UnaryNode:
		if isNot(n) {
			return term{}, c.errorAt(position, `"not" applies only to the next word: use parentheses, as in not (age >= 18)`)
		}
		return term{}, c.errorAt(position, hintArithmetic)
	case *ast.BinaryNode:
		return term{}, c.errorAt(position, `a condition cannot be compared: join conditions with "and" or "or"`)
	}
	return term{}, c.errorAt(position, "expected an attribute, text, a number, true, false or a list")
}

func literalOf(n ast.Node) (scalar, bool) {
	var sign int64 = 1
	if unary, ok := n.(*ast.UnaryNode); ok && !isNot(unary) {
		if unary.Operator == "-" {
			sign = -1
		}
		switch n = unary.Node; n.(type) {
		case *ast.IntegerNode, *ast.FloatNode:
		default:
			return scalar{}, false
		}
	}
	switch n := n.(type) {
	case *ast.IntegerNode:
		return intScalar(sign * int64(n.Value)), true
	case *ast.FloatNode:
		return floatScalar(float64(sign) * n.Value), true
	case *ast.StringNode:
		return textScalar(n.Value), true
	case *ast.BoolNode:
		return boolScalar(n.Value), true
	}
	return scalar{}, false
}

// callOf hides that expr parses the functions it knows apart from the others.
// A method keeps its leading dot.
func callOf(n ast.Node) (name string, args []ast.Node, ok bool) {
	switch n := n.(type) {
	case *ast.BuiltinNode:
		return n.Name, n.Arguments, true
	case *ast.CallNode:
		switch callee := n.Callee.(type) {
		case *ast.IdentifierNode:
			return callee.Value, n.Arguments, true
		case *ast.MemberNode:
			method, _ := literalOf(callee.Property)
			return "." + method.text, n.Arguments, true
		}
	}
	return "", nil, false
}

func (c *compiler) call(name string, args []ast.Node, position int) (term, error) {
	if _, isOperator := textOperations[strings.TrimPrefix(name, ".")]; isOperator {
		return term{}, c.errorAt(position, `%[1]s is an operator: write x %[1]s "text"`, strings.TrimPrefix(name, "."))
	}
	switch {
	case name == "has":
		return term{}, c.errorAt(position, "has(x) is a condition in itself: write has(x) or not has(x)")
	case name != "semver":
		return term{}, c.errorAt(position, "unknown function %q: rules have has(x) and semver(x)", abbreviate(name))
	case len(args) != 1:
		return term{}, c.errorAt(position, "semver takes one argument, as in semver(app)")
	}
	t, err := c.term(args[0])
	if err != nil {
		return term{}, err
	}
	t.isVersion, t.text = true, "semver("+t.text+")"
	return t, c.vetVersion(t)
}

// vetVersion refuses a literal that is no version. An attribute may be anything.
func (c *compiler) vetVersion(t term) error {
	if _, ok := new(versionBuffer).read(t.literal.scalar); t.isLiteral() && !ok {
		return c.errorAt(t.position, `expected a version in quotes, such as "2.1.0", "v2.1" or "2.1.0-rc.1"`)
	}
	return nil
}

// reference compiles unit, name, a.b.c, a["b"] or $env["odd-name"].
func (c *compiler) reference(n ast.Node) (term, error) {
	var path []string // innermost name first
	for {
		switch step := n.(type) {
		case *ast.ChainNode:
			n = step.Node
		case *ast.MemberNode:
			key, ok := step.Property.(*ast.StringNode)
			if !ok {
				return term{}, c.errorAt(step.Location().From, `only a quoted name can go in these brackets; to search a list, write "a" in groups`)
			}
			path, n = append(path, key.Value), step.Node
		case *ast.IdentifierNode:
			slices.Reverse(path)
			return c.named(step, path)
		default:
			return term{}, c.errorAt(n.Location().From, "only an attribute can have nested names")
		}
	}
}

func (c *compiler) named(root *ast.IdentifierNode, path []string) (term, error) {
	t := term{operand: operand{origin: fromAttribute}, position: root.Location().From}
	if root.Value == "$env" {
		if len(path) == 0 {
			return term{}, c.errorAt(t.position, `$env needs a name, as in $env["user-agent"]`)
		}
		t.name = strings.Join(path, ".")
		t.text = "$env[" + strconv.Quote(abbreviate(t.name)) + "]"
		return t, nil
	}
	t.name = strings.Join(slices.Insert(path, 0, root.Value), ".")
	t.text = abbreviate(t.name)
	if hint := hintForName(t.name); hint != "" {
		return term{}, c.errorAt(t.position, "%s", hint)
	}
	if t.name == "unit" {
		t.origin = fromUnit
	}
	return t, nil
}

func (c *compiler) list(n *ast.ArrayNode) (term, error) {
	const maxShown = 5
	t := term{position: n.Location().From, items: make([]term, len(n.Nodes))}
	t.literal.kind = kindList
	var shown []string
	for i, element := range n.Nodes {
		item, err := c.term(element)
		if err != nil {
			return term{}, err
		}
		if !item.isLiteral() || item.isList() || item.isVersion {
			return term{}, c.errorAt(item.position, "a list holds only text in quotes, numbers, true and false")
		}
		t.items[i] = item
		if i < maxShown {
			shown = append(shown, item.text)
		}
	}
	if hidden := len(t.items) - maxShown; hidden > 0 {
		shown = append(shown, "... "+strconv.Itoa(hidden)+" more")
	}
	t.text = "[" + strings.Join(shown, ", ") + "]"
	return t, nil
}
