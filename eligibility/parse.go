package eligibility

import (
	"errors"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
)

func (s source) parse() (ast.Node, error) {
	text := string(s)
	if err := s.vetTokens(text); err != nil {
		return nil, err
	}
	// MaxNodes stays 0, no limit: a long list of ids passes expr's default.
	tree, err := parser.ParseWithConfig(text, &conf.Config{DisableIfOperator: true})
	if err != nil {
		return nil, s.syntaxError(err)
	}
	return tree.Node, nil
}

// vetTokens runs ahead of the parser. It bounds the depth of all recursion that
// follows, and catches the mistakes for which "unexpected token" is no help.
func (s source) vetTokens(text string) error {
	tokens := lexer.New()
	tokens.DisableIfOperator = true
	tokens.Reset(file.NewSource(text))
	var previous lexer.Token
	var brackets, prefixes int
	for previous.Kind != lexer.EOF {
		token, err := tokens.Next()
		if err != nil {
			return s.syntaxError(err)
		}
		switch {
		case token.Is(lexer.Bracket, "(", "[", "{"):
			brackets++
		case token.Is(lexer.Bracket):
			brackets--
		}
		if token.Is(lexer.Operator, "not", "!", "-", "+") {
			prefixes++
		} else {
			prefixes = 0
		}
		if brackets > maxDepth || prefixes > maxDepth {
			return s.errorAt(token.From, "the rule is nested more than %d deep", maxDepth)
		}
		if previous.Is(lexer.Operator, ".", "?.") && token.Is(lexer.Operator) && unicode.IsLetter(s[token.From]) {
			token.Kind = lexer.Identifier // user.matches names an attribute
		}
		if hint := s.hintFor(previous, token); hint != "" {
			return s.errorAt(token.From, "%s", hint)
		}
		previous = token
	}
	return nil
}

// syntaxError keeps only the message and position of an error from expr, whose
// own text repeats the whole line.
func (s source) syntaxError(err error) error {
	bad, ok := errors.AsType[*file.Error](err)
	if !ok {
		return s.errorAt(0, "the rule cannot be parsed")
	}
	switch message := bad.Message; {
	case message == "unexpected token EOF", message == "unexpected end of expression":
		return s.errorAt(len(s), "the rule ends too early: a value or a closing bracket is missing")
	case strings.HasPrefix(message, "unexpected token"):
		token := s[min(bad.From, len(s)):min(bad.To, len(s))]
		return s.errorAt(bad.From, "unexpected %q", abbreviate(string(token)))
	case message == "invalid char escape":
		return s.errorAt(bad.From, "unknown escape: double the backslash, or put the text in `backquotes`")
	case message == "literal not terminated":
		return s.errorAt(bad.From, "the closing quote is missing")
	case strings.HasSuffix(message, "value out of range"):
		return s.errorAt(bad.From, "the number before this point is too large: put a long id in quotes")
	default:
		return s.errorAt(bad.From, "%s", abbreviate(message))
	}
}
