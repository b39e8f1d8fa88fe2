package event

import (
	"math"
	"strconv"

	"github.com/go-faster/jx"
)

// The first form of a record is that of spool versions 1 and 2:
//
//	type u8, flags u8, phase u32, time i64, received i64, value f64
//	name, unit, variant, request, item, id, class
//	items; attributes
//	period u32, unless it is 0
//
// Its item is also an exposure's cluster, an alias's other id and a loss's outcome. A loss has its sender as the
// request, and its cause as the class. A probability, scores or teams are a last attribute, in JSON.
const firstFixedBytes = 30

// AppendFirstRecord appends that form, with only those parts of an event that it had a field of their own for. The ids
// of imported rows are hashes of it, so it must never change.
func (e *Event) AppendFirstRecord(dst []byte) []byte {
	dst = le.AppendUint32(append(dst, byte(e.Type), byte(e.Flags)), e.Phase)
	dst = le.AppendUint64(le.AppendUint64(dst, uint64(e.Time)), uint64(e.Received))
	dst = appendFloat(dst, e.Value)
	for _, text := range [...]string{e.Name, e.Unit, e.Variant, e.Request, e.Subject(), e.ID, e.Class} {
		dst = appendText(dst, text)
	}
	dst = appendAttributes(appendTexts(dst, e.Items), e.Attributes)
	if e.Period != 0 {
		dst = le.AppendUint32(dst, e.Period)
	}
	return dst
}

func parseFirstRecord(record []byte) (Event, error) {
	if len(record) < firstFixedBytes || Type(record[0]) < Exposure || Type(record[0]) > Profile {
		return Event{}, errBadRecord
	}
	e := Event{
		Type: Type(record[0]), Flags: Flags(record[1]), Phase: le.Uint32(record[2:]),
		Time: int64(le.Uint64(record[6:])), Received: int64(le.Uint64(record[14:])),
		Value: math.Float64frombits(le.Uint64(record[22:])),
	}
	r := recordReader{rest: view(record[firstFixedBytes:])}
	for _, text := range [...]*string{&e.Name, &e.Unit, &e.Variant, &e.Request, &e.Item, &e.ID, &e.Class} {
		*text = r.text()
	}
	e.Items = r.texts(nil)
	e.Attributes = r.attributes()
	if len(r.rest) == 4 && r.rest != "\x00\x00\x00\x00" {
		e.Period = le.Uint32([]byte(r.take(4)))
	}
	if r.bad || r.rest != "" || e.unpackAttribute() != nil {
		return Event{}, errBadRecord
	}
	e.unpackTexts()
	e.RecogniseTurnedAway()
	return e, nil
}

func (e *Event) unpackTexts() {
	switch e.Type {
	case Exposure:
		e.Cluster, e.Item = e.Item, ""
	case Alias:
		e.Alias, e.Item = e.Item, ""
	case Loss:
		e.Notice = &Notice{Outcome: e.Item, Sender: e.Request, Cause: e.Class}
		e.Item, e.Request, e.Class = "", "", ""
	}
}

func (e *Event) unpackAttribute() (err error) {
	last := len(e.Attributes) - 1
	if last < 0 || e.Type == Exposure {
		return nil
	}
	switch packed := e.Attributes[last]; packed.Name {
	case "(probability)":
		e.Flags &^= UnknownSize // which an outcome with a probability had too
		e.Probability, err = strconv.ParseFloat(packed.Value, 64)
	case "(teams)":
		e.Teams, err = ReadTeams(jx.DecodeStr(packed.Value))
	case "(scores)":
		scores, readErr := ScoresOf(jx.DecodeStr(packed.Value))
		if readErr != nil {
			return readErr
		}
		err = e.SetScores(scores)
	default:
		return nil
	}
	e.Attributes = e.Attributes[:last]
	return err
}
