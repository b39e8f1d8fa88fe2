package render

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

const (
	terminalWidth = 100
	columnGap     = 2
)

// writeText lays sections out for a terminal of 100 columns.
func writeText(w io.Writer, sections []Section) error {
	var b strings.Builder
	for i, s := range sections {
		if i > 0 {
			b.WriteString("\n")
		}
		wrap(&b, s.Title, "")
		for _, line := range s.Lines {
			wrap(&b, line, "  ")
		}
		b.WriteString(textTable(s.Table))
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
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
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

// textTable lays out rows under their header within 100 columns. Names are shortened to fit, or get a line of their own; figures never are.
func textTable(rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	widths, least, figures := measureColumns(rows)
	for excess := sumOf(widths) + columnGap*len(widths) - terminalWidth; excess > 0; excess-- {
		roomiest := 0
		for i := range widths {
			if widths[i]-least[i] > widths[roomiest]-least[roomiest] {
				roomiest = i
			}
		}
		widths[roomiest] = max(widths[roomiest]-1, least[roomiest])
	}
	var b strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			// The end of a metric's name may be all that tells it from the next.
			if width := runewidth.StringWidth(Printable(cell)); i == 0 && width > widths[0] && width < terminalWidth/2 {
				wrap(&b, cell, "  ")
				cell = ""
			}
			fill := runewidth.FillRight
			if figures[i] {
				fill = runewidth.FillLeft
			}
			line.WriteString(strings.Repeat(" ", columnGap) + fill(runewidth.Truncate(Printable(cell), widths[i], "…"), widths[i]))
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return b.String()
}

// measureColumns returns each column's full and least width, and whether it holds figures.
func measureColumns(rows [][]string) (widths, least []int, figures []bool) {
	const leastForNames = 7
	for i, header := range rows[0] {
		body := 0
		for _, row := range rows[1:] {
			body = max(body, runewidth.StringWidth(Printable(row[i])))
		}
		width := max(body, runewidth.StringWidth(Printable(header)))
		holdsFigures := isFigureColumn(rows, i)
		if !holdsFigures {
			body = 0
		}
		widths, least, figures = append(widths, width), append(least, max(body, min(width, leastForNames))), append(figures, holdsFigures)
	}
	return widths, least, figures
}

var figurePattern = regexp.MustCompile(`^(n/a|[-+<>]?[\d,.]{1,20}(e[-+]\d+)?%?( to [-+]?[\d,.]{1,20}(e[-+]\d+)?%?)?)?$`)

func isFigure(cell string) bool { return figurePattern.MatchString(cell) }

func isFigureColumn(rows [][]string, column int) bool {
	return column > 0 && !slices.ContainsFunc(rows[1:], func(row []string) bool { return !isFigure(row[column]) })
}

func sumOf(widths []int) (total int) {
	for _, width := range widths {
		total += width
	}
	return total
}
