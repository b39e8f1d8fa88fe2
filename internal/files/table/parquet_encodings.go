package table

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

// The functions here count what Parquet's encodings stand for, without decoding them.
// They count as far as the bytes make sense, and leave it to the library to name any damage.

// countless is more values than any limit allows, and small enough to add to.
const countless = math.MaxInt32 * 8

// plainDictionary is the old name of two encodings: Plain in a dictionary, and RLEDictionary in the pages that use it.
const plainDictionary = parquetformat.PlainDictionary //nolint:staticcheck // writers still use it

// encodedValues is the most values that any part of the page decodes to, whatever its header declares.
func (p page) encodedValues(column *parquet.Column) int64 {
	levels := max(
		countRuns(p.repetitions, bits.Len(uint(column.MaxRepetitionLevel()))),
		countRuns(p.definitions, bits.Len(uint(column.MaxDefinitionLevel()))))
	if len(p.values) == 0 {
		return levels
	}
	var values int64
	switch p.encoding {
	case plainDictionary, parquetformat.RLEDictionary: // the first byte is the width of an index
		values = countRuns(p.values[1:], int(p.values[0]))
	case parquetformat.RLE:
		if column.Type().Kind() != parquet.Boolean {
			return countless // the format has this encoding for no other values
		}
		runs, _ := cutCounted(p.values)
		values = countRuns(runs, 1)
	case parquetformat.DeltaBinaryPacked, parquetformat.DeltaLengthByteArray:
		values, _ = countDeltas(p.values)
	case parquetformat.DeltaByteArray:
		prefixes, rest := countDeltas(p.values)
		suffixes, _ := countDeltas(rest)
		values = max(prefixes, suffixes)
	}
	return max(levels, values)
}

// sharedPrefixBytes is the text that values copy from the ones before them. encodedValues must be within the limit.
func (p page) sharedPrefixBytes() (total int64) {
	if p.encoding != parquetformat.DeltaByteArray {
		return 0
	}
	lengths, _ := parquet.DeltaBinaryPacked.DecodeInt32(nil, p.values)
	for _, length := range lengths {
		total += int64(max(0, length))
	}
	return total
}

func decodeLevels(runs []byte, maxLevel int) ([]byte, error) {
	encoding := rle.Encoding{BitWidth: bits.Len(uint(maxLevel))}
	return encoding.DecodeLevels(nil, runs)
}

// countRuns takes the hybrid encoding, in which each run is one value repeated or groups of 8 packed values.
func countRuns(runs []byte, bitWidth int) (values int64) {
	for len(runs) > 0 && values < countless {
		var header int64
		header, runs = cutNumber(runs)
		count := header / 2
		switch isPacked := header%2 == 1; {
		case count == 0:
		case isPacked:
			values += 8 * count
			_, runs = cutAt(runs, int(count)*bitWidth)
		default:
			values += count
			_, runs = cutAt(runs, (bitWidth+7)/8)
		}
	}
	return values
}

// countDeltas takes the delta encoding of integers, and also returns what follows it.
func countDeltas(encoded []byte) (values int64, rest []byte) {
	blockValues, rest := cutNumber(encoded)
	miniblocks, rest := cutNumber(rest)
	values, rest = cutNumber(rest)
	_, rest = cutNumber(rest) // the first value
	if miniblocks == 0 {
		return values, nil
	}
	perMiniblock := blockValues / miniblocks
	for left := values - 1; left > 0 && len(rest) > 0; {
		var bitWidths []byte
		_, rest = cutNumber(rest) // the block's least delta
		bitWidths, rest = cutAt(rest, int(miniblocks))
		for i := 0; i < len(bitWidths) && left > 0; i++ {
			_, rest = cutAt(rest, int(perMiniblock)*int(bitWidths[i])/8)
			left -= perMiniblock
		}
	}
	return values, rest
}

// cutNumber reads a varint, and caps it at countless.
func cutNumber(data []byte) (number int64, rest []byte) {
	value, length := binary.Uvarint(data)
	if length <= 0 {
		return 0, nil
	}
	return int64(min(value, countless)), data[length:]
}

// cutCounted cuts off a part that has its length in the four bytes before it.
func cutCounted(data []byte) (part, rest []byte) {
	if len(data) < 4 {
		return nil, nil
	}
	return cutAt(data[4:], int(binary.LittleEndian.Uint32(data)))
}

func cutAt(data []byte, length int) (part, rest []byte) {
	length = max(0, min(length, len(data)))
	return data[:length], data[length:]
}
