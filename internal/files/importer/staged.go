package importer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/evenhand-ab/evenhand/internal/base/scratch"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// staged holds a file's checked events on disk until all are known to be good. So the file is read once, and what is stored is what was checked.
type staged struct {
	file   *os.File
	writer *bufio.Writer
	record []byte
	events int
}

func newStaged() (*staged, error) {
	file, err := scratch.File()
	return &staged{file: file, writer: bufio.NewWriterSize(file, 1<<16)}, stagingError(err)
}

func stagingError(err error) error {
	if err == nil {
		return nil
	}
	return StorageError{fmt.Errorf("keep the checked rows in %s; set TMPDIR to a folder with more room: %w", os.TempDir(), err)}
}

const sizeBytes = 4

func (s *staged) add(e *event.Event) error {
	s.record, s.events = e.AppendRecord(append(s.record[:0], make([]byte, sizeBytes)...)), s.events+1
	binary.LittleEndian.PutUint32(s.record, uint32(len(s.record)-sizeBytes))
	_, err := s.writer.Write(s.record)
	return stagingError(err)
}

// each gives the events in their order. They may be copied and kept.
func (s *staged) each(visit func(*event.Event) error) error {
	if err := s.writer.Flush(); err != nil {
		return stagingError(err)
	}
	reader, size := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 1<<16), make([]byte, sizeBytes)
	var e event.Event
	for range s.events {
		_, err := io.ReadFull(reader, size)
		record := make([]byte, binary.LittleEndian.Uint32(size))
		if err == nil {
			_, err = io.ReadFull(reader, record)
		}
		if err == nil {
			e, err = event.ParseRecord(record)
		}
		if err != nil {
			return fmt.Errorf("read the checked rows back from %s: %w", os.TempDir(), err)
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}
