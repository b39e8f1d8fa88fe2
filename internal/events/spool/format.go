package spool

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// A segment is one header and then records. Integers are little-endian uint32s
// and checksums are CRC-32C.
//
//	segment header: magic (8 bytes), version, checksum of those 12 bytes
//	record:         marker (4 bytes), payload length, payload checksum,
//	                checksum of those 12 bytes, payload
//
// Headers have their own checksum so that a damaged version is not taken for
// a later one, and a damaged length is never followed.
const (
	segmentMagic  = "EVHSPOOL"
	formatVersion = 3                  // each record says itself which form it has
	recordMarker  = "\xf5\xc1\xe7\x9b" // not valid UTF-8, so never part of text

	headerSize = 16
	checkedEnd = 12
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// AppendRecord appends one framed record to dst. encode appends the payload to
// the slice it is given. Nothing is allocated if dst has room.
func AppendRecord(dst []byte, encode func([]byte) []byte) []byte {
	var blank [headerSize]byte
	start := len(dst)
	dst = encode(append(dst, blank[:]...))

	header, payload := dst[start:start+headerSize], dst[start+headerSize:]
	copy(header, recordMarker)
	binary.LittleEndian.PutUint32(header[4:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(header[8:], checksum(payload))
	signHeader(header)
	return dst
}

func segmentHeader(version uint32) []byte {
	header := make([]byte, headerSize)
	copy(header, segmentMagic)
	binary.LittleEndian.PutUint32(header[len(segmentMagic):], version)
	signHeader(header)
	return header
}

// checkVersion refuses a segment whose intact header names a later format.
func checkVersion(header []byte) error {
	if !hasHeader(header, segmentMagic) {
		return nil
	}
	if version := binary.LittleEndian.Uint32(header[len(segmentMagic):]); version > formatVersion {
		return fmt.Errorf("format version %d is later than this program's %d", version, formatVersion)
	}
	return nil
}

// parseSegment returns the intact records of a segment, which alias data, and
// the number of damaged stretches around them. It takes linear time: a false
// marker costs one header checksum, and no payload is checked twice.
func parseSegment(data []byte) (records [][]byte, damaged int) {
	const usualRecord = 128
	records, inDamage := make([][]byte, 0, len(data)/usualRecord), false
	skip := func(n int) {
		if !inDamage {
			damaged++
		}
		inDamage = true
		data = data[n:]
	}

	if hasHeader(data, segmentMagic) {
		data = data[headerSize:]
	} else if len(data) > 0 {
		skip(0)
	}
	for len(data) > 0 {
		if !hasHeader(data, recordMarker) {
			skip(nextMarker(data))
			continue
		}
		end := headerSize + int64(binary.LittleEndian.Uint32(data[4:]))
		if end > int64(len(data)) {
			skip(len(data))
			continue
		}
		payload := data[headerSize:end:end]
		if checksum(payload) != binary.LittleEndian.Uint32(data[8:]) {
			skip(int(end))
			continue
		}
		records = append(records, payload)
		data, inDamage = data[end:], false
	}
	return records, damaged
}

// endsTorn reports whether data is whole records and then the start of one, as a write that was cut off leaves it.
func endsTorn(data []byte) bool {
	for hasHeader(data, recordMarker) {
		end := headerSize + int64(binary.LittleEndian.Uint32(data[4:]))
		if end > int64(len(data)) {
			return true
		}
		if checksum(data[headerSize:end]) != binary.LittleEndian.Uint32(data[8:]) {
			return false
		}
		data = data[end:]
	}
	return len(data) < headerSize
}

// nextMarker returns the first offset past 0 that holds a marker, or len(data).
func nextMarker(data []byte) int {
	if i := bytes.Index(data[1:], []byte(recordMarker)); i >= 0 {
		return i + 1
	}
	return len(data)
}

func signHeader(header []byte) {
	binary.LittleEndian.PutUint32(header[checkedEnd:], checksum(header[:checkedEnd]))
}

func hasHeader(data []byte, prefix string) bool {
	return len(data) >= headerSize &&
		string(data[:len(prefix)]) == prefix &&
		checksum(data[:checkedEnd]) == binary.LittleEndian.Uint32(data[checkedEnd:])
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, castagnoli)
}
