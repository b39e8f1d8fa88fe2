package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
)

// spaced has no header, and white space between its cells, as TREC's files do.
type spaced struct {
	source *source
	names  []string
}

func (s *spaced) headers() []string { return s.names }

func (s *spaced) scan(p *progress.Bar, visit visitor) (left skipped, err error) {
	lines, err := s.source.lines(p)
	for err == nil {
		var line []byte
		if line, err = lines.next(); err != nil {
			break
		}
		switch cells := strings.FieldsFunc(trim(string(line)), func(r rune) bool { return r == ' ' || r == '\t' }); {
		case len(cells) == 0 || cells[0] == "#":
			left.emptyRows++
		case len(cells) != len(s.names):
			err = fmt.Errorf("line %d has %s, and should have %d: %s", lines.number, count(len(cells), "field"), len(s.names), strings.Join(s.names, ", "))
		default:
			err = visit(lines.number, cells)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return left, err
}
