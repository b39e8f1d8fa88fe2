package render

import (
	"io"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
)

const (
	terminalWidth = 100
	columnGap     = 2
)

// writeText lays sections out for a terminal of 100 columns.
func writeText(w io.Writer, sections []document.Section) error {
	var b strings.Builder
	for i, s := range sections {
		if i > 0 {
			b.WriteString("\n")
		}
		wrap(&b, s.Title, "")
		for _, line := range s.Lines {
			wrap(&b, line, "  ")
		}
		writeTextTable(&b, s.Table)
		for _, note := range s.Notes {
			wrap(&b, note, "  ")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// Printable keeps users' text from moving the cursor or starting a new line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

func wrap(b *strings.Builder, text, indent string) {
	room, used := terminalWidth-len(indent), 0
	for word := range strings.FieldsSeq(Printable(text)) {
		word = runewidth.Truncate(word, room, "…")
		width := runewidth.StringWidth(word)
		switch {
		case used == 0:
			b.WriteString(indent)
		case used+1+width > room:
			b.WriteString("\n" + indent)
			used = 0
		default:
			b.WriteString(" ")
			used++
		}
		b.WriteString(word)
		used += width
	}
	if used > 0 {
		b.WriteString("\n")
	}
}

// textColumn is the layout of one column of a table.
type textColumn struct {
	// width can shrink to least.
	width, least int
	holdsNumbers bool
}

// writeTextTable keeps a table within 100 columns. Names are shortened to fit, or get a line of their own.
// Numbers are never shortened.
func writeTextTable(b *strings.Builder, table document.Table) {
	if len(table.Header) == 0 {
		return
	}
	columns := measureColumns(table)
	shrinkToFit(columns)
	writeTextRow(b, columns, table.Header)
	for _, row := range table.Rows {
		texts := make([]string, len(row))
		for i, cell := range row {
			texts[i] = cell.String()
		}
		writeTextRow(b, columns, texts)
	}
}

func measureColumns(table document.Table) (columns []textColumn) {
	const leastForNames = 7
	numbers := table.NumberColumns()
	for i, heading := range table.Header {
		widestCell := 0
		for _, row := range table.Rows {
			widestCell = max(widestCell, printedWidth(row[i].String()))
		}
		c := textColumn{width: max(widestCell, printedWidth(heading)), holdsNumbers: numbers[i]}
		c.least = min(c.width, leastForNames)
		if c.holdsNumbers {
			c.least = max(c.least, widestCell)
		}
		columns = append(columns, c)
	}
	return columns
}

// shrinkToFit takes one character at a time from the column that has the most to spare.
func shrinkToFit(columns []textColumn) {
	excess := -terminalWidth
	for _, c := range columns {
		excess += columnGap + c.width
	}
	for ; excess > 0; excess-- {
		roomiest := &columns[0]
		for i, c := range columns {
			if c.width-c.least > roomiest.width-roomiest.least {
				roomiest = &columns[i]
			}
		}
		roomiest.width = max(roomiest.width-1, roomiest.least)
	}
}

func writeTextRow(b *strings.Builder, columns []textColumn, texts []string) {
	var line strings.Builder
	for i, text := range texts {
		c := columns[i]
		// The end of a metric's name may be all that tells it from the next.
		if width := printedWidth(text); i == 0 && width > c.width && width < terminalWidth/2 {
			wrap(b, text, "  ")
			text = ""
		}
		fill := runewidth.FillRight
		if c.holdsNumbers {
			fill = runewidth.FillLeft
		}
		line.WriteString(strings.Repeat(" ", columnGap))
		line.WriteString(fill(runewidth.Truncate(Printable(text), c.width, "…"), c.width))
	}
	b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

func printedWidth(text string) int { return runewidth.StringWidth(Printable(text)) }
