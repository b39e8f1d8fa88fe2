package warehouse

import (
	"encoding/binary"
	"fmt"
	"reflect"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// eachBlock hands on a result as ClickHouse sent it, by columns. The driver has them so, but offers
// them only a cell at a time, which makes a large report about a tenth slower. So this reads one of its private fields.
func eachBlock(rows driver.Rows, read func(*proto.Block) error) error {
	defer rows.Close()
	current := reflect.ValueOf(rows).Elem().FieldByName("block")
	if !current.IsValid() || current.Type() != reflect.TypeFor[*proto.Block]() {
		return fmt.Errorf("this build's ClickHouse driver does not keep its rows as %T did", rows)
	}
	for rows.Next() {
		block := (*proto.Block)(current.UnsafePointer())
		if err := read(block); err != nil {
			return err
		}
		block.Columns = nil // so Next finds no row left in it, and takes the next block
	}
	return rows.Err()
}

// numbers holds a block's first columns, each as little-endian numbers of one size.
type numbers []chproto.Buffer

func (n *numbers) take(block *proto.Block, sizes ...int) error {
	*n = append(*n, make(numbers, max(0, len(sizes)-len(*n)))...)
	for i, size := range sizes {
		buffer := &(*n)[i]
		buffer.Reset()
		if block.Columns[i].Encode(buffer); len(buffer.Buf) != size*block.Rows() {
			return fmt.Errorf("column %d came as %s, not as numbers of %d bytes", i+1, block.Columns[i].Type(), size)
		}
	}
	return nil
}

func uint64At(column []byte, row int) uint64 {
	return binary.LittleEndian.Uint64(column[8*row : 8*row+8])
}
func uint32At(column []byte, row int) uint32 {
	return binary.LittleEndian.Uint32(column[4*row : 4*row+4])
}
