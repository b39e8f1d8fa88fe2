package spool

import (
	"os"
	"runtime/debug"
	"syscall"
)

const (
	bufferName  = "buffer"
	bufferBytes = 64 << 10
)

// A buffer gathers small appends without a system call. It is a file mapped
// into memory, so what it holds outlives the process. The file is laid out as
// a segment, followed by zeros.
type buffer struct {
	mapped []byte
	used   int // header included
}

// openBuffer keeps the intact records that an earlier process left. A torn one
// is no loss: its append had not returned, or was within a power cut's last second.
func openBuffer(path string) (*buffer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	left, err := readUpTo(file, bufferBytes)
	if err == nil {
		err = checkVersion(left)
	}
	if err != nil {
		return nil, err
	}
	content := segmentHeader(formatVersion)
	records, _ := parseSegment(left)
	for _, record := range records {
		content = AppendRecord(content, func(dst []byte) []byte { return append(dst, record...) })
	}
	// Writing the zeros takes the disk's blocks now, while a refusal is an error and not a signal.
	b := &buffer{used: len(content)}
	if _, err := file.WriteAt(append(content, make([]byte, max(0, bufferBytes-b.used))...), 0); err != nil {
		return nil, err
	}
	b.mapped, err = syscall.Mmap(int(file.Fd()), 0, max(b.used, bufferBytes), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return b, err
}

func (b *buffer) records() []byte { return b.mapped[headerSize:b.used] }

// add reports whether the buffer took the records.
func (b *buffer) add(framed []byte) bool {
	if len(framed) > len(b.mapped)-b.used || !touch(func() { copy(b.mapped[b.used:], framed) }) {
		return false
	}
	b.used += len(framed)
	return true
}

func (b *buffer) empty() {
	touch(func() { clear(b.records()) }) // What stays behind can only ship twice.
	b.used = headerSize
}

func (b *buffer) close() error { return syscall.Munmap(b.mapped) }

// touch survives the signal by which a mapping reports a failing disk, or a full one that copies on write.
func touch(access func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	access()
	return true
}
