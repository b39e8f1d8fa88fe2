package spool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const segmentSuffix = ".seg"

// A segment is one file of the queue.
type segment struct {
	id   int64
	path string
	file *os.File // open from creation until the flush after sealing

	size       int64 // header included; guarded by Spool.mu until sealed
	syncedSize int64 // touched only by the leader of a flush
	// promised is how much of it an earlier process had synced; 0 where that is unknown.
	promised int64
}

func (g *segment) recordBytes() int64 {
	return max(g.size-headerSize, 0)
}

// segmentName pads the id so that names sort oldest first.
func segmentName(id int64) string {
	return fmt.Sprintf("%020d%s", id, segmentSuffix)
}

// listSegments returns the segments in dir, oldest first, ignoring other files.
func listSegments(dir string) ([]*segment, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var segments []*segment
	for _, entry := range entries {
		id, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), segmentSuffix), 10, 64)
		if err != nil || entry.Name() != segmentName(id) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		segments = append(segments, &segment{id: id, path: filepath.Join(dir, entry.Name()), size: info.Size()})
	}
	return withReceipts(dir, entries, segments)
}

func createSegment(d disk, dir string, id int64) (*segment, error) {
	path := filepath.Join(dir, segmentName(id))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := d.writeAt(file, segmentHeader(formatVersion), 0); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return &segment{id: id, path: path, size: headerSize, file: file}, nil
}

// read returns the intact records of a sealed segment and its number of
// damaged stretches.
func (g *segment) read() (records [][]byte, damaged int, err error) {
	file, err := os.Open(g.path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()

	// The header comes first, since a later format is met again at every Drain.
	header, err := readUpTo(file, headerSize)
	if err != nil {
		return nil, 0, err
	}
	if err := checkVersion(header); err != nil {
		return nil, 0, err
	}
	data, err := readUpTo(file, g.size)
	if err != nil {
		return nil, 0, err
	}
	records, damaged = parseSegment(data)
	if size := int64(len(data)); damaged > 0 && g.promised > 0 && size >= g.promised && endsTorn(data[g.promised:]) {
		_, damaged = parseSegment(data[:g.promised])
	}
	if int64(len(data)) < g.size {
		// A file cut between two records looks whole.
		damaged = max(damaged, 1)
	}
	return records, damaged, nil
}

func readUpTo(file *os.File, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// disk holds the calls that tests make fail.
type disk struct {
	writeAt func(file *os.File, data []byte, offset int64) (int, error)
	sync    func(file *os.File) error
}

var realDisk = disk{writeAt: (*os.File).WriteAt, sync: (*os.File).Sync}

func (d disk) syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return d.sync(dir)
}
