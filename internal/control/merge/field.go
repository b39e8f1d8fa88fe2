package merge

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Field is one in which the edit and the experiment differ. Its values are JSON, or "not set".
type Field struct {
	Path         string
	Edited, Live string
}

// Parts are a Field's two values, as what they Start and End with alike, and what each has between.
type Parts struct{ Start, Edited, Live, End string }

// Apart cuts only between words, so that a number is never half the same.
func (f Field) Apart() Parts {
	edited, live := []rune(f.Edited), []rune(f.Live)
	isInWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' }
	shorter, start, end := min(len(edited), len(live)), 0, 0
	for i := 0; i < shorter && edited[i] == live[i]; i++ {
		if !isInWord(edited[i]) {
			start = i + 1
		}
	}
	for i := 1; i <= shorter-start && edited[len(edited)-i] == live[len(live)-i]; i++ {
		if !isInWord(edited[len(edited)-i]) {
			end = i
		}
	}
	return Parts{
		Start:  string(edited[:start]),
		Edited: string(edited[start : len(edited)-end]),
		Live:   string(live[start : len(live)-end]),
		End:    string(edited[len(edited)-end:]),
	}
}

// Short returns the field with values that fit a message. They keep the place where they begin to differ.
func (f Field) Short() Field {
	const widest, widestStart = 200, 60
	parts := f.Apart()
	if excess := runewidth.StringWidth(parts.Start) - widestStart; excess > 0 {
		parts.Start = runewidth.TruncateLeft(parts.Start, excess, "…")
	}
	f.Edited = runewidth.Truncate(parts.Start+parts.Edited+parts.End, widest, "…")
	f.Live = runewidth.Truncate(parts.Start+parts.Live+parts.End, widest, "…")
	return f
}

func textOf(value any) string {
	if value == nil {
		return "not set"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // rules are full of < and >
	_ = encoder.Encode(value)    // it came from JSON
	return strings.TrimSpace(text.String())
}
