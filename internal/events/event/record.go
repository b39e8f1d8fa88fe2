package event

import (
	"encoding/binary"
	"errors"
	"math"
)

// A spool record, in little-endian order:
//
//	type u8 with its highest bit set, flags u16, phase u32, period u32, time i64, received i64, value f64
//	name, unit, variant, request, id
//	further parts, each after its tag, and only if the event has it
//
// A text is a u16 length and its bytes, and a list a u16 count and its entries.
const (
	tagged     = 0x80
	fixedBytes = 35
)

// The tags of the further parts. They are stored.
const (
	itemTag = 1 + iota
	classTag
	clusterTag
	aliasTag
	noticeTag
	probabilityTag
	itemsTag
	teamsTag
	scoresTag
	attributesTag
)

var le = binary.LittleEndian

// AppendRecord appends the spool record of a valid event.
func (e *Event) AppendRecord(dst []byte) []byte { return e.appendRecord(dst, e.ID) }

func (e *Event) appendRecord(dst []byte, id string) []byte {
	dst = le.AppendUint16(append(dst, tagged|byte(e.Type)), uint16(e.Flags))
	dst = le.AppendUint32(le.AppendUint32(dst, e.Phase), e.Period)
	dst = le.AppendUint64(le.AppendUint64(dst, uint64(e.Time)), uint64(e.Received))
	dst = appendFloat(dst, e.Value)
	for _, text := range [...]string{e.Name, e.Unit, e.Variant, e.Request, id} {
		dst = appendText(dst, text)
	}
	for tag, text := range [...]string{itemTag: e.Item, classTag: e.Class, clusterTag: e.Cluster, aliasTag: e.Alias} {
		if text != "" {
			dst = appendText(append(dst, byte(tag)), text)
		}
	}
	if n := e.Notice; n != nil {
		dst = appendText(appendText(appendText(append(dst, noticeTag), n.Outcome), n.Sender), n.Cause)
	}
	if e.Probability != 0 {
		dst = appendFloat(append(dst, probabilityTag), e.Probability)
	}
	if len(e.Items) > 0 {
		dst = appendTexts(append(dst, itemsTag), e.Items)
	}
	if e.Teams != nil {
		dst = appendTexts(append(dst, teamsTag), e.Teams)
	}
	if e.Scores != nil {
		dst = le.AppendUint16(append(dst, scoresTag), uint16(len(e.Scores)))
		for _, score := range e.Scores {
			dst = appendFloat(appendText(dst, score.Class), score.Value)
		}
	}
	if len(e.Attributes) > 0 {
		dst = appendAttributes(append(dst, attributesTag), e.Attributes)
	}
	return dst
}

func appendFloat(dst []byte, x float64) []byte { return le.AppendUint64(dst, math.Float64bits(x)) }

func appendText(dst []byte, text string) []byte {
	return append(le.AppendUint16(dst, uint16(len(text))), text...)
}

func appendTexts(dst []byte, texts []string) []byte {
	dst = le.AppendUint16(dst, uint16(len(texts)))
	for _, text := range texts {
		dst = appendText(dst, text)
	}
	return dst
}

func appendAttributes(dst []byte, attributes []Attribute) []byte {
	dst = le.AppendUint16(dst, uint16(len(attributes)))
	for _, a := range attributes {
		dst = appendText(appendText(dst, a.Name), a.Value)
	}
	return dst
}

var errBadRecord = errors.New("malformed event record")

// ParseRecord is the inverse of AppendRecord, and also reads the records of earlier releases. The event's texts point
// into record.
func ParseRecord(record []byte) (Event, error) {
	if len(record) > 0 && record[0] < tagged {
		return parseFirstRecord(record)
	}
	var e Event
	if err := e.readRecord(record); err != nil {
		return Event{}, err
	}
	return e, nil
}

// readRecord replaces the event by that of a record in the present form.
func (e *Event) readRecord(record []byte) error {
	if len(record) < fixedBytes || record[0] < tagged|byte(Exposure) || record[0] > tagged|byte(TurnedAway) {
		return errBadRecord
	}
	*e = Event{
		Type: Type(record[0] - tagged), Flags: Flags(le.Uint16(record[1:])),
		Phase: le.Uint32(record[3:]), Period: le.Uint32(record[7:]),
		Time: int64(le.Uint64(record[11:])), Received: int64(le.Uint64(record[19:])),
		Value: math.Float64frombits(le.Uint64(record[27:])),
	}
	r := recordReader{rest: view(record[fixedBytes:])}
	e.Name, e.Unit, e.Variant, e.Request, e.ID = r.text(), r.text(), r.text(), r.text(), r.text()
	for r.rest != "" && !r.bad {
		r.readPart(e)
	}
	if r.bad {
		return errBadRecord
	}
	return nil
}

// recordReader gives zero values once it has found its record to be bad.
type recordReader struct {
	rest string
	bad  bool
}

func (r *recordReader) readPart(e *Event) {
	switch tag := r.take(1)[0]; tag {
	case itemTag:
		e.Item = r.text()
	case classTag:
		e.Class = r.text()
	case clusterTag:
		e.Cluster = r.text()
	case aliasTag:
		e.Alias = r.text()
	case noticeTag:
		e.Notice = &Notice{Outcome: r.text(), Sender: r.text(), Cause: r.text()}
	case probabilityTag:
		e.Probability = r.float()
	case itemsTag:
		e.Items = r.texts(nil)
	case teamsTag:
		e.Teams = r.texts([]string{})
	case scoresTag:
		for n := r.count(); n > 0 && !r.bad; n-- {
			e.Scores = append(e.Scores, Score{Class: r.text(), Value: r.float()})
		}
	case attributesTag:
		e.Attributes = r.attributes()
	default:
		r.bad = true
	}
}

func (r *recordReader) take(n int) (taken string) {
	if n > len(r.rest) {
		r.bad = true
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

func (r *recordReader) float() float64 {
	if b := r.take(8); b != "" {
		return math.Float64frombits(le.Uint64([]byte(b)))
	}
	return 0
}

func (r *recordReader) text() string { return r.take(r.count()) }

func (r *recordReader) texts(into []string) []string {
	for n := r.count(); n > 0 && !r.bad; n-- {
		into = append(into, r.text())
	}
	return into
}

func (r *recordReader) attributes() (attributes []Attribute) {
	for n := r.count(); n > 0 && !r.bad; n-- {
		attributes = append(attributes, Attribute{r.text(), r.text()})
	}
	return attributes
}
