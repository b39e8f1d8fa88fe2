package render

import (
	"io"
	"regexp"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

var (
	// An underscore inside a word is already plain text, and metric names are full of them.
	markup  = regexp.MustCompile("[\\\\`*~\\[\\]<>|&#$]|\\b_|_\\b|^[-+=]|://|www\\.")
	mention = regexp.MustCompile(`@(\pL)`)
)

// NoMentions keeps @name from notifying anyone, with a space that has no width.
func NoMentions(text string) string { return mention.ReplaceAllString(text, "@\u200b$1") }

func markdownText(text string) string {
	return NoMentions(markup.ReplaceAllStringFunc(strings.TrimSpace(Printable(text)), func(match string) string {
		return match[:len(match)-1] + `\` + match[len(match)-1:]
	}))
}

// markdownCell leaves a number's sign unescaped. A number may also start with "<", which could open a tag.
func markdownCell(cell document.Cell) string {
	if cell.IsNumber() {
		return strings.ReplaceAll(cell.String(), "<", "&lt;")
	}
	return markdownText(cell.String())
}

func writeMarkdown(w io.Writer, sections []document.Section) error {
	var b strings.Builder
	for i, s := range sections {
		level := "### "
		if i == 0 {
			level = "## "
		}
		b.WriteString(level + markdownText(s.Title) + "\n\n")
		writeParagraphs(&b, s.Lines)
		writeMarkdownTable(&b, s.Table)
		writeParagraphs(&b, s.Notes)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(b.String(), "\n"))
	return err
}

func writeParagraphs(b *strings.Builder, lines []string) {
	for _, line := range lines {
		if line != "" {
			b.WriteString(markdownText(line) + "\n\n")
		}
	}
}

func writeMarkdownTable(b *strings.Builder, table document.Table) {
	if len(table.Header) == 0 {
		return
	}
	for _, heading := range table.Header {
		b.WriteString("| " + markdownText(heading) + " ")
	}
	b.WriteString("|\n")
	for _, holdsNumbers := range table.NumberColumns() {
		if holdsNumbers {
			b.WriteString("|--:")
		} else {
			b.WriteString("|---")
		}
	}
	b.WriteString("|\n")
	for _, row := range table.Rows {
		for _, cell := range row {
			b.WriteString("| " + markdownCell(cell) + " ")
		}
		b.WriteString("|\n")
	}
	b.WriteString("\n")
}
