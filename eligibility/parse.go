package eligibility

import (
	"errors"
	"regexp"
	"strconv"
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
	tree, err := parseExpr(text)
	if err != nil {
		return nil, s.parserError(err)
	}
	return tree.Node, nil
}

func parseExpr(text string) (*parser.Tree, error) {
	// MaxNodes stays 0, no limit: a long list of ids passes expr's default.
	return parser.ParseWithConfig(text, &conf.Config{DisableIfOperator: true})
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
			return s.lexerError(err, previous)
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
		if token.Is(lexer.Number) && isTooLarge(token.Value) {
			return s.errorAt(token.To-1, "the number that ends here is too large: put a long id in quotes")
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

// isTooLarge reports whether a number is beyond an int64 or, if it is written as a float, beyond a float64.
func isTooLarge(number string) bool {
	number = strings.ReplaceAll(number, "_", "")
	base := 10
	if len(number) > 2 && number[0] == '0' && strings.ContainsRune("xXoObB", rune(number[1])) {
		base = 0 // which goes by that prefix
	}
	_, err := strconv.ParseInt(number, base, 64)
	if base == 10 && strings.ContainsAny(number, ".eE") {
		_, err = strconv.ParseFloat(number, 64)
	}
	return errors.Is(err, strconv.ErrRange)
}

// These match from the start of a text in quotes.
var (
	openingQuote = regexp.MustCompile("^\\s*[\"'`]")
	closedQuotes = regexp.MustCompile(`^\s*("(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*')`)
)

// lexerError explains why no token could be read after another. It keeps only the position and the message of expr's
// error, whose own text repeats the whole line.
func (s source) lexerError(err error, previous lexer.Token) error {
	bad, ok := errors.AsType[*file.Error](err)
	if !ok {
		return s.errorAt(0, "the rule cannot be parsed")
	}
	switch rest := string(s[min(previous.To, len(s)):]); {
	case closedQuotes.MatchString(rest):
		return s.errorAt(bad.From, "unknown escape: double the backslash, or put the text in `backquotes`")
	case openingQuote.MatchString(rest):
		return s.errorAt(bad.From, "the closing quote is missing")
	}
	return s.errorAt(bad.From, "%s", abbreviate(bad.Message))
}

// parserError names the token at which the parser stopped.
func (s source) parserError(err error) error {
	bad, ok := errors.AsType[*file.Error](err)
	if !ok {
		return s.errorAt(0, "the rule cannot be parsed")
	}
	// expr gives the end of a rule the position of its last character. The two can be told apart by adding a space:
	// only an error at the end then moves.
	_, err = parseExpr(string(s) + "\n ")
	if moved, ok := errors.AsType[*file.Error](err); ok && moved.From >= len(s) {
		return s.errorAt(len(s), "the rule ends too early: a value or a closing bracket is missing")
	}
	token := s[min(bad.From, len(s)):min(bad.To, len(s))]
	return s.errorAt(bad.From, "unexpected %q", abbreviate(string(token)))
}
