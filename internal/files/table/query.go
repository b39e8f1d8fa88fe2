package table

import (
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
)

// Kind is the type that a database gives a column.
type Kind uint8

// The kinds. Times and lists are Text.
const (
	Text Kind = iota
	Number
	Boolean
)

// Query is a database's answer, as text. An empty cell is NULL.
type Query struct {
	Headers []string
	Kinds   []Kind
	// Next fills in the cells of the next row, and reports whether there was one.
	Next func(cells []string) (bool, error)
	// Instants, if set, has for each of those cells the time that it stands for, or zero. That spares reading it back.
	Instants []time.Time

	begun bool
}

// OfQuery returns a table that has one pass. It so cannot look ahead to settle an ambiguous cell.
func OfQuery(q *Query, o Options) (*Table, error) {
	t := &Table{name: "the query", options: o, format: q}
	return t, t.takeHeaders()
}

func (q *Query) headers() []string { return q.Headers }

func (q *Query) scan(p *progress.Bar, visit visitor) (skipped, error) {
	const rowsPerStep = 1000
	if q.begun {
		return skipped{}, nil
	}
	q.begun = true
	p.Start(-1)
	cells := make([]string, len(q.Headers))
	for row := 1; ; row++ {
		more, err := q.Next(cells)
		if more && err == nil {
			err = visit(row, cells)
		}
		if !more || err != nil {
			return skipped{}, err
		}
		if row%rowsPerStep == 0 {
			p.Advance(rowsPerStep)
		}
	}
}

func (t *Table) isQuery() bool {
	_, is := t.format.(*Query)
	return is
}

// KindOf is known only in a query.
func (t *Table) KindOf(c *Column) (kind Kind, known bool) {
	if q, ok := t.format.(*Query); ok {
		return q.Kinds[c.index], true
	}
	return Text, false
}
