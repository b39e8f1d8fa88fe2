package advice

import (
	"maps"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/parser"

	"github.com/evenhand-ab/evenhand/eligibility"
)

// clause is a comparison.
type clause struct {
	operator    string
	left, right ast.Node
}

type clauses []clause

func (all *clauses) Visit(node *ast.Node) {
	if n, ok := (*node).(*ast.BinaryNode); ok && !slices.Contains([]string{"and", "or", "&&", "||"}, n.Operator) {
		*all = append(*all, clause{n.Operator, n.Left, n.Right})
	}
}

// clausesOf takes a rule that has compiled, which bounds its depth.
func clausesOf(rule string) (all clauses) {
	if tree, err := parser.ParseWithConfig(rule, &conf.Config{DisableIfOperator: true}); err == nil {
		ast.Walk(&tree.Node, &all)
	}
	return all
}

// nameOf returns the attribute that a term reads, or is empty.
func nameOf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.ChainNode:
		return nameOf(n.Node)
	case *ast.CallNode: // semver
		return nameOf(n.Arguments[0])
	case *ast.MemberNode:
		if member, ok := n.Property.(*ast.StringNode); ok {
			return strings.TrimPrefix(nameOf(n.Node)+"."+member.Value, "$env.")
		}
	}
	return ""
}

// valuesNear returns a constant, and values to each side of it.
func valuesNear(node ast.Node, operator string) (values []any) {
	switch n := node.(type) {
	case *ast.StringNode:
		if operator == "matches" {
			return []any{matching(n.Value)}
		}
		return []any{n.Value, []any{n.Value}, n.Value + "1", "0.0.0", "9999.0.0", "0001-01-01", "9999-01-01"}
	case *ast.IntegerNode:
		return []any{n.Value, n.Value + 1, n.Value - 1}
	case *ast.FloatNode:
		return []any{n.Value, n.Value * 1.001, n.Value * 0.999}
	case *ast.UnaryNode:
		number, _ := strconv.ParseFloat(n.String(), 64)
		return []any{number, number + 1, number - 1}
	case *ast.CallNode:
		return valuesNear(n.Arguments[0], operator)
	case *ast.ArrayNode:
		for _, element := range n.Nodes[:min(len(n.Nodes), 3)] {
			values = append(values, valuesNear(element, operator)...)
		}
	}
	return values
}

// matching returns a short text that a regular expression is likely to match.
func matching(pattern string) string {
	var write func(*syntax.Regexp) string
	write = func(re *syntax.Regexp) (text string) {
		switch re.Op { //nolint:exhaustive // the rest match the empty text
		case syntax.OpLiteral:
			return string(re.Rune)
		case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			return string(append(re.Rune, 'a', 'a')[1])
		case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
			return write(re.Sub[0])
		case syntax.OpConcat:
			for _, part := range re.Sub {
				text += write(part)
			}
		}
		return text
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	return write(re.Simplify())
}

// Unit is an id and its attributes.
type Unit struct {
	ID         string
	Attributes map[string]any
}

// List returns the attributes as a decision takes them.
func (u Unit) List() (attrs []eligibility.Attribute) {
	for name, value := range u.Attributes {
		attrs = eligibility.AppendValue(attrs, name, value)
	}
	return attrs
}

const (
	mostClauses = 200
	mostTries   = 5000
)

// Admitted looks for a unit that passes a rule, among the values that the rule names. The unit keeps the given id if it can.
// Where none is found, the attributes are still those that the rule reads.
func Admitted(text, id string) (u Unit, found bool) {
	u = Unit{id, map[string]any{}}
	rule, err := eligibility.Compile(text)
	if err != nil {
		return u, false
	}
	all, candidates := clausesOf(text), map[string][]any{"unit": {id}}
	for _, c := range all[:min(len(all), mostClauses)] {
		candidates[nameOf(c.left)] = append(candidates[nameOf(c.left)], valuesNear(c.right, c.operator)...)
		candidates[nameOf(c.right)] = append(candidates[nameOf(c.right)], valuesNear(c.left, c.operator)...)
	}
	names := append(rule.Reads(), "unit")
	set := func(name string, value any) {
		if text, isText := value.(string); name != "unit" {
			u.Attributes[name] = value
		} else if isText {
			u.ID = text
		}
	}
	for _, name := range names {
		candidates[name] = append(candidates[name], true, false, "other", 1, 2, nil)
		set(name, candidates[name][0])
	}
	// Each try changes one attribute, and keeps the change unless more clauses then fail.
	failing := func() int { return len(rule.Explain(u.ID, u.List())) }
	random := rand.New(rand.NewPCG(1, 1))
	for try, least := 0, failing(); try < mostTries/(1+len(all)/mostClauses) && !rule.Match(u.ID, u.List()); try++ {
		name, before := names[random.IntN(len(names))], Unit{u.ID, maps.Clone(u.Attributes)}
		set(name, candidates[name][random.IntN(len(candidates[name]))])
		if now := failing(); now <= least || try%50 == 0 {
			least = now
		} else {
			u = before
		}
	}
	if rule.Match(id, u.List()) {
		u.ID = id
	}
	return u, rule.Match(u.ID, u.List())
}
