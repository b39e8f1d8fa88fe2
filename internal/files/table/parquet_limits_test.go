package table_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

var codecs = []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw}

// forged is a Parquet file of one column whose pages are all the same, with whatever they declare.
type forged struct {
	kind       format.Type
	repetition format.FieldRepetitionType
	codec      format.CompressionCodec
	encoding   format.Encoding
	content    []byte
	// size is what a page declares that it unpacks to. Zero means the length of its content.
	size, values int32
	pages        int
}

func (f forged) file(t *testing.T) string {
	header := format.PageHeader{
		Type: format.DataPage, CompressedPageSize: int32(len(f.content)), UncompressedPageSize: f.size,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: f.values, Encoding: f.encoding,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		}),
	}
	if f.size == 0 {
		header.UncompressedPageSize = header.CompressedPageSize
	}
	pages := bytes.Repeat(append(marshal(t, &header), f.content...), max(1, f.pages))
	chunk := format.ColumnChunk{MetaData: format.ColumnMetaData{
		Type: f.kind, PathInSchema: []string{"a"}, Codec: f.codec, NumValues: int64(f.values),
		DataPageOffset: int64(len("PAR1")), TotalCompressedSize: int64(len(pages)),
	}}
	return withFooter(pages, marshal(t, &format.FileMetaData{
		Version: 1, NumRows: 1,
		Schema: []format.SchemaElement{
			{Name: "root", NumChildren: thrift.New[int32](1)},
			{Name: "a", Type: thrift.New(f.kind), RepetitionType: thrift.New(f.repetition)},
		},
		RowGroups: []format.RowGroup{{Columns: []format.ColumnChunk{chunk}, NumRows: 1}},
	}))
}

func marshal(t *testing.T, structure any) []byte {
	content, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	require.NoError(t, err)
	return content
}

func withFooter(pages, footer []byte) string {
	return "PAR1" + string(pages) + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

// levelRun is a page's levels: one level, repeated.
func levelRun(level byte, count uint64) []byte {
	run := append(binary.AppendUvarint(nil, 2*count), level)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(run))), run...)
}

const parquetExpands = "expands to more than the limit of 1"

func TestAForgedPageThatTellsTheTruthIsRead(t *testing.T) {
	content := append(levelRun(1, 1), 7, 0, 0, 0)
	file := forged{kind: format.Int32, repetition: format.Optional, values: 1, content: content}.file(t)
	rows, _, err := readAll(t, file, table.Options{})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a"}, {"7"}}, rows)
}

func TestAParquetPageIsRefusedBeforeItIsExpanded(t *testing.T) {
	const most = math.MaxInt32
	// Blocks of 128 values in 4 miniblocks, the count, and a first value of 0.
	manyDeltas := append(binary.AppendUvarint([]byte{0x80, 1, 4}, most), 0)
	oneDelta := []byte{0x80, 1, 4, 1, 0}
	longPrefixes, err := parquet.DeltaBinaryPacked.EncodeInt32(nil, slices.Repeat([]int32{1 << 20}, 4000))
	require.NoError(t, err)
	for name, f := range map[string]forged{
		"its size":        {codec: format.Snappy, size: most, content: []byte{0}},
		"its values":      {values: most, content: []byte{0}},
		"a run of nulls":  {repetition: format.Optional, values: 1, content: levelRun(0, most)},
		"a run of truths": {kind: format.Boolean, encoding: format.RLE, values: 1, content: levelRun(1, most)},
		"a run of indexes": {
			encoding: format.RLEDictionary, values: 1, content: binary.AppendUvarint([]byte{0}, 2*most),
		},
		"deltas": {kind: format.Int64, encoding: format.DeltaBinaryPacked, values: 1, content: manyDeltas},
		"suffixes": {
			kind: format.ByteArray, encoding: format.DeltaByteArray, content: slices.Concat(oneDelta, manyDeltas),
		},
		"shared prefixes": {kind: format.ByteArray, encoding: format.DeltaByteArray, content: longPrefixes},
		"a list that goes on through pages": {
			repetition: format.Repeated, values: 100_000, pages: 100,
			content: slices.Concat(levelRun(1, 100_000), levelRun(0, 100_000)),
		},
	} {
		t.Run(name, func(t *testing.T) { requireRefused(t, f.file(t), table.Options{}, parquetExpands) })
	}
}

func TestAPageCannotUnpackToMoreThanItDeclares(t *testing.T) {
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) {
			content, err := codec.Encode(nil, make([]byte, 1<<20))
			require.NoError(t, err)
			file := forged{kind: format.Int32, codec: codec.CompressionCodec(), size: 4, values: 1, content: content}
			requireRefused(t, file.file(t), table.Options{}, "it may be damaged")
		})
	}
}

func TestAParquetFooterIsRefusedBeforeItIsExpanded(t *testing.T) {
	longSchema := binary.AppendUvarint([]byte{0x29, 0xFC}, math.MaxInt32) // field 2, a list of so many structures
	requireRefused(t, withFooter([]byte{0}, longSchema), table.Options{}, parquetExpands)

	nestedFields := bytes.Repeat([]byte{0x1C}, 100_000) // each is a field that holds a structure
	requireRefused(t, withFooter([]byte{0}, nestedFields), table.Options{}, "deeper than the limit of 64")

	groups := slices.Repeat([]format.SchemaElement{{Name: "g", NumChildren: thrift.New[int32](1)}}, 30_000)
	nestedGroups := marshal(t, &format.FileMetaData{Schema: groups})
	requireRefused(t, withFooter([]byte{0}, nestedGroups), table.Options{}, "less nesting")
}

func parquetOf[Row any](t *testing.T, rows []Row, options ...parquet.WriterOption) string {
	var content bytes.Buffer
	require.NoError(t, parquet.Write(&content, rows, options...))
	return content.String()
}

func TestAListOfOneLongTextIsNotWrittenOut(t *testing.T) {
	type row struct {
		Items []string `parquet:"items,dict"`
	}
	file := parquetOf(t, []row{{slices.Repeat([]string{strings.Repeat("x", 100_000)}, 1000)}})
	requireRefused(t, file, table.Options{}, "longer than the limit of 1 MiB")
}

func TestAnUploadOfParquetIsHeldToItsRows(t *testing.T) {
	type row struct {
		Clicked bool `parquet:"clicked,zstd"`
	}
	file := parquetOf(t, make([]row, 300_000))
	requireRefused(t, file, table.Options{Uploaded: true}, "rows for an upload of its size")
}

func TestEveryCodecAndEncodingIsStillRead(t *testing.T) {
	type row struct {
		Unit    string   `parquet:"unit,delta"`
		Number  int64    `parquet:"number,delta"`
		Country string   `parquet:"country,dict"`
		Clicked bool     `parquet:"clicked"`
		Score   *float64 `parquet:"score,optional"`
		Items   []int32  `parquet:"items,list"`
	}
	var rows []row
	for i := range 3000 {
		rows = append(rows, row{Unit: "u" + strconv.Itoa(i), Number: int64(i), Country: "DE", Items: []int32{1, 2}})
	}
	for _, codec := range append(codecs, &parquet.Uncompressed) {
		for _, version := range []int{1, 2} {
			file := parquetOf(t, rows,
				parquet.Compression(codec), parquet.DataPageVersion(version), parquet.PageBufferSize(4096))
			read, _, err := readAll(t, file, table.Options{})
			require.NoError(t, err, codec)
			require.Len(t, read, 1+len(rows))
			require.Equal(t, []string{"u2999", "2999", "DE", "false", "", "[1,2]"}, read[len(rows)])
		}
	}
}
