package event

import (
	"encoding/binary"
	"errors"
	"math"
)

// A spool record, in little-endian order:
//
//	type u8, flags u8, phase u32, time i64, received i64, value f64
//	name, unit, variant, request, item, id, class
//	item count u16, items; attribute count u16, names and values in turn
//	period u32, unless it is 0
//
// Each text is a u16 length and its bytes. The ids of imported rows are hashes
// of this, so a new field must add nothing to the record of an event without it.
const fixedBytes = 30

var le = binary.LittleEndian

// AppendRecord appends the spool record of a valid event.
func (e *Event) AppendRecord(dst []byte) []byte {
	dst = le.AppendUint32(append(dst, byte(e.Type), byte(e.Flags)), e.Phase)
	dst = le.AppendUint64(le.AppendUint64(dst, uint64(e.Time)), uint64(e.Received))
	dst = le.AppendUint64(dst, math.Float64bits(e.Value))
	for _, text := range [...]string{e.Name, e.Unit, e.Variant, e.Request, e.Item, e.ID, e.Class} {
		dst = appendText(dst, text)
	}
	dst = le.AppendUint16(dst, uint16(len(e.Items)))
	for _, item := range e.Items {
		dst = appendText(dst, item)
	}
	dst = le.AppendUint16(dst, uint16(len(e.Attributes)))
	for _, a := range e.Attributes {
		dst = appendText(appendText(dst, a.Name), a.Value)
	}
	if e.Period != 0 {
		dst = le.AppendUint32(dst, e.Period)
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(le.AppendUint16(dst, uint16(len(text))), text...)
}

var errBadRecord = errors.New("malformed event record")

// ParseRecord is the inverse of AppendRecord. The event's texts point into record.
func ParseRecord(record []byte) (Event, error) {
	if len(record) < fixedBytes || Type(record[0]) < Exposure || int(record[0]) >= len(typeNames) {
		return Event{}, errBadRecord
	}
	e := Event{
		Type: Type(record[0]), Flags: Flags(record[1]), Phase: le.Uint32(record[2:]),
		Time: int64(le.Uint64(record[6:])), Received: int64(le.Uint64(record[14:])),
		Value: math.Float64frombits(le.Uint64(record[22:])),
	}
	r := recordReader{rest: view(record[fixedBytes:])}
	e.Name, e.Unit, e.Variant, e.Request, e.Item, e.ID, e.Class = r.text(), r.text(), r.text(), r.text(), r.text(), r.text(), r.text()
	for n := r.count(); n > 0 && !r.short; n-- {
		e.Items = append(e.Items, r.text())
	}
	for n := r.count(); n > 0 && !r.short; n-- {
		e.Attributes = append(e.Attributes, Attribute{r.text(), r.text()})
	}
	if len(r.rest) == 4 && r.rest != "\x00\x00\x00\x00" {
		e.Period = le.Uint32([]byte(r.take(4)))
	}
	if r.short || r.rest != "" {
		return Event{}, errBadRecord
	}
	return e, nil
}

type recordReader struct {
	rest  string
	short bool
}

func (r *recordReader) take(n int) (taken string) {
	if n > len(r.rest) {
		r.short = true
		return ""
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *recordReader) count() int {
	if b := r.take(2); b != "" {
		return int(b[0]) | int(b[1])<<8
	}
	return 0
}

func (r *recordReader) text() string { return r.take(r.count()) }
