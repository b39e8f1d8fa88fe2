package render

import (
	"io"
	"regexp"
	"strings"
)

var (
	// An underscore inside a word is already plain text, and metric names are full of them.
	markup  = regexp.MustCompile("[\\\\`*~\\[\\]<>|&#$]|\\b_|_\\b|^[-+=]|://|www\\.")
	mention = regexp.MustCompile(`@(\pL)`)
)

// NoMentions keeps @name from notifying anyone, with a space that has no width.
func NoMentions(text string) string { return mention.ReplaceAllString(text, "@\u200b$1") }

func markdownText(text string) string {
	if isFigure(text) {
		return strings.ReplaceAll(text, "<", "&lt;")
	}
	return NoMentions(markup.ReplaceAllStringFunc(strings.TrimSpace(Printable(text)), func(match string) string {
		return match[:len(match)-1] + `\` + match[len(match)-1:]
	}))
}

func writeMarkdown(w io.Writer, sections []Section) error {
	var b strings.Builder
	paragraphs := func(lines []string) {
		for _, line := range lines {
			if line != "" {
				b.WriteString(markdownText(line) + "\n\n")
			}
		}
	}
	for i, s := range sections {
		b.WriteString(strings.Repeat("#", 2+min(i, 1)) + " " + markdownText(s.Title) + "\n\n")
		paragraphs(s.Lines)
		for n, row := range s.Table {
			for _, cell := range row {
				b.WriteString("| " + markdownText(cell) + " ")
			}
			b.WriteString("|\n")
			if n > 0 {
				continue
			}
			for column := range row {
				b.WriteString(map[bool]string{false: "|---", true: "|--:"}[isFigureColumn(s.Table, column)])
			}
			b.WriteString("|\n")
		}
		if len(s.Table) > 0 {
			b.WriteString("\n")
		}
		paragraphs(s.Notes)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(b.String(), "\n"))
	return err
}
