package ingest

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"time"
)

// lossTally keeps count, on the disk, of the losses that only this process knows of.
// Its file is written in place, which takes no more room when a full disk is the cause.
type lossTally struct {
	// file is nil if it could not be opened.
	file   *os.File
	counts tallied
}

type tallied struct {
	Events, Since int64
	UnknownSize   bool
}

// openLossTally returns a usable tally even with an error.
func openLossTally(dir string) (t *lossTally, err error) {
	t = new(lossTally)
	if t.file, err = os.OpenFile(filepath.Join(dir, "losses"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return t, err
	}
	if binary.Read(t.file, binary.LittleEndian, &t.counts) != nil { // it is new
		return t, t.write()
	}
	return t, nil
}

func (t *lossTally) write() error {
	return binary.Write(io.NewOffsetWriter(t.file, 0), binary.LittleEndian, t.counts)
}

func (t *lossTally) add(events int, since time.Time, unknownSize bool) {
	if nanos := max(since.Unix(), 0) * int64(time.Second); t.counts.Events == 0 || nanos < t.counts.Since {
		t.counts.Since = nanos
	}
	t.counts.Events, t.counts.UnknownSize = t.counts.Events+int64(events), t.counts.UnknownSize || unknownSize
	_ = t.write() // the count is in memory too
}

func (t *lossTally) clear() {
	if t.counts.Events > 0 {
		t.counts = tallied{}
		_ = t.write() // at worst the next process reports them again
	}
}

func (t *lossTally) close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}
