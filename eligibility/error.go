package eligibility

import "fmt"

// Error says where a rule is wrong and, where it can, what to write instead.
type Error struct {
	Line    int // from 1
	Column  int // from 1, in characters
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// source is a rule's text. Runes, because expr counts positions in them.
type source []rune

func (s source) errorAt(position int, format string, args ...any) error {
	e := &Error{Line: 1, Column: 1, Message: fmt.Sprintf(format, args...)}
	for _, r := range s[:min(max(position, 0), len(s))] {
		if r == '\n' {
			e.Line++
			e.Column = 0
		}
		e.Column++
	}
	return e
}

// abbreviate bounds a piece of a rule that is quoted back to its author.
func abbreviate(text string) string {
	const maxRunes = 60
	runes := 0
	for i := range text {
		if runes++; runes > maxRunes {
			return text[:i] + "..."
		}
	}
	return text
}
