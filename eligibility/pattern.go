package eligibility

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"sync"
)

// A few bytes such as "a{1000}" compile to a large program, so the limit on a
// rule's length does not bound the memory of its patterns. These do.
const (
	maxPatternBytes = 16 << 10
	maxPatternSteps = 200_000 // for all of a rule's patterns together
)

// patternCompiler compiles the regular expressions of one rule.
type patternCompiler struct {
	steps int
}

func (p *patternCompiler) compile(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errors.New("it is longer than 16 KiB; use in [...] for a long list")
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s: `%s`", bad.Code, abbreviate(bad.Expr))
	} else if err != nil {
		return nil, err
	}
	if p.steps += patternSteps(tree); p.steps > maxPatternSteps {
		return nil, errors.New("the rule's patterns are too large together; use fewer or smaller repeat counts")
	}
	return regexp.Compile(pattern)
}

// patternSteps estimates the size of the program that re compiles to.
func patternSteps(re *syntax.Regexp) int {
	steps := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		repeats := 1
		// The copies of a repeated class share one table of ranges.
		if re.Op == syntax.OpRepeat && sub.Op == syntax.OpCharClass {
			steps += max(re.Min, re.Max)
		} else if re.Op == syntax.OpRepeat {
			repeats = max(re.Min, re.Max, 1)
		}
		steps += repeats * patternSteps(sub)
	}
	return steps
}

var patternInputs = sync.Pool{New: func() any { return new([]byte) }}

// matchPattern matches a copy of text. Package regexp stores its input on the
// heap, which would make every caller of Match allocate its lists there too,
// whether or not the rule has a pattern.
func matchPattern(re *regexp.Regexp, text string) bool {
	input := patternInputs.Get().(*[]byte)
	*input = append((*input)[:0], text...)
	matched := re.Match(*input)
	patternInputs.Put(input)
	return matched
}
