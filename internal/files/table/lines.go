package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
)

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	scanner *bufio.Scanner
	// number counts the lines read so far.
	number int
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 1<<16), MaxRowBytes+len("\r\n"))
	scanner.Split(splitLine)
	return &lines{scanner: scanner}
}

func (s *source) lines(p *progress.Bar) (*lines, error) {
	r, err := s.text(p)
	if err != nil {
		return nil, err
	}
	return newLines(r), nil
}

// next returns a line, which the next call overwrites, or io.EOF.
func (l *lines) next() ([]byte, error) {
	more := l.scanner.Scan()
	// After a failed read the scanner still hands out the part of a line that it holds.
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of 1 MiB", l.number+1)
	case err != nil:
		return nil, explainReadError(err)
	case !more:
		return nil, io.EOF
	}
	l.number++
	// Files joined with cat have a byte order mark where each began, and the decoder drops only the first.
	return bytes.TrimPrefix(l.scanner.Bytes(), []byte("\uFEFF")), nil
}

func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := indexOfLineEnd(data)
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// indexOfLineEnd is bytes.IndexAny for CR and LF, but much faster. It looks at a little at a time, since a file
// may have only one of the two.
func indexOfLineEnd(data []byte) int {
	const step = 256
	for from := 0; from < len(data); from += step {
		part := data[from:min(from+step, len(data))]
		feed := bytes.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if carriage := bytes.IndexByte(part, '\r'); carriage >= 0 {
			return from + carriage
		}
		if feed >= 0 {
			return from + feed
		}
	}
	return -1
}
