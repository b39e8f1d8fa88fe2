package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

// The Parquet library allocates whatever a file declares, and a few bytes can declare gigabytes.
// So a file is measured before the library reads it: first its footer, and then each page.
const (
	// The limit on memory grows with the file, since some writers put a whole column in one page.
	parquetFixedBytes = 128 << 20
	parquetRatio      = 20

	// maxBatchBytes and maxBatchRows bound the rows that are read at a time.
	maxBatchBytes = 32 << 20
	maxBatchRows  = 256

	// The library makes about so much of an entry of one of the footer's lists: a plain one, and a structure.
	footerEntryBytes  = 64
	footerStructBytes = 512
	// maxPathBytes bounds the dotted names of all columns together, with stepBytes for each part of a name.
	maxPathBytes = 16 << 20
	stepBytes    = 16
	// maxThriftDepth is far beyond the nesting of any structure in the format.
	maxThriftDepth = 64
)

// parquetMeter measures one file.
type parquetMeter struct {
	source *source
	// limit is the most memory that the footer, or the pages that are open at one time, may take.
	limit int64
	// The buffers are reused from page to page.
	packed, unpacked []byte
	window           *bufio.Reader
}

func newParquetMeter(s *source, packedBytes int64) *parquetMeter {
	return &parquetMeter{source: s, limit: parquetFixedBytes + parquetRatio*packedBytes, window: bufio.NewReader(nil)}
}

func (m *parquetMeter) tooLarge() error {
	return &unpack.TooLargeError{Limit: m.limit, Remedy: "write it with smaller row groups, or with fewer columns"}
}

func (m *parquetMeter) checkFooter() error {
	var trailer [8]byte // the footer's length, and the magic
	end := m.source.size - int64(len(trailer))
	if _, err := m.source.file.ReadAt(trailer[:], end); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if string(trailer[4:]) != parquetMagic || length > end {
		return errors.New("it does not end with a plain footer")
	}
	var footer struct {
		Schema []parquetformat.SchemaElement `thrift:"2"`
	}
	if _, err := m.decode(io.NewSectionReader(m.source.file, end-length, length), &footer); err != nil {
		return err
	}
	return checkSchema(footer.Schema)
}

// checkSchema takes the tree of columns as the footer has it: each group, and then its children.
func checkSchema(elements []parquetformat.SchemaElement) error {
	type group struct{ childrenLeft, pathBytes int }
	open := []group{{childrenLeft: len(elements)}}
	total := 0
	for _, element := range elements {
		for open[len(open)-1].childrenLeft <= 0 {
			open = open[:len(open)-1]
		}
		parent := &open[len(open)-1]
		parent.childrenLeft--
		pathBytes := parent.pathBytes + stepBytes + len(element.Name)
		total += pathBytes
		if total > maxPathBytes {
			return &unpack.TooLargeError{Limit: maxPathBytes, Remedy: "give its columns shorter names or less nesting"}
		}
		if int(element.NumChildren.V) > len(elements) {
			return errors.New("a group has more columns than the file")
		}
		open = append(open, group{childrenLeft: int(element.NumChildren.V), pathBytes: pathBytes})
	}
	return nil
}

// decode reads the Thrift structure at the start of a section, and returns its length.
// It walks the structure first, so that no length in it is believed before its content has been seen.
func (m *parquetMeter) decode(section *io.SectionReader, into any) (length int64, err error) {
	m.window.Reset(section)
	walk := thriftWalk{meter: m, reader: new(thrift.CompactProtocol).NewReader(m.window)}
	if err := walk.skip(thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	buffered, _ := section.Seek(0, io.SeekCurrent)
	length = buffered - int64(m.window.Buffered())
	if length > m.limit {
		return 0, m.tooLarge()
	}
	m.window.Reset(io.NewSectionReader(section, 0, length))
	return length, thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(m.window)).Decode(into)
}

// thriftWalk passes over a structure, and adds up the memory that its lists would take.
type thriftWalk struct {
	meter  *parquetMeter
	reader thrift.Reader
	bytes  int64
}

func (w *thriftWalk) skip(kind thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return fmt.Errorf("its metadata is nested deeper than the limit of %d", maxThriftDepth)
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = w.reader.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = w.reader.ReadInt64()
	case thrift.DOUBLE:
		_, err = w.reader.ReadFloat64()
	case thrift.BINARY:
		err = w.skipBytes()
	case thrift.LIST:
		err = w.skipList(depth)
	case thrift.STRUCT:
		err = w.skipFields(depth)
	default:
		err = fmt.Errorf("its metadata has a value of the unknown type %d", kind)
	}
	return err
}

func (w *thriftWalk) skipBytes() error {
	length, err := w.reader.ReadLength()
	if err == nil {
		_, err = w.meter.window.Discard(length)
	}
	return err
}

func (w *thriftWalk) skipList(depth int) error {
	list, err := w.reader.ReadList()
	if err != nil {
		return err
	}
	entryBytes := int64(footerEntryBytes)
	if list.Type == thrift.STRUCT {
		entryBytes = footerStructBytes
	}
	w.bytes += int64(list.Size) * entryBytes
	if w.bytes > w.meter.limit {
		return w.meter.tooLarge()
	}
	for range list.Size {
		if err := w.skip(list.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *thriftWalk) skipFields(depth int) error {
	for {
		field, err := w.reader.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue // the type is the value
		}
		if err := w.skip(field.Type, depth+1); err != nil {
			return err
		}
	}
}

// batchRows measures a row group, and returns how many of its rows may be read at a time.
func (m *parquetMeter) batchRows(group parquetformat.RowGroup, leaves []*parquet.Column) (int, error) {
	var pageBytes, rowBytes int64
	for i, leaf := range leaves {
		chunk := chunkMeter{parquetMeter: m, column: leaf, room: m.limit - pageBytes}
		if err := chunk.measure(group.Columns[i].MetaData); err != nil {
			return 0, fmt.Errorf("column %.60q: %w", leaf.Path()[0], err)
		}
		pageBytes += chunk.dictionaryBytes + chunk.largestPage
		rowBytes += chunk.largestRow
	}
	if rowBytes > m.limit {
		return 0, &unpack.TooLargeError{Limit: m.limit, Remedy: "leave out the column with the longest lists"}
	}
	return int(max(1, min(maxBatchRows, maxBatchBytes/max(1, rowBytes)))), nil
}
