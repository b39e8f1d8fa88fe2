package compare

import (
	"context"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// segment is one --segment. It is of units, unless some unit has two values. It is then of rows, as a live
// experiment's attribute of predictions is.
type segment struct {
	name   string
	values dictionary.Dictionary
	// plain follows the values, with each number as a program writes it. numbers counts those.
	plain   []string
	numbers int
	// same has, for each of the values, the first that differs from it only in case.
	same []int32
	keys map[string]int32
	// byRow has each row's value, and byUnit each unit's first that is not empty.
	byRow, byUnit []int32
	isOfRows      bool
}

// texts has the values to group. Numbers are respelled only where there are enough to cut into quartiles.
func (s *segment) texts() []string {
	if s.numbers > known.MaxSegmentValues {
		return s.plain
	}
	return s.values.Texts
}

func (s *segment) add(row *table.Row, column *table.Column, unit int32) {
	text := row.Text(column)
	code, seen := s.values.Code(event.SegmentValue(text))
	if !seen {
		key := known.SegmentKey(s.values.Texts[code])
		if _, found := s.keys[key]; !found {
			s.keys[key] = code
		}
		s.same = append(s.same, s.keys[key])
		s.plain = append(s.plain, s.values.Texts[code])
		if number, isNumber := row.PlainNumber(column); isNumber {
			s.plain[code] = strings.Clone(number)
			s.numbers++
		}
	}
	s.byRow = append(s.byRow, code)
	switch {
	case int(unit) == len(s.byUnit):
		s.byUnit = append(s.byUnit, code)
	case s.values.Texts[s.byUnit[unit]] == "":
		s.byUnit[unit] = code
	case text != "" && s.same[code] != s.same[s.byUnit[unit]]:
		s.isOfRows = true
	}
}

func (f *file) segmentsOfUnits() []*segment {
	return slices.DeleteFunc(slices.Clone(f.segments), func(s *segment) bool { return s.isOfRows })
}

// collectRowSegments measures the rows of each value as if the files had no others.
func (s *stream) collectRowSegments(ctx context.Context, p plan.Plan, into *analysis.Collection) error {
	p.Segments = nil
	for _, segment := range s.segments {
		if !segment.isOfRows {
			continue
		}
		rows := make([]int, len(segment.values.Texts))
		for _, code := range segment.byRow {
			rows[code]++
		}
		groups := grouping.New(segment.texts(), rows, grouping.Commonest)
		column := analysis.RowSegments{Attribute: segment.name, Groups: groups.Groups}
		var parts []func(*plan.Unit)
		for range groups.Groups {
			units := analysis.NewCollection(ctx, p, accumulate.Limits{})
			column.Units = append(column.Units, units)
			parts = append(parts, units.Part(0).Add)
		}
		into.RowSegments = append(into.RowSegments, column)
		if err := s.divide(func(row int32) int { return groups.Of[segment.byRow[row]] }, parts); err != nil {
			return err
		}
	}
	return nil
}
