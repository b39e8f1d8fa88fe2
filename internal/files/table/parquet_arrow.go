package table

import (
	"encoding/base64"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// Arrow, and so pandas and Polars, store a duration or a period as a bare integer, and note its type only in a schema
// of their own. Arrow's reader of that allocates whatever a damaged one claims, so the facts that matter are read here.

// arrowType is what that schema says of a column.
type arrowType struct{ isDuration, isPeriod, hasZone bool }

// These are offsets in the tables of Arrow's Message.fbs and Schema.fbs, and two members of its union Type.
const (
	messageHeader, schemaFields                        = 8, 6
	fieldName, fieldTypeKind, fieldType, fieldChildren = 4, 8, 10, 14
	fieldMetadata, metadataValue                       = 16, 6
	timestampZone                                      = 6
	timestampKind, durationKind                        = 10, 18
)

// arrowTypes goes by the columns' dotted names. It is empty for a file that Arrow did not write.
func arrowTypes(file *parquet.File) map[string]arrowType {
	const prefixBytes = 8 // a marker and a length
	encoded, _ := file.Lookup("ARROW:schema")
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) <= prefixBytes {
		return nil
	}
	message = message[prefixBytes:]
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	walk := arrowWalk{types: map[string]arrowType{}}
	walk.fields(member(root, messageHeader), schemaFields, "")
	return walk.types
}

type arrowWalk struct {
	types   map[string]arrowType
	visited int
}

func (w *arrowWalk) fields(holder flatbuffers.Table, slot flatbuffers.VOffsetT, prefix string) {
	list := flatbuffers.UOffsetT(holder.Offset(slot))
	for i := 0; list != 0 && i < holder.VectorLen(list) && w.visited < 4*maxColumns; i++ {
		w.visited++
		field := entryOf(holder, list, i)
		own := textOf(field, fieldName)
		if len(prefix)+len(own) > maxNameBytes {
			continue
		}
		name := prefix + string(own)
		kind := field.GetByteSlot(fieldTypeKind, 0)
		w.types[name] = arrowType{
			isDuration: kind == durationKind,
			isPeriod:   hasMetadata(field, "pandas.period"),
			hasZone:    kind == timestampKind && len(textOf(member(field, fieldType), timestampZone)) > 0,
		}
		w.fields(field, fieldChildren, name+".")
	}
}

// hasMetadata reports whether one of a field's first few notes has a value.
func hasMetadata(field flatbuffers.Table, value string) bool {
	const mostRead = 8
	list := flatbuffers.UOffsetT(field.Offset(fieldMetadata))
	for i := 0; list != 0 && i < min(field.VectorLen(list), mostRead); i++ {
		if string(textOf(entryOf(field, list, i), metadataValue)) == value {
			return true
		}
	}
	return false
}

func entryOf(holder flatbuffers.Table, list flatbuffers.UOffsetT, i int) flatbuffers.Table {
	entry := holder.Vector(list) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
	return flatbuffers.Table{Bytes: holder.Bytes, Pos: holder.Indirect(entry)}
}

func member(holder flatbuffers.Table, slot flatbuffers.VOffsetT) (table flatbuffers.Table) {
	holder.Union(&table, flatbuffers.UOffsetT(holder.Offset(slot)))
	return table
}

func textOf(holder flatbuffers.Table, slot flatbuffers.VOffsetT) []byte {
	if at := flatbuffers.UOffsetT(holder.Offset(slot)); at != 0 {
		return holder.ByteVector(holder.Pos + at)
	}
	return nil
}
