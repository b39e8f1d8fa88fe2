package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

// Importing a file takes memory for each of its rows. A service lends that in proportion to what it was sent.
const (
	uploadFixedRows = 250_000
	uploadMostRows  = 3_000_000
)

// uploadMeter holds a file that was sent to a service to the rows and text that it may stand for.
type uploadMeter struct {
	rows, rowLimit   int64
	bytes, byteLimit int64
}

func newUploadMeter(packedBytes int64) *uploadMeter {
	return &uploadMeter{
		rowLimit:  min(uploadFixedRows+packedBytes, uploadMostRows),
		byteLimit: min(unpack.Limit(packedBytes), maxUnpackedBytes),
	}
}

func (m *uploadMeter) add(rows, bytes int64) error {
	const remedy = "split it, or import it without --url"
	m.rows += rows
	m.bytes += bytes
	if m.rows > m.rowLimit {
		return fmt.Errorf("has more than the limit of %s for an upload of its size; %s",
			count(int(m.rowLimit), "row"), remedy)
	}
	if m.bytes > m.byteLimit {
		return &unpack.TooLargeError{Limit: m.byteLimit, Remedy: remedy}
	}
	return nil
}

// metered stops a pass that goes beyond the limits, as one over Parquet can whatever the file declares.
func (m *uploadMeter) metered(visit visitor) visitor {
	return func(line int, cells []string) error {
		var rowBytes int64
		for _, cell := range cells {
			rowBytes += int64(len(cell))
		}
		if err := m.add(1, rowBytes); err != nil {
			return err
		}
		return visit(line, cells)
	}
}

// checkUploadedText counts the lines of a text, which is far quicker than reading its rows.
func (t *Table) checkUploadedText() error {
	text, err := t.source.text(nil)
	if err != nil {
		return err
	}
	meter := newUploadMeter(t.packedBytes)
	buffer := make([]byte, 1<<16)
	for {
		n, readErr := text.Read(buffer)
		// Lines end in LF, CRLF or CR.
		lineEnds := max(bytes.Count(buffer[:n], []byte("\n")), bytes.Count(buffer[:n], []byte("\r")))
		if err := meter.add(int64(lineEnds), int64(n)); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return explainReadError(readErr)
		}
	}
}
