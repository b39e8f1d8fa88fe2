package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Batch holds events as the columns of the table, on their way in or out. It keeps no part of an event that is added.
type Batch struct {
	kind           proto.ColInt8
	flags          proto.ColUInt16
	live           proto.ColBool
	phase, period  proto.ColUInt32
	time, received proto.ColDateTime64

	value, probability                                proto.ColFloat64
	name, unit, variant, request, item, id            proto.ColStr
	class, cluster, alias, lostOutcome, sender, cause proto.ColStr

	items, teams *proto.ColArr[string]
	scores       *proto.ColMap[string, float64]
	attributes   *proto.ColMap[string, string]

	bytes int
}

// NewBatch returns an empty one.
func NewBatch() *Batch {
	b := &Batch{
		items:      new(proto.ColStr).Array(),
		teams:      new(proto.ColStr).Array(),
		scores:     proto.NewMap(new(proto.ColStr), new(proto.ColFloat64)),
		attributes: proto.NewMap(new(proto.ColStr), new(proto.ColStr)),
	}
	b.time.WithPrecision(proto.PrecisionNano)
	b.received.WithPrecision(proto.PrecisionNano)
	return b
}

type namedColumn struct {
	name string
	data proto.Column
}

func (b *Batch) columns() []namedColumn {
	return []namedColumn{
		{"type", &b.kind}, {"flags", &b.flags}, {"live", &b.live}, {"phase", &b.phase}, {"period", &b.period},
		{"time", &b.time}, {"received", &b.received}, {"value", &b.value}, {"probability", &b.probability},
		{"name", &b.name}, {"unit", &b.unit}, {"variant", &b.variant}, {"request", &b.request}, {"item", &b.item},
		{"id", &b.id}, {"class", &b.class}, {"cluster", &b.cluster}, {"alias", &b.alias},
		{"lost_outcome", &b.lostOutcome}, {"sender", &b.sender}, {"cause", &b.cause},
		{"items", b.items}, {"teams", b.teams}, {"scores", b.scores}, {"attributes", b.attributes},
	}
}

// Rows counts the events.
func (b *Batch) Rows() int { return len(b.kind) }

// Bytes is about what their texts and lists take.
func (b *Batch) Bytes() int { return b.bytes }

// Reset empties the batch for reuse.
func (b *Batch) Reset() {
	for _, column := range b.columns() {
		column.data.Reset()
	}
	b.bytes = 0
}

// Add adds an event as one row.
func (b *Batch) Add(e *event.Event) {
	b.kind.Append(int8(e.Type))
	b.flags.Append(uint16(e.Flags))
	b.live.Append(e.Live)
	b.phase.Append(e.Phase)
	b.period.Append(e.Period)
	b.time.AppendRaw(proto.DateTime64(e.Time))
	b.received.AppendRaw(proto.DateTime64(e.Received))
	b.value.Append(e.Value)
	b.probability.Append(e.Probability)
	b.addText(&b.name, e.Name)
	b.addText(&b.unit, e.Unit)
	b.addText(&b.variant, e.Variant)
	b.addText(&b.request, e.Request)
	b.addText(&b.item, e.Item)
	b.addText(&b.id, e.ID)
	b.addText(&b.class, e.Class)
	b.addText(&b.cluster, e.Cluster)
	b.addText(&b.alias, e.Alias)
	if n := e.Notice; n != nil {
		b.addText(&b.lostOutcome, n.Outcome)
		b.addText(&b.sender, n.Sender)
		b.addText(&b.cause, n.Cause)
	}
	b.addLists(e)
}

// addText leaves a column empty until a row has a text for it, since most batches use few of them.
func (b *Batch) addText(column *proto.ColStr, text string) {
	if text != "" {
		padTo(b.Rows()-1, column)
		column.Append(text)
		b.bytes += len(text)
	}
}

func padTo(rows int, column *proto.ColStr) {
	for column.Rows() < rows {
		column.Append("")
	}
}

func (b *Batch) addLists(e *event.Event) {
	const entryBytes = 16 // beside its text
	b.items.Append(e.Items)
	b.teams.Append(e.Teams)
	for _, item := range e.Items {
		b.bytes += entryBytes + len(item)
	}
	for _, score := range e.Scores {
		b.scores.Keys.Append(score.Class)
		b.scores.Values.Append(score.Value)
		b.bytes += 2*entryBytes + len(score.Class)
	}
	b.scores.Offsets.Append(uint64(b.scores.Keys.Rows()))
	for _, a := range e.Attributes {
		b.attributes.Keys.Append(a.Name)
		b.attributes.Values.Append(a.Value)
		b.bytes += 2*entryBytes + len(a.Name) + len(a.Value)
	}
	b.attributes.Offsets.Append(uint64(b.attributes.Keys.Rows()))
}

// input returns the columns to insert. One that no row uses is left to its default.
func (b *Batch) input() (input proto.Input) {
	for _, column := range b.columns() {
		if isUnused(column.data) {
			continue
		}
		if texts, isText := column.data.(*proto.ColStr); isText {
			padTo(b.Rows(), texts)
		}
		input = append(input, proto.InputColumn{Name: column.name, Data: column.data})
	}
	input[0].Data = makingRoom{input[0].Data, b.bytes + len(input)*b.Rows()}
	return input
}

// makingRoom is a column that, before it is written, grows the connection's buffer for the texts that follow. Growing
// it a text at a time would copy them several times over.
type makingRoom struct {
	proto.ColInput
	bytes int
}

func (m makingRoom) WriteColumn(w *proto.Writer) {
	w.ChainBuffer(func(b *proto.Buffer) { b.Buf = slices.Grow(b.Buf, m.bytes) })
	m.ColInput.WriteColumn(w)
}

func isUnused(column proto.Column) bool {
	switch column := column.(type) {
	case *proto.ColArr[string]:
		return column.Data.Rows() == 0
	case *proto.ColMap[string, float64]:
		return column.Keys.Rows() == 0
	case *proto.ColMap[string, string]:
		return column.Keys.Rows() == 0
	}
	return column.Rows() == 0
}

// results returns what to select, so that each block of the answer fills the batch.
func (b *Batch) results() (sql string, results proto.Results) {
	var expressions []string
	for _, column := range b.columns() {
		expressions = append(expressions, fmt.Sprintf("CAST(%s AS %s)", column.name, column.data.Type()))
		results = append(results, proto.ResultColumn{Data: column.data})
	}
	return strings.Join(expressions, ", "), results
}

// event returns one row of a batch that a query has filled.
func (b *Batch) event(row int) event.Event {
	e := event.Event{
		Type: event.Type(b.kind[row]), Flags: event.Flags(b.flags[row]), Live: b.live[row],
		Phase: b.phase[row], Period: b.period[row],
		Time: int64(b.time.Data[row]), Received: int64(b.received.Data[row]),
		Value: b.value[row], Probability: b.probability[row],
		Name: b.name.Row(row), Unit: b.unit.Row(row), Variant: b.variant.Row(row), Request: b.request.Row(row),
		Item: b.item.Row(row), ID: b.id.Row(row), Class: b.class.Row(row),
		Cluster: b.cluster.Row(row), Alias: b.alias.Row(row),
		Items: b.items.Row(row), Teams: b.teams.Row(row), Scores: scoresAt(b.scores, row),
	}
	if e.Type == event.Loss {
		e.Notice = &event.Notice{Outcome: b.lostOutcome.Row(row), Sender: b.sender.Row(row), Cause: b.cause.Row(row)}
	}
	for name, value := range b.attributes.RowRange(row) {
		e.Attributes = append(e.Attributes, event.Attribute{Name: name, Value: value})
	}
	return e
}

func scoresAt(column *proto.ColMap[string, float64], row int) (scores []event.Score) {
	for class, value := range column.RowRange(row) {
		scores = append(scores, event.Score{Class: class, Value: value})
	}
	return scores
}
