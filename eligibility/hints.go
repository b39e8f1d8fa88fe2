package eligibility

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/parser/lexer"
)

const (
	hintArithmetic = "rules have no arithmetic: send the computed value as an attribute"
	hintNull       = "test for a missing or null attribute with has(x) or not has(x)"
	hintRange      = "write a range as x >= 1 and x <= 9"
)

// operatorHints covers operators from other languages, and those of expr's that
// rules leave out.
var operatorHints = map[string]string{
	"=":  "use == to compare",
	"&":  `use "and" to join conditions`,
	"|":  `use "or" to join conditions`,
	";":  `a rule is one condition: join its parts with "and" or "or"`,
	"?":  `rules have no "? :": combine conditions with "and" and "or"`,
	"??": "rules have no defaults: write not has(x) or x == 1",
	"..": hintRange,
	"*":  hintArithmetic,
	"/":  hintArithmetic,
	"**": hintArithmetic,
	"^":  hintArithmetic,
	"%":  "rules have no arithmetic: to enrol a share of units, set the experiment's traffic",
}

// wordHints covers words, lowered, that stand where an operator should.
var wordHints = map[string]string{
	"and":        `write "and" in lower case`,
	"or":         `write "or" in lower case`,
	"not":        `write "not" in lower case`,
	"in":         `write "in" in lower case`,
	"contains":   `write "contains" in lower case`,
	"matches":    `write "matches" in lower case`,
	"startswith": `write "startsWith", with only that capital`,
	"endswith":   `write "endsWith", with only that capital`,
	"like":       "use contains, startsWith, endsWith or matches in place of LIKE",
	"between":    hintRange,
	"is":         "use == to compare, and " + hintNull,
}

// hintFor says what is wrong with token, or returns "" if nothing is known to be.
func (s source) hintFor(previous, token lexer.Token) string {
	afterValue := previous.Is(lexer.Identifier) || previous.Is(lexer.Number) ||
		previous.Is(lexer.String) || previous.Is(lexer.Bracket, ")", "]")
	touching := previous.To == token.From
	switch {
	case token.Is(lexer.Operator, "-") && previous.Is(lexer.Identifier) && touching:
		return fmt.Sprintf("a hyphen reads as subtraction: write $env[%q] for an attribute, or put text in quotes",
			abbreviate(s.nameAround(token.From)))
	case token.Is(lexer.Operator, "-", "+") && afterValue:
		return hintArithmetic
	case token.Is(lexer.Operator, ">") && previous.Is(lexer.Operator, "<"):
		return "use != in place of <>"
	case token.Is(lexer.Operator):
		return operatorHints[token.Value]
	case token.Is(lexer.Bracket, "(", "{") && previous.Is(lexer.Operator, "in"):
		return `write a list in square brackets: in ["a", "b"]`
	case token.Is(lexer.Number) && previous.Is(lexer.Number) && touching:
		return `put a version in quotes: semver(app) >= "2.1.0"`
	case token.Is(lexer.Identifier) && afterValue,
		token.Is(lexer.Identifier, "NOT") && !previous.Is(lexer.Operator, ".", "?."):
		return wordHints[strings.ToLower(token.Value)]
	}
	return ""
}

// nameAround returns the dotted, hyphenated name that covers a position.
func (s source) nameAround(position int) string {
	inName := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$.-", r)
	}
	from, to := position, position
	for from > 0 && inName(s[from-1]) {
		from--
	}
	for to < len(s) && inName(s[to]) {
		to++
	}
	return string(s[from:to])
}

// hintForName catches other languages' constants, which expr would take for
// attributes that are never there.
func hintForName(name string) string {
	switch name {
	case "null", "NULL", "Null", "None", "undefined":
		return name + " is not a value: " + hintNull
	case "True", "TRUE", "False", "FALSE":
		return fmt.Sprintf("write %s in lower case", strings.ToLower(name))
	}
	return ""
}
